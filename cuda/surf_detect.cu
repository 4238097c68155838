/* The detector, fused: a block computes a tile's responses in shared memory, layer after layer, and looks for
 * maxima there, so no layer reaches device memory. The first and the last layer cannot hold candidates, and
 * are computed only around those samples that beat every other neighbour. */
#include "surf.cuh"

namespace {

constexpr int TILE_SAMPLES = TILE_COLUMNS * TILE_ROWS;

struct tile {
    integral_image integral;
    int octave, layers;
    int column, row;   /* of its first sample */
    int columns, rows; /* of the octave */
};

struct tile_memory {
    float responses[3][TILE_SAMPLES]; /* the last three layers */
    uint16_t peaks[TILE_SAMPLES / 4]; /* no two are neighbours */
    uint32_t peak_counts[SURF_MAX_LAYERS + 1];
    float cubes[8][CUBE_SIZE]; /* one a warp */
};

__device__ tile tile_locate(const surf_arguments &arguments) {
    tile tile;
    tile.integral = integral_view(arguments, arguments.sides[blockIdx.z].sums);
    tile.octave = 0;
    while (tile.octave + 1 < arguments.plan.octave_count && blockIdx.x < arguments.tiles[tile.octave + 1].end)
        tile.octave++;
    int index = arguments.tiles[tile.octave].end - 1 - blockIdx.x,
        across = arguments.tiles[tile.octave].across;
    tile.layers = arguments.plan.layers[tile.octave];
    tile.column = surf_candidate_margin(1) - 1 + index % across * (TILE_COLUMNS - 2);
    tile.row = surf_candidate_margin(1) - 1 + index / across * (TILE_ROWS - 2);
    tile.columns = arguments.width >> tile.octave;
    tile.rows = arguments.height >> tile.octave;
    return tile;
}

__device__ bool tile_has(const tile &tile, int sample, int margin) {
    int column = tile.column + sample % TILE_COLUMNS, row = tile.row + sample / TILE_COLUMNS;
    return int_min(column, row) >= margin && column < tile.columns - margin && row < tile.rows - margin;
}

__device__ surf_hessian tile_hessian(const tile &tile, const surf_filter &filter, int sample) {
    return surf_hessian_at(&tile.integral, tile.octave, &filter, tile.column + sample % TILE_COLUMNS,
                           tile.row + sample / TILE_COLUMNS);
}

__device__ void tile_respond(const tile &tile, int layer, float *responses) {
    surf_filter filter = surf_filter_make(tile.octave, layer);
#pragma unroll 1
    for (int sample = threadIdx.x; sample < TILE_SAMPLES; sample += blockDim.x)
        responses[sample] = tile_has(tile, sample, filter.margin)
                                ? surf_response(tile_hessian(tile, filter, sample), &filter)
                                : 0.0F;
}

__device__ float most_around(const float *centre) {
    const float *above = centre - TILE_COLUMNS, *below = centre + TILE_COLUMNS;
    return fmaxf(fmaxf(fmaxf(above[-1], above[0]), fmaxf(above[1], centre[-1])),
                 fmaxf(fmaxf(centre[1], below[-1]), fmaxf(below[0], below[1])));
}

__device__ bool beats_layer(float response, const float *centre) {
    return response > centre[0] && response > most_around(centre);
}

/* Lists the samples of `layer` that beat all their neighbours in the layers that are in shared memory. */
__device__ void tile_find_peaks(const tile &tile, int layer, float threshold, tile_memory &memory) {
    for (int sample = TILE_COLUMNS + threadIdx.x; sample < TILE_SAMPLES - TILE_COLUMNS;
         sample += blockDim.x) {
        const float *own = &memory.responses[layer % 3][sample];
        bool inside = lane_index() > 0 && lane_index() < WARP - 1 &&
                      tile_has(tile, sample, surf_candidate_margin(layer));
        if (inside && *own > threshold && *own > most_around(own) &&
            (layer == 1 || beats_layer(*own, &memory.responses[(layer - 1) % 3][sample])) &&
            (layer == tile.layers || beats_layer(*own, &memory.responses[(layer + 1) % 3][sample])))
            memory.peaks[atomicAdd(&memory.peak_counts[layer], 1)] = sample;
    }
}

/* One warp a peak, one lane for each sample of its cube. */
__device__ void tile_examine(const surf_arguments &arguments, const tile &tile, int layer, int peak,
                             tile_memory &memory) {
    int cell = int_min(lane_index(), CUBE_SIZE - 1), own_layer = layer + cell / CUBE_LAYER - 1;
    int sample = peak + (cell / CUBE_Y % 3 - 1) * TILE_COLUMNS + cell % 3 - 1;
    float response = 0.0F;
    surf_hessian hessian = {};
    if (own_layer == 0 || own_layer > tile.layers || cell == CUBE_CENTRE) {
        surf_filter filter = surf_filter_make(tile.octave, own_layer);
        hessian = tile_hessian(tile, filter, sample);
        response = surf_response(hessian, &filter);
    } else {
        response = memory.responses[own_layer % 3][sample];
    }
    if (__any_sync(ALL_LANES, cell != CUBE_CENTRE && response >= memory.responses[layer % 3][peak]))
        return;
    float *cube = memory.cubes[warp_index()];
    if (lane_index() < CUBE_SIZE)
        cube[cell] = response;
    __syncwarp();
    if (cell == CUBE_CENTRE) {
        const surf_side &side = arguments.sides[blockIdx.z];
        integral_image mask = integral_view(arguments, side.mask_sums);
        int column = tile.column + peak % TILE_COLUMNS, row = tile.row + peak / TILE_COLUMNS;
        surf_point point;
        point.laplacian = surf_laplacian(hessian);
        if (surf_refine(cube, tile.octave, layer, column, row, &point) &&
            surf_mask_allows(&mask, layer, column, row, &point)) {
            uint32_t index = atomicAdd(&side.counts->candidates, 1);
            side.place_in_bin[index] = atomicAdd(&side.counts->bins[response_bin(point.response)], 1);
            side.candidates[index] = point;
        }
    }
    __syncwarp();
}

__global__ void __launch_bounds__(256) detect(const surf_arguments arguments) {
    __shared__ tile_memory memory;
    tile tile = tile_locate(arguments);
    if (threadIdx.x <= SURF_MAX_LAYERS)
        memory.peak_counts[threadIdx.x] = 0;
    for (int layer = 0; layer <= tile.layers; layer++) {
        if (layer < tile.layers)
            tile_respond(tile, layer + 1, memory.responses[(layer + 1) % 3]);
        if (layer == 0)
            continue;
        __syncthreads();
        tile_find_peaks(tile, layer, arguments.plan.threshold, memory);
        __syncthreads();
        for (int i = warp_index(); i < memory.peak_counts[layer]; i += warp_count())
            tile_examine(arguments, tile, layer, memory.peaks[i], memory);
        if (layer + 1 < tile.layers)
            __syncthreads();
    }
}

} // namespace

const kernel_variant detect_variants[] = {{"tiles", (const void *)detect, 30, WARP, 128}, {}};
