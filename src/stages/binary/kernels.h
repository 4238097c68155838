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

/* A tile of all layers, two samples a word, and a thread keeps to one column of words. Each blur leaves a
 * wider rim of the tile wrong. */
BINARY_KERNEL(binary_layers) {
    BLOCK_MEMORY uint32_t whole[BLUR_ROWS * BLUR_WORDS], halfway[BLUR_ROWS * BLUR_WORDS];
    scale_space space = arguments.space;
    GLOBAL uint16_t *planes = SIDE_ARRAY(uint16_t, planes);
    octave_tile tile = tile_in_space(&space, block_index(), LAYERS_COLUMNS, LAYERS_ROWS);
    int width = octave_width(&space, tile.octave), height = octave_height(&space, tile.octave);
    int word = (int)((uint32_t)thread_index() % BLUR_WORDS), x = tile.x - BLUR_REACH + 2 * word;
    int first_row = (int)((uint32_t)thread_index() / BLUR_WORDS),
        row_step = (int)((uint32_t)thread_count() / BLUR_WORDS);
    GLOBAL const uint16_t *base = planes + layer_origin(&space, tile.octave, BASE_PLANE);
    for (int row = first_row; row < BLUR_ROWS; row += row_step) {
        GLOBAL const uint16_t *line =
            base + int_clamp(tile.y - BLUR_REACH + row, 0, height - 1) * space.pitch;
        whole[row * BLUR_WORDS + word] =
            line[int_clamp(x, 0, width - 1)] | (uint32_t)line[int_clamp(x + 1, 0, width - 1)] << 16;
    }
    int own_rows = x >= tile.x && x < int_min(tile.x + LAYERS_COLUMNS, width)
                       ? int_min(LAYERS_ROWS, height - tile.y)
                       : 0;
    int rim = 0;
    UNROLL
    for (int layer = 0; layer < SPACE_LAYERS; layer++) {
        int down = blur_spacing(layer) * BLUR_WORDS;
        rim += 2 * blur_spacing(layer);
        block_wait();
        KEEP_GPU_LOOP
        for (int row = rim + first_row; row < BLUR_ROWS - rim; row += row_step) {
            SHARED const uint32_t *at = &whole[row * BLUR_WORDS + word];
            halfway[row * BLUR_WORDS + word] =
                BLUR(sample_pair_mean, layer, at[-2 * down], at[-down], at[0], at[down], at[2 * down]);
        }
        block_wait();
        GLOBAL uint16_t *out = planes + layer_origin(&space, tile.octave, layer) + tile.y * space.pitch + x;
        KEEP_GPU_LOOP
        for (int row = rim + first_row; row < BLUR_ROWS - rim; row += row_step) {
            SHARED const uint32_t *at = &halfway[row * BLUR_WORDS + word];
            uint32_t pair = blur_spacing(layer) == 2
                                ? BLUR(sample_pair_mean, layer, at[-2], at[-1], at[0], at[1], at[2])
                                : BLUR(sample_pair_mean, layer, at[-1], at[-1] >> 16 | at[0] << 16, at[0],
                                       at[0] >> 16 | at[1] << 16, at[1]);
            whole[row * BLUR_WORDS + word] = pair;
            if ((uint32_t)(row - BLUR_REACH) < (uint32_t)own_rows)
                *(GLOBAL uint32_t *)(out + (row - BLUR_REACH) * space.pitch) = pair;
        }
    }
}

enum { RESPONSE_PITCH = PEAKS_COLUMNS + 2, TILE_RESPONSES = RESPONSE_PITCH * (PEAKS_ROWS + 2) };

/* Computes a tile's responses in the middle layers, lists the samples that beat their neighbours there, and
 * gives each of those a thread. */
BINARY_KERNEL(binary_peaks) {
    BLOCK_MEMORY float responses[2 * TILE_RESPONSES];
    BLOCK_MEMORY uint16_t peaks[TILE_RESPONSES / 4];
    BLOCK_MEMORY uint32_t peak_count;
    scale_space space = arguments.space;
    GLOBAL const uint16_t *planes = SIDE_ARRAY(const uint16_t, planes);
    octave_tile tile = tile_in_space(&space, block_index(), PEAKS_COLUMNS, PEAKS_ROWS);
    int width = octave_width(&space, tile.octave), height = octave_height(&space, tile.octave);
    int column = (int)((uint32_t)thread_index() % RESPONSE_PITCH), x = tile.x + column - 1;
    int rows = (int)((uint32_t)(TILE_RESPONSES) / (uint32_t)thread_count());
    int first_row = (int)((uint32_t)thread_index() / RESPONSE_PITCH) * rows;
    GLOBAL const uint16_t *own = planes + layer_origin(&space, tile.octave, 1) + int_min(x, width);
    if (thread_index() == 0)
        peak_count = 0;
    for (int row = first_row; row < first_row + rows; row++) {
        GLOBAL const uint16_t *at = own + int_min(tile.y + row - 1, height) * space.pitch;
        responses[row * RESPONSE_PITCH + column] = blob_response(at, space.pitch, 1);
        responses[TILE_RESPONSES + row * RESPONSE_PITCH + column] =
            blob_response(at + space.plane, space.pitch, 2);
    }
    block_wait();
    bool is_inside = column >= 1 && column <= PEAKS_COLUMNS && x >= PEAK_MARGIN && x < width - PEAK_MARGIN;
    int end_row =
        is_inside ? int_min(int_min(first_row + rows, PEAKS_ROWS + 1), height - PEAK_MARGIN - tile.y + 1) : 0;
    for (int row = int_max(int_max(first_row, 1), PEAK_MARGIN - tile.y + 1); row < end_row; row++) {
        int place = row * RESPONSE_PITCH + column;
        int layer = responses[place] >= responses[TILE_RESPONSES + place] ? 1 : 2;
        int at = place + (layer - 1) * TILE_RESPONSES;
        if (beats_own_layer(&responses[at], RESPONSE_PITCH, LEAST_RESPONSE) &&
            beats_other_layer(responses[at], layer, &responses[at ^ TILE_RESPONSES], RESPONSE_PITCH))
            peaks[atomic_add(&peak_count, 1U)] = (uint16_t)at;
    }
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
