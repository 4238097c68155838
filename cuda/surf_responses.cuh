/* The detector's responses for a tile of samples, with a lane a column. */
#pragma once

#include "surf.cuh"

static_assert(int{TILE_COLUMNS} == WARP, "a lane takes a column");

struct tile {
    integral_image integral;
    int octave, layers, height;
    int column, row;   /* of its first sample */
    int columns, rows; /* of the octave */
};

/* Layer `n` lies at `n % 3`. */
typedef float tile_layers[3][TILE_SAMPLES];

__device__ __forceinline__ bool is_inside(int index, int count, int margin) {
    return index >= margin && index < count - margin;
}

/* The value, hidden from the optimiser. It would take sums apart, and keep their terms in registers. */
__device__ __forceinline__ uint32_t opaque(uint32_t value) {
    asm("" : "+r"(value));
    return value;
}

/* surf_hessian_at, with offsets in place of its pointers, whose 64-bit sums take twice the instructions. */
__device__ __forceinline__ surf_hessian tile_hessian(const tile &tile, const surf_filter &filter, int column,
                                                     int row) {
    uint32_t stride = tile.integral.stride, rows[10];
    for (int i = 0; i < 10; i++)
        rows[i] = (((row - filter.margin) * stride + column - filter.margin) << tile.octave) +
                  filter.line[i] * stride;
#define AT(x, y) tile.integral.sums[rows[y] + filter.line[x]]
    return SURF_HESSIAN(AT);
#undef AT
}

/* Any layer of any octave, with any number of warps. */
__device__ __forceinline__ void tile_respond(const tile &tile, int layer, float *responses) {
    surf_filter filter = surf_filter_make(tile.octave, layer);
    int column = tile.column + lane_index();
    if (!is_inside(column, tile.columns, filter.margin))
        return;
#pragma unroll 1
    for (int y = warp_index(); y < tile.height; y += warp_count()) {
        if (is_inside(tile.row + y, tile.rows, filter.margin))
            responses[y * TILE_COLUMNS + lane_index()] =
                surf_response(tile_hessian(tile, filter, column, tile.row + y), &filter);
    }
}

/* Most samples are in layers 1 and 2 of octaves 0 and 1. There a warp takes half the rows of one layer, whose
 * filters share their sums along the integral's rows: 18 loads a response in place of 32. */
constexpr int STRIP_OCTAVES = 2, STRIP_LAYERS = 2, STRIP_ROWS = TILE_ROWS / 2, STRIP_WARPS = 2 * STRIP_LAYERS;
static_assert(STRIP_OCTAVES <= WHOLE_TILE_OCTAVES, "two strips make a tile");

typedef float strip[STRIP_ROWS];

/* Of the rows' sums, the compiler keeps only those that are used. It goes filter by filter, and hides the
 * stride in between, so that neither the rows' sums nor their addresses outgrow the registers. */
template <int OCTAVE, int LAYER>
__device__ __forceinline__ void strip_respond(const uint32_t *start, int stride, strip &responses) {
    constexpr int ROWS = (STRIP_ROWS + 9 + 6 * LAYER) << OCTAVE;
    surf_filter filter = surf_filter_make(OCTAVE, LAYER);
    uint32_t sums[ROWS];
    surf_hessian hessians[STRIP_ROWS];
#define AT(x) start[(ptrdiff_t)y * stride + filter.line[x]]
#define SUM(y) sums[(i << OCTAVE) + filter.line[y]]
#define APPLY(member, along_row, down_column)                                                                \
    _Pragma("unroll") for (int y = 0; y < ROWS; y++) sums[y] = opaque(along_row);                            \
    _Pragma("unroll") for (int i = 0; i < STRIP_ROWS; i++) hessians[i].member = down_column;                 \
    if (OCTAVE > 0)                                                                                          \
    asm volatile("" : "+r"(stride))
    APPLY(dxx, SURF_LOBES(AT(0), AT(3), AT(6), AT(9)), SUM(7) - SUM(2));
    APPLY(dyy, AT(7) - AT(2), SURF_LOBES(SUM(0), SUM(3), SUM(6), SUM(9)));
    APPLY(dxy, SURF_SIGNS(AT(1), AT(4), AT(5), AT(8)), SURF_SIGNS(SUM(1), SUM(4), SUM(5), SUM(8)));
#undef APPLY
#undef SUM
#undef AT
#pragma unroll
    for (int i = 0; i < STRIP_ROWS; i++)
        responses[i] = surf_response(hessians[i], &filter);
}

/* The entries under a tile of octave 0 and its widest filter, rounded up to pairs and to rows for all warps.
 */
constexpr int STAGED_COLUMNS = TILE_COLUMNS + 22, STAGED_ROWS = TILE_ROWS + 24;
static_assert(STAGED_COLUMNS * STAGED_ROWS * sizeof(uint32_t) <= sizeof(tile_layers), "they share memory");

__device__ __forceinline__ void tile_stage(const tile &tile, uint32_t *staged) {
    if (2 * lane_index() >= STAGED_COLUMNS)
        return;
    const uint32_t *from = surf_filter_start(&tile.integral, 0, surf_filter_margin(STRIP_LAYERS),
                                             tile.column + 2 * lane_index(), tile.row + warp_index());
    uint32_t *to = staged + warp_index() * STAGED_COLUMNS + 2 * lane_index();
    uint2 pairs[STAGED_ROWS / STRIP_WARPS];
#pragma unroll
    for (int i = 0; i < STAGED_ROWS / STRIP_WARPS; i++)
        pairs[i] =
            *reinterpret_cast<const uint2 *>(from + (ptrdiff_t)(i * STRIP_WARPS) * tile.integral.stride);
#pragma unroll
    for (int i = 0; i < STAGED_ROWS / STRIP_WARPS; i++)
        *reinterpret_cast<uint2 *>(to + i * STRIP_WARPS * STAGED_COLUMNS) = pairs[i];
}

/* Returns how many layers it has made. A strip may hang over the image's edge, into the integral's spare
 * rows. Octave 0 reads from shared memory, where a warp's load takes one cycle however it is aligned. */
__device__ __forceinline__ int tile_respond_by_strips(const tile &tile, tile_layers &layers) {
    if (tile.octave >= STRIP_OCTAVES || warp_count() != STRIP_WARPS)
        return 0;
    int y = warp_index() % 2 * STRIP_ROWS, layer = 1 + warp_index() / 2, margin = surf_filter_margin(layer);
    int column = tile.column + lane_index(), row = tile.row + y;
    strip responses;
    if (tile.octave == 0) {
        uint32_t *staged = reinterpret_cast<uint32_t *>(layers);
        tile_stage(tile, staged);
        __syncthreads();
        int inset = surf_filter_margin(STRIP_LAYERS) - margin;
        const uint32_t *start = staged + (y + inset) * STAGED_COLUMNS + lane_index() + inset;
        if (layer == 1)
            strip_respond<0, 1>(start, STAGED_COLUMNS, responses);
        else
            strip_respond<0, 2>(start, STAGED_COLUMNS, responses);
        __syncthreads();
    } else {
        if (column >= tile.columns - margin || row >= tile.rows - margin)
            return STRIP_LAYERS;
        const uint32_t *start = surf_filter_start(&tile.integral, 1, margin, column, row);
        if (layer == 1)
            strip_respond<1, 1>(start, tile.integral.stride, responses);
        else
            strip_respond<1, 2>(start, tile.integral.stride, responses);
    }
#pragma unroll
    for (int i = 0; i < STRIP_ROWS; i++)
        layers[layer][(y + i) * TILE_COLUMNS + lane_index()] = responses[i];
    return STRIP_LAYERS;
}
