/* The kernels of binary features. They need nothing that CUDA and OpenCL do not share, so both compile this
 * text. */
#pragma once

#include "device/shared_kernel.h"
#include "stages/binary/arguments.h"

#define BINARY_KERNEL(name) SHARED_KERNEL(name, binary_arguments)
#define SIDE_ARRAY(type, member) ARRAY(type, lane, OWN_SIDE(arguments.sides, .member))

typedef struct octave_tile {
    int octave, x, y; /* its first sample */
} octave_tile;

KERNEL_FUNCTION octave_tile tile_in_octave(const scale_space *space, int octave, int number, int columns,
                                           int rows) {
    uint32_t across = (uint32_t)divide_up(octave_width(space, octave), columns);
    octave_tile tile = {octave, (int)((uint32_t)number % across) * columns,
                        (int)((uint32_t)number / across) * rows};
    return tile;
}

/* The tiles of all octaves are numbered in one run. */
KERNEL_FUNCTION octave_tile tile_in_space(const scale_space *space, int number, int columns, int rows) {
    int octave = 0;
    while (number >= octave_tiles_count(space, octave, columns, rows))
        number -= octave_tiles_count(space, octave++, columns, rows);
    return tile_in_octave(space, octave, number, columns, rows);
}

/* The sum around sample (x, y) of the next base, from an image of any type. */
#define SHRINK_SUM(sum, from, width, height, pitch, x, y)                                                    \
    do {                                                                                                     \
        uint32_t rows[5];                                                                                    \
        int columns[5];                                                                                      \
        UNROLL for (int k = 0; k < 5; k++) columns[k] = int_clamp(2 * (x) + k - 2, 0, (width)-1);            \
        UNROLL for (int k = 0; k < 5; k++) {                                                                 \
            int row = int_clamp(2 * (y) + k - 2, 0, (height)-1) * (pitch);                                   \
            rows[k] =                                                                                        \
                binomial_sum((from)[row + columns[0]], (from)[row + columns[1]], (from)[row + columns[2]],   \
                             (from)[row + columns[3]], (from)[row + columns[4]]);                            \
        }                                                                                                    \
        (sum) = binomial_sum(rows[0], rows[1], rows[2], rows[3], rows[4]);                                   \
    } while (0)

enum { FIRST_BASE_PITCH = 2 * BASES_COLUMNS + 4, FIRST_BASE_ROWS = 2 * BASES_ROWS + 3 };

/* A tile of the bases of octaves `first` and `first` + 1. The second is made from the first's, in `shared`.
 */
KERNEL_FUNCTION void tile_make_bases(const scale_space *space, GLOBAL const uint8_t *pixels,
                                     GLOBAL uint16_t *planes, int first, SHARED uint16_t *shared) {
    octave_tile tile = tile_in_octave(space, first + 1, block_index(), BASES_COLUMNS, BASES_ROWS);
    int width = octave_width(space, first), height = octave_height(space, first);
    for (uint32_t i = thread_index(); i < FIRST_BASE_PITCH * FIRST_BASE_ROWS; i += thread_count()) {
        int column = (int)(i % FIRST_BASE_PITCH) - 2, row = (int)(i / FIRST_BASE_PITCH) - 2;
        int x = int_clamp(2 * tile.x + column, 0, width - 1), y = int_clamp(2 * tile.y + row, 0, height - 1);
        uint32_t sum;
        if (first == 0)
            SHRINK_SUM(sum, pixels, space->width, space->height, space->width, x, y);
        else
            SHRINK_SUM(sum, planes + layer_origin(space, first - 1, BASE_PLANE),
                       octave_width(space, first - 1), octave_height(space, first - 1), space->pitch, x, y);
        uint16_t sample = shared[i] = first == 0 ? base_from_pixels(sum) : base_from_samples(sum);
        if ((uint32_t)column < 2 * BASES_COLUMNS && (uint32_t)row < 2 * BASES_ROWS &&
            x == 2 * tile.x + column && y == 2 * tile.y + row)
            planes[layer_origin(space, first, BASE_PLANE) + y * space->pitch + x] = sample;
    }
    block_wait();
    for (uint32_t i = thread_index(); i < BASES_COLUMNS * BASES_ROWS; i += thread_count()) {
        int column = (int)(i % BASES_COLUMNS), row = (int)(i / BASES_COLUMNS), x = tile.x + column,
            y = tile.y + row;
        uint32_t rows[5];
        UNROLL
        for (int k = 0; k < 5; k++) {
            SHARED const uint16_t *at = &shared[(2 * row + k) * FIRST_BASE_PITCH + 2 * column];
            rows[k] = binomial_sum(at[0], at[1], at[2], at[3], at[4]);
        }
        if (x < octave_width(space, first + 1) && y < octave_height(space, first + 1))
            planes[layer_origin(space, first + 1, BASE_PLANE) + y * space->pitch + x] =
                base_from_samples(binomial_sum(rows[0], rows[1], rows[2], rows[3], rows[4]));
    }
}

/* It also clears the selection's counters. */
BINARY_KERNEL(binary_fine_bases) {
    BLOCK_MEMORY uint16_t shared[FIRST_BASE_PITCH * FIRST_BASE_ROWS];
    scale_space space = arguments.space;
    for (int i = GRID_COLUMN; i < (int)(sizeof(keypoint_counts) / sizeof(uint32_t)); i += GRID_COLUMNS)
        SIDE_ARRAY(uint32_t, lists.counts)[i] = 0;
    tile_make_bases(&space, SIDE_ARRAY(const uint8_t, pixels), SIDE_ARRAY(uint16_t, planes), 0, shared);
}

BINARY_KERNEL(binary_coarse_bases) {
    BLOCK_MEMORY uint16_t shared[FIRST_BASE_PITCH * FIRST_BASE_ROWS];
    scale_space space = arguments.space;
    tile_make_bases(&space, SIDE_ARRAY(const uint8_t, pixels), SIDE_ARRAY(uint16_t, planes), 2, shared);
}

enum { BLUR_WORDS = LAYERS_COLUMNS / 2 + BLUR_REACH, BLUR_ROWS = LAYERS_ROWS + 2 * BLUR_REACH };

/* A thread works on strips of this many rows in one column, which share their loads. */
enum { STRIP_HEIGHT = 4, STRIP_THREADS = 32 };

#define EACH_STRIP(row, first, end)                                                                          \
    KEEP_GPU_LOOP                                                                                            \
    for (int row = (first) + (int)((uint32_t)thread_index() / STRIP_THREADS) * STRIP_HEIGHT; row < (end);    \
         row += (int)((uint32_t)thread_count() / STRIP_THREADS) * STRIP_HEIGHT)

KERNEL_FUNCTION void strip_blur_down(SHARED const uint32_t *from, SHARED uint32_t *to, int layer) {
    int down = blur_spacing(layer) * BLUR_WORDS;
    uint32_t pairs[STRIP_HEIGHT];
    UNROLL
    for (int i = 0; i < STRIP_HEIGHT; i++) {
        SHARED const uint32_t *at = from + i * BLUR_WORDS;
        pairs[i] = BLUR(sample_pair_mean, layer, at[-2 * down], at[-down], at[0], at[down], at[2 * down]);
    }
    UNROLL
    for (int i = 0; i < STRIP_HEIGHT; i++)
        to[i * BLUR_WORDS] = pairs[i];
}

KERNEL_FUNCTION uint32_t pair_blur_across(SHARED const uint32_t *at, int layer) {
    if (blur_spacing(layer) == 2)
        return BLUR(sample_pair_mean, layer, at[-2], at[-1], at[0], at[1], at[2]);
    return BLUR(sample_pair_mean, layer, at[-1], at[-1] >> 16 | at[0] << 16, at[0], at[0] >> 16 | at[1] << 16,
                at[1]);
}

/* A tile of all layers, two samples a word. Each blur leaves a wider rim of the tile wrong. */
BINARY_KERNEL(binary_layers) {
    BLOCK_MEMORY uint32_t whole[BLUR_ROWS * BLUR_WORDS], halfway[BLUR_ROWS * BLUR_WORDS];
    scale_space space = arguments.space;
    octave_tile tile = tile_in_space(&space, block_index(), LAYERS_COLUMNS, LAYERS_ROWS);
    GLOBAL uint16_t *planes = SIDE_ARRAY(uint16_t, planes) + layer_origin(&space, tile.octave, 0);
    int width = octave_width(&space, tile.octave), height = octave_height(&space, tile.octave);
    int word = (int)((uint32_t)thread_index() % BLUR_WORDS), x = tile.x - BLUR_REACH + 2 * word;
    int top = tile.y - BLUR_REACH, first = int_clamp(x, 0, width - 1),
        second = int_clamp(x + 1, 0, width - 1);
    EACH_STRIP(row, 0, BLUR_ROWS) {
        UNROLL
        for (int i = 0; i < STRIP_HEIGHT; i++) {
            int line = BASE_PLANE * space.plane + int_clamp(top + row + i, 0, height - 1) * space.pitch;
            whole[(row + i) * BLUR_WORDS + word] = planes[line + first] | (uint32_t)planes[line + second]
                                                                              << 16;
        }
    }
    bool is_own_column = x >= tile.x && x < int_min(tile.x + LAYERS_COLUMNS, width);
    uint32_t own_rows = is_own_column ? (uint32_t)int_min(LAYERS_ROWS, height - tile.y) : 0;
    int rim = 0;
    UNROLL
    for (int layer = 0; layer < SPACE_LAYERS; layer++) {
        rim += 2 * blur_spacing(layer);
        block_wait();
        EACH_STRIP(row, rim, BLUR_ROWS - rim) {
            strip_blur_down(&whole[row * BLUR_WORDS + word], &halfway[row * BLUR_WORDS + word], layer);
        }
        block_wait();
        EACH_STRIP(row, rim, BLUR_ROWS - rim) {
            int place = layer * space.plane + (top + row) * space.pitch + x;
            UNROLL
            for (int i = 0; i < STRIP_HEIGHT; i++) {
                uint32_t pair = pair_blur_across(&halfway[(row + i) * BLUR_WORDS + word], layer);
                whole[(row + i) * BLUR_WORDS + word] = pair;
                if ((uint32_t)(row + i - BLUR_REACH) < own_rows)
                    *(GLOBAL uint32_t *)(planes + (place + i * space.pitch)) = pair;
            }
        }
    }
}

enum { RESPONSE_PITCH = PEAKS_COLUMNS + 2, TILE_RESPONSES = RESPONSE_PITCH * (PEAKS_ROWS + 2) };

/* Those of the tile's rim, and of the margin beyond the octave's edge, are never maxima. */
KERNEL_FUNCTION void tile_respond_in_middle(const scale_space *space, GLOBAL const uint16_t *planes,
                                            octave_tile tile, SHARED float *responses) {
    int column = (int)((uint32_t)thread_index() % RESPONSE_PITCH), pitch = space->pitch;
    planes +=
        layer_origin(space, tile.octave, 1) + int_min(tile.x + column - 1, octave_width(space, tile.octave));
    EACH_STRIP(row, 0, int_min(PEAKS_ROWS + 2, octave_height(space, tile.octave) - tile.y)) {
        UNROLL
        for (int layer = 1; layer <= 2; layer++) {
            GLOBAL const uint16_t *at = planes + ((layer - 1) * space->plane + (tile.y + row - 1) * pitch);
            float strip[STRIP_HEIGHT];
            UNROLL
            for (int i = 0; i < STRIP_HEIGHT; i++, at += pitch)
                strip[i] = blob_response(at, pitch, layer);
            UNROLL
            for (int i = 0; i < STRIP_HEIGHT; i++)
                responses[(layer - 1) * TILE_RESPONSES + (row + i) * RESPONSE_PITCH + column] = strip[i];
        }
    }
}

/* Lists the places in `responses` that beat their neighbours in both middle layers. */
KERNEL_FUNCTION void tile_list_peaks(const scale_space *space, octave_tile tile,
                                     SHARED const float *responses, SHARED uint16_t *peaks,
                                     SHARED uint32_t *peak_count) {
    int column = (int)((uint32_t)thread_index() % RESPONSE_PITCH), x = tile.x + column - 1;
    if (column < 1 || column > PEAKS_COLUMNS || x < PEAK_MARGIN ||
        x >= octave_width(space, tile.octave) - PEAK_MARGIN)
        return;
    int end = 1 + int_min(PEAKS_ROWS, octave_height(space, tile.octave) - PEAK_MARGIN - tile.y);
    EACH_STRIP(strip, 1 + int_max(PEAK_MARGIN - tile.y, 0), end) {
        UNROLL
        for (int i = 0; i < STRIP_HEIGHT; i++) {
            int place = int_min(strip + i, end - 1) * RESPONSE_PITCH + column;
            int layer = responses[place] >= responses[TILE_RESPONSES + place] ? 1 : 2;
            int at = place + (layer - 1) * TILE_RESPONSES;
            if (beats_own_layer(&responses[at], RESPONSE_PITCH, LEAST_RESPONSE) && strip + i < end &&
                beats_other_layer(responses[at], layer, &responses[at ^ TILE_RESPONSES], RESPONSE_PITCH))
                peaks[atomic_add(peak_count, 1U)] = (uint16_t)at;
        }
    }
}

/* Finds a tile's peaks in the middle layers, and gives each a thread. */
BINARY_KERNEL(binary_peaks) {
    BLOCK_MEMORY float responses[2 * TILE_RESPONSES];
    BLOCK_MEMORY uint16_t peaks[TILE_RESPONSES / 4];
    BLOCK_MEMORY uint32_t peak_count;
    scale_space space = arguments.space;
    GLOBAL const uint16_t *planes = SIDE_ARRAY(const uint16_t, planes);
    octave_tile tile = tile_in_space(&space, block_index(), PEAKS_COLUMNS, PEAKS_ROWS);
    if (thread_index() == 0)
        peak_count = 0;
    tile_respond_in_middle(&space, planes, tile, responses);
    block_wait();
    tile_list_peaks(&space, tile, responses, peaks, &peak_count);
    block_wait();
    integral_image mask = MASK_VIEW(OWN_SIDE(arguments.sides, .mask));
    GLOBAL keypoint_counts *counts = SIDE_ARRAY(keypoint_counts, lists.counts);
    for (uint32_t i = thread_index(); i < peak_count; i += thread_count()) {
        int at = peaks[i];
        blob_peak peak = {tile.octave,
                          1 + at / TILE_RESPONSES,
                          tile.x + at % RESPONSE_PITCH - 1,
                          tile.y + at % TILE_RESPONSES / RESPONSE_PITCH - 1,
                          &responses[at],
                          RESPONSE_PITCH,
                          responses[at ^ TILE_RESPONSES]};
        keypoint point;
        if (!peak_to_keypoint(&space, planes, &mask, &peak, &point))
            continue;
        uint32_t place = atomic_add(&counts->bins[response_bin(point.response)], 1U);
        uint32_t index = atomic_add(&counts->candidates, 1U);
        SIDE_ARRAY(uint32_t, lists.place_in_bin)[index] = place;
        SIDE_ARRAY(keypoint, lists.candidates)[index] = point;
    }
}

KERNEL_FUNCTION void grid_sample(GLOBAL const uint16_t *planes, int pitch, sample_grid grid, int samples,
                                 SHARED int16_t *values) {
    for (uint32_t i = thread_index(); i < (uint32_t)(samples * samples); i += thread_count()) {
        grid_place place =
            grid_place_at(grid, pitch, (int)(i % (uint32_t)samples), (int)(i / (uint32_t)samples));
        GLOBAL const uint16_t *at = planes + place.offset;
        values[i] = grid_value(at[0], at[1], at[pitch], at[pitch + 1], place.right, place.lower);
    }
}

/* A block a keypoint. */
BINARY_KERNEL(binary_describe) {
    BLOCK_MEMORY int16_t values[DESCRIPTOR_GRID * DESCRIPTOR_GRID];
    BLOCK_MEMORY uint16_t row_sums[ROW_SUMS];
    BLOCK_MEMORY int sums[DIRECTIONS + 1]; /* the direction's histogram, then the total of the descriptor's */
    int rank = arguments.range.first + block_index();
    int count = int_min((int)SIDE_ARRAY(keypoint_counts, lists.counts)->kept, arguments.range.end);
    if (rank >= count)
        return;
    /* The small fields go out in runs, because each write to the host is a packet. */
    int index = arguments.range.first + GRID_COLUMN;
    if (index < count) {
        keypoint point = SIDE_ARRAY(keypoint, lists.points)[index];
        SIDE_ARRAY(uint64_t, published.xy)
        [index] = float_to_bits(point.x) | (uint64_t)float_to_bits(point.y) << 32;
        SIDE_ARRAY(float, published.size)[index] = keypoint_diameter_px(&point);
        SIDE_ARRAY(float, published.response)[index] = point.response;
        SIDE_ARRAY(uint8_t, published.octave)[index] = point.octave;
        SIDE_ARRAY(int8_t, published.laplacian)[index] = point.laplacian;
    }
    scale_space space = arguments.space;
    GLOBAL const uint16_t *planes = SIDE_ARRAY(const uint16_t, planes);
    keypoint point = SIDE_ARRAY(keypoint, lists.points)[rank];
    int direction = thread_index() & (DIRECTIONS - 1),
        first_row = (int)((uint32_t)thread_index() / DIRECTIONS);
    int row_step = (int)((uint32_t)thread_count() / DIRECTIONS);
    if (thread_index() <= DIRECTIONS)
        sums[thread_index()] = 0;
    grid_sample(planes, space.pitch, direction_grid(&space, &point), DIRECTION_GRID, values);
    block_wait();
    for (int row = first_row; row < DIRECTION_GRID - 1; row += row_step)
        atomic_add(&sums[direction], direction_row_sum(values, 1, row, direction));
    block_wait();
    unit_vector along = histogram_direction(sums, 1);
    grid_sample(planes, space.pitch, descriptor_grid(&space, &point, along), DESCRIPTOR_GRID, values);
    if (thread_index() == 0)
        SIDE_ARRAY(float, published.angle)[rank] = atan2_degrees(along.y, along.x);
    block_wait();
    for (int row = first_row; row < DESCRIPTOR_GRID - 1; row += row_step)
        descriptor_row_sums(values, row_sums, 1, row, direction);
    block_wait();
    int bins[CELLS_ACROSS] = {0}, bits = 0;
    if (thread_index() < DESCRIPTOR_WORDS) {
        UNROLL
        for (int cell = 0; cell < CELLS_ACROSS; cell++)
            bins[cell] = descriptor_bin(row_sums, 1, thread_index(), cell);
        atomic_add(&sums[DIRECTIONS], bins[0] + bins[1] + bins[2] + bins[3]);
    }
    block_wait();
    UNROLL
    for (int cell = 0; cell < CELLS_ACROSS; cell++)
        bits |= descriptor_bits(bins[cell], sums[DIRECTIONS]) << HISTOGRAM_LEVELS * cell;
    if (thread_index() < DESCRIPTOR_WORDS)
        SIDE_ARRAY(uint16_t, published.descriptors_binary)
    [rank * DESCRIPTOR_WORDS + thread_index()] = (uint16_t)bits;
}
