/* The detector: a block computes a tile's responses in shared memory, layer after layer, and looks for maxima
 * there. The first and the last layer cannot hold candidates, and are computed only around those samples that
 * beat every other neighbour. */
#include "device/opencl/block.cl"
#include "stages/surf/arguments.h"

enum { PEAKS_AT_ONCE = TILE_BLOCK / 9 };

typedef struct tile {
    integral_image integral;
    int octave, layers, height;
    int column, row;   /* of its first sample */
    int columns, rows; /* of the octave */
} tile;

typedef struct tile_memory {
    float responses[3][TILE_SAMPLES]; /* the last three layers */
    ushort peaks[TILE_SAMPLES /
                 4]; /* layer * TILE_SAMPLES + sample, of at most two layers; none are neighbours */
    int peak_count;
    float cubes[PEAKS_AT_ONCE][CUBE_SIZE];
} tile_memory;

MATHS_FUNCTION tile tile_locate(GLOBAL uchar *lane, const surf_arguments arguments, int number) {
    tile tile = {SURF_INTEGRAL(SURF_ARRAY(uint, sums))};
    int end = 0, across = 1;
#pragma unroll
    for (int octave = 0; octave < SURF_OCTAVE_SLOTS; octave++) {
        if (number < arguments.tiles[octave].end) {
            tile.octave = octave;
            tile.layers = arguments.plan.layers[octave];
            tile.height = arguments.tiles[octave].height;
            end = arguments.tiles[octave].end;
            across = arguments.tiles[octave].across;
        }
    }
    int index = end - 1 - number;
    tile.column = surf_candidate_margin(1) - 1 + index % across * (TILE_COLUMNS - 2);
    tile.row = surf_candidate_margin(1) - 1 + index / across * (tile.height - 2);
    tile.columns = arguments.width >> tile.octave;
    tile.rows = arguments.height >> tile.octave;
    return tile;
}

MATHS_FUNCTION bool tile_is_inside(const tile *tile, int x, int y, int margin) {
    int column = tile->column + x, row = tile->row + y;
    return column >= margin && column < tile->columns - margin && row >= margin && row < tile->rows - margin;
}

MATHS_FUNCTION void tile_respond_with(const tile *tile, int octave, int layer, SHARED float *responses) {
    surf_filter filter = surf_filter_make(octave, layer);
    int x = thread_index() % TILE_COLUMNS;
    for (int y = thread_index() / TILE_COLUMNS; y < tile->height; y += thread_count() / TILE_COLUMNS) {
        if (tile_is_inside(tile, x, y, filter.margin))
            responses[y * TILE_COLUMNS + x] = surf_response(
                surf_hessian_at(&tile->integral, octave, &filter, tile->column + x, tile->row + y), &filter);
    }
}

/* With a constant octave and layer, the filter's corners become the loads' own offsets. */
MATHS_FUNCTION void tile_respond(const tile *tile, int layer, SHARED float *responses) {
    if (tile->octave == 0 && layer == 1)
        tile_respond_with(tile, 0, 1, responses);
    else if (tile->octave == 0 && layer == 2)
        tile_respond_with(tile, 0, 2, responses);
    else
        tile_respond_with(tile, tile->octave, layer, responses);
}

MATHS_FUNCTION float most_around(SHARED const float *centre) {
    SHARED const float *above = centre - TILE_COLUMNS, *below = centre + TILE_COLUMNS;
    return fmax(fmax(fmax(above[-1], above[0]), fmax(above[1], centre[-1])),
                fmax(fmax(centre[1], below[-1]), fmax(below[0], below[1])));
}

MATHS_FUNCTION bool beats_layer(float response, SHARED const float *centre) {
    return response > fmax(*centre, most_around(centre));
}

/* Lists the samples of `layer` that beat all their neighbours in the layers that are in shared memory. */
MATHS_FUNCTION void tile_find_peaks(const tile *tile, int layer, float threshold,
                                    SHARED tile_memory *memory) {
    for (int sample = TILE_COLUMNS + thread_index(); sample < (tile->height - 1) * TILE_COLUMNS;
         sample += thread_count()) {
        int x = sample % TILE_COLUMNS, y = sample / TILE_COLUMNS;
        if (x == 0 || x == TILE_COLUMNS - 1 || !tile_is_inside(tile, x, y, surf_candidate_margin(layer)))
            continue;
        float response = memory->responses[layer % 3][sample];
        if (response > threshold && response > most_around(&memory->responses[layer % 3][sample]) &&
            (layer == 1 || beats_layer(response, &memory->responses[(layer - 1) % 3][sample])) &&
            (layer == tile->layers || beats_layer(response, &memory->responses[(layer + 1) % 3][sample])))
            memory->peaks[atomic_inc(&memory->peak_count)] = (ushort)(layer * TILE_SAMPLES + sample);
    }
}

/* One of the nine places of a peak's square, in its three layers. */
MATHS_FUNCTION void tile_fill_cube(const tile *tile, int peak, int place, SHARED tile_memory *memory,
                                   SHARED float *cube) {
    int x = peak % TILE_COLUMNS + place % 3 - 1, y = peak % TILE_SAMPLES / TILE_COLUMNS + place / 3 - 1;
    int layer = peak / TILE_SAMPLES;
    for (int k = 0; k < 3; k++) {
        if (layer + k - 1 >= 1 && layer + k - 1 <= tile->layers)
            cube[k * CUBE_LAYER + place] = memory->responses[(layer + k - 1) % 3][y * TILE_COLUMNS + x];
    }
    for (int k = layer == 1 ? 0 : 2; k <= (layer == tile->layers ? 2 : 0); k += 2) {
        surf_filter filter = surf_filter_make(tile->octave, layer + k - 1);
        cube[k * CUBE_LAYER + place] = surf_response(
            surf_hessian_at(&tile->integral, tile->octave, &filter, tile->column + x, tile->row + y),
            &filter);
    }
}

MATHS_FUNCTION void tile_judge(GLOBAL uchar *lane, GLOBAL const uchar *fixed, const surf_arguments arguments,
                               const tile *tile, int peak, SHARED const float *cube) {
    bool is_beaten = false;
    for (int place = 0; place < CUBE_LAYER; place++)
        is_beaten |= fmax(cube[place], cube[2 * CUBE_LAYER + place]) >= cube[CUBE_CENTRE];
    int layer = peak / TILE_SAMPLES, column = tile->column + peak % TILE_COLUMNS;
    int row = tile->row + peak % TILE_SAMPLES / TILE_COLUMNS;
    ulong mask_sums = OWN_SIDE(arguments.sides, .mask_sums);
    integral_image mask = SURF_INTEGRAL(mask_sums ? ARRAY(const uint, fixed, mask_sums) : 0);
    keypoint point;
    if (is_beaten || !surf_refine(cube, tile->octave, layer, column, row, &point) ||
        !surf_mask_allows(&mask, layer, column, row, &point))
        return;
    surf_filter filter = surf_filter_make(tile->octave, layer);
    point.laplacian = surf_laplacian(surf_hessian_at(&tile->integral, tile->octave, &filter, column, row));
    GLOBAL keypoint_counts *counts = SURF_ARRAY(keypoint_counts, lists.counts);
    uint place = atomic_inc(&counts->bins[response_bin(point.response)]),
         index = atomic_inc(&counts->candidates);
    SURF_ARRAY(uint, lists.place_in_bin)[index] = place;
    SURF_ARRAY(keypoint, lists.candidates)[index] = point;
}

__kernel void detect(KERNEL_ARGUMENTS(surf_arguments)) {
    SHARED tile_memory memory;
    tile tile = tile_locate(lane, arguments, arguments.range.first + block_index());
    int at_once = thread_count() / 9;
    for (int layer = 1; layer <= tile.layers; layer++) {
        tile_respond(&tile, layer, memory.responses[layer % 3]);
        if (thread_index() == 0)
            memory.peak_count = 0;
        block_wait();
        /* A layer is searched once the one above is there; the last has none to wait for. */
        for (int searched = int_max(layer - 1, 1); searched < layer + (layer == tile.layers); searched++)
            tile_find_peaks(&tile, searched, arguments.plan.threshold, &memory);
        block_wait();
        int count = memory.peak_count, first = 0;
        do {
            int filled = thread_index() / 9;
            if (filled < at_once && first + filled < count)
                tile_fill_cube(&tile, memory.peaks[first + filled], thread_index() % 9, &memory,
                               memory.cubes[filled]);
            block_wait();
            if (thread_index() < at_once && first + thread_index() < count)
                tile_judge(lane, fixed, arguments, &tile, memory.peaks[first + thread_index()],
                           memory.cubes[thread_index()]);
            block_wait();
            first += at_once;
        } while (first < count);
    }
}
