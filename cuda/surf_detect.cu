/* The detector, fused: a block computes a tile's responses in shared memory, layer after layer, and looks for
 * maxima there, so no layer reaches device memory. The first and the last layer cannot hold candidates, and
 * are computed only around those samples that beat every other neighbour. */
#include "surf_responses.cuh"

namespace {

constexpr int MOST_WARPS = STRIP_WARPS, SEARCH_ROWS = TILE_ROWS / MOST_WARPS, PEAKS_A_WARP = 3;

struct tile_memory {
    alignas(8) tile_layers responses;
    uint16_t peaks[TILE_SAMPLES /
                   4]; /* layer * TILE_SAMPLES + sample, of at most two layers; none are neighbours */
    uint32_t peak_count;
    float cubes[MOST_WARPS][PEAKS_A_WARP][CUBE_SIZE];
};

__device__ tile tile_locate(const surf_arguments &arguments) {
    tile tile;
    tile.integral = integral_view(arguments, arguments.sides[blockIdx.z].sums);
    int number = arguments.range.first + blockIdx.x;
    tile.octave = 0;
    while (tile.octave + 1 < arguments.plan.octave_count && number < arguments.tiles[tile.octave + 1].end)
        tile.octave++;
    uint32_t index = arguments.tiles[tile.octave].end - 1 - number,
             across = arguments.tiles[tile.octave].across;
    tile.layers = arguments.plan.layers[tile.octave];
    tile.height = arguments.tiles[tile.octave].height;
    tile.column = surf_candidate_margin(1) - 1 + index % across * (TILE_COLUMNS - 2);
    tile.row = surf_candidate_margin(1) - 1 + index / across * (tile.height - 2);
    tile.columns = arguments.width >> tile.octave;
    tile.rows = arguments.height >> tile.octave;
    return tile;
}

__device__ float most_of_three(const float *centre) {
    return fmaxf(fmaxf(centre[-1], centre[1]), centre[0]);
}

__device__ bool beats_layer(float response, const float *centre) {
    return response > fmaxf(fmaxf(most_of_three(centre - TILE_COLUMNS), most_of_three(centre + TILE_COLUMNS)),
                            most_of_three(centre));
}

/* A bit for each of SEARCH_ROWS samples down a column that beats its layer's neighbours. */
__device__ uint32_t column_peaks(const float *column, int first, float threshold) {
    const float *at = column + first * TILE_COLUMNS;
    float above = most_of_three(first > 0 ? at - TILE_COLUMNS : at), own = at[0],
          beside = fmaxf(at[-1], at[1]);
    uint32_t peaks = 0;
#pragma unroll
    for (int i = 0; i < SEARCH_ROWS; i++) {
        if (i < SEARCH_ROWS - 1 || first + SEARCH_ROWS < TILE_ROWS)
            at += TILE_COLUMNS;
        float next = at[0], next_beside = fmaxf(at[-1], at[1]);
        if (own > fmaxf(fmaxf(threshold, above), fmaxf(beside, fmaxf(next, next_beside))))
            peaks |= 1U << i;
        above = fmaxf(own, beside);
        own = next;
        beside = next_beside;
    }
    return peaks << first;
}

/* Lists the samples of `layer` that beat all their neighbours in the layers that are in shared memory. */
__device__ void tile_find_peaks(const tile &tile, int layer, float threshold, tile_memory &memory) {
    int margin = surf_candidate_margin(layer);
    int first = int_max(1, margin - tile.row), end = int_min(tile.height - 1, tile.rows - margin - tile.row);
    if (first >= end || !is_inside(lane_index(), WARP, 1) ||
        !is_inside(tile.column + lane_index(), tile.columns, margin))
        return;
#pragma unroll 1
    for (int y = warp_index() * SEARCH_ROWS; y < end; y += warp_count() * SEARCH_ROWS) {
        uint32_t peaks = column_peaks(&memory.responses[layer % 3][lane_index()], y, threshold) &
                         ((1U << end) - (1U << first));
        for (; peaks; peaks &= peaks - 1) {
            int sample = (__ffs(peaks) - 1) * TILE_COLUMNS + lane_index();
            float response = memory.responses[layer % 3][sample];
            if ((layer == 1 || beats_layer(response, &memory.responses[(layer - 1) % 3][sample])) &&
                (layer == tile.layers || beats_layer(response, &memory.responses[(layer + 1) % 3][sample])))
                memory.peaks[atomicAdd(&memory.peak_count, 1)] = layer * TILE_SAMPLES + sample;
        }
    }
}

__device__ void tile_accept(const surf_arguments &arguments, const tile &tile, const float *cube, int layer,
                            int column, int row) {
    const surf_side &side = arguments.sides[blockIdx.z];
    integral_image mask = integral_view(arguments, side.mask_sums);
    surf_filter filter = surf_filter_make(tile.octave, layer);
    keypoint point;
    point.laplacian = surf_laplacian(tile_hessian(tile, filter, column, row));
    if (!surf_refine(cube, tile.octave, layer, column, row, &point) ||
        !surf_mask_allows(&mask, layer, column, row, &point))
        return;
    uint32_t place = atomicAdd(&side.lists.counts->bins[response_bin(point.response)], 1);
    uint32_t index = atomicAdd(&side.lists.counts->candidates, 1);
    side.lists.place_in_bin[index] = place;
    side.lists.candidates[index] = point;
}

/* Nine lanes a peak, one for each place of its square. */
__device__ void tile_examine(const surf_arguments &arguments, const tile &tile, int first,
                             tile_memory &memory) {
    int group = lane_index() / 9, place = lane_index() % 9;
    bool is_active = group < PEAKS_A_WARP && first + group < memory.peak_count, is_beaten = false;
    int peak = is_active ? memory.peaks[first + group] : 0, layer = peak / TILE_SAMPLES;
    int x = peak % TILE_COLUMNS + place % 3 - 1, y = peak % TILE_SAMPLES / TILE_COLUMNS + place / 3 - 1;
    float *cube = memory.cubes[warp_index()][group % PEAKS_A_WARP];
    if (is_active) {
        float response = memory.responses[layer % 3][peak % TILE_SAMPLES];
        for (int k = 0; k < 3; k++) {
            if (layer + k - 1 >= 1 && layer + k - 1 <= tile.layers)
                cube[k * CUBE_LAYER + place] = memory.responses[(layer + k - 1) % 3][y * TILE_COLUMNS + x];
        }
#pragma unroll 1
        for (int k = layer == 1 ? 0 : 2; k <= (layer == tile.layers ? 2 : 0); k += 2) {
            surf_filter filter = surf_filter_make(tile.octave, layer + k - 1);
            float outer = surf_response(tile_hessian(tile, filter, tile.column + x, tile.row + y), &filter);
            cube[k * CUBE_LAYER + place] = outer;
            is_beaten |= outer >= response;
        }
    }
    uint32_t beaten = __ballot_sync(ALL_LANES, is_beaten) >> 9 * group & 0x1FF;
    __syncwarp();
    if (is_active && place == 4 && !beaten)
        tile_accept(arguments, tile, cube, layer, tile.column + x, tile.row + y);
    __syncwarp();
}

__global__ void __launch_bounds__(MOST_WARPS *WARP, 8) detect(const surf_arguments arguments) {
    await_input();
    __shared__ tile_memory memory;
    tile tile = tile_locate(arguments);
    int made = tile_respond_by_strips(tile, memory.responses);
    for (int layer = 1; layer <= tile.layers; layer++) {
        if (layer > made)
            tile_respond(tile, layer, memory.responses[layer % 3]);
        bool is_last = layer == tile.layers;
        if (layer == 1 && !is_last)
            continue;
        if (threadIdx.x == 0)
            memory.peak_count = 0;
        __syncthreads();
        /* A layer is searched once the one above is there; the last has none to wait for. */
#pragma unroll 1
        for (int searched = int_max(layer - 1, 1); searched < layer + is_last; searched++)
            tile_find_peaks(tile, searched, arguments.plan.threshold, memory);
        __syncthreads();
        for (int first = warp_index() * PEAKS_A_WARP; first < memory.peak_count;
             first += warp_count() * PEAKS_A_WARP)
            tile_examine(arguments, tile, first, memory);
        if (!is_last)
            __syncthreads();
    }
}

} // namespace

extern "C" const kernel_variant detect_variants[] = {
    AWAITING_VARIANT("tiles", detect, MOST_WARPS *WARP, items_per_block(1)), {}};
