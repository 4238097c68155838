/* The float pyramids and their gradients. */
#include "stages/pyramid/maths.h"
#include "warp.cuh"

namespace {

/* A block's part of a level, with the rim that the coarser levels read. SHIFT counts the levels from the
 * finest of the launch. */
template <int SHIFT> struct tile_shape {
    static constexpr int RIM = (8 >> SHIFT) - 2, OWN_COLUMNS = REDUCED_COLUMNS >> SHIFT,
                         OWN_ROWS = REDUCED_ROWS >> SHIFT;
    static constexpr int COLUMNS = OWN_COLUMNS + 2 * RIM, ROWS = OWN_ROWS + 2 * RIM;

    static __device__ int left() {
        return blockIdx.x * OWN_COLUMNS - RIM;
    }

    static __device__ int top() {
        return blockIdx.y * OWN_ROWS - RIM;
    }

    static __device__ void write_if_own(const level_argument &level, float *plane, int column, int row,
                                        float value) {
        int x = left() + column, y = top() + row;
        if ((unsigned)(column - RIM) < OWN_COLUMNS && (unsigned)(row - RIM) < OWN_ROWS && x < level.width &&
            y < level.height)
            plane[y * level.width + x] = value;
    }
};

/* In shared memory. Past the level's edges it holds their mirror image. */
template <int SHIFT> using tile = float[tile_shape<SHIFT>::ROWS][tile_shape<SHIFT>::COLUMNS];

__device__ __forceinline__ float intensity_of(uint8_t grey) {
    return pyramid_intensity(grey);
}

__device__ __forceinline__ float intensity_of(float intensity) {
    return intensity;
}

/* A warp a row. A tile of the image is also written to `plane`. */
template <int WARPS, typename Pixel>
__device__ __forceinline__ void tile_load(const level_argument &level, const Pixel *pixels, float *plane,
                                          tile<0> &to) {
    using shape = tile_shape<0>;
    constexpr int ACROSS = (shape::COLUMNS + WARP - 1) / WARP, DOWN = (shape::ROWS + WARPS - 1) / WARPS;
    Pixel loaded[DOWN][ACROSS];
#pragma unroll
    for (int i = 0; i < DOWN * ACROSS; i++)
        loaded[i / ACROSS][i % ACROSS] =
            pixels[pyramid_mirror(shape::top() + i / ACROSS * WARPS + warp_index(), level.height) *
                       level.width +
                   pyramid_mirror(shape::left() + i % ACROSS * WARP + lane_index(), level.width)];
#pragma unroll
    for (int i = 0; i < DOWN * ACROSS; i++) {
        int column = i % ACROSS * WARP + lane_index(), row = i / ACROSS * WARPS + warp_index();
        float value = intensity_of(loaded[i / ACROSS][i % ACROSS]);
        if (column < shape::COLUMNS && row < shape::ROWS)
            to[row][column] = value;
        if (sizeof(Pixel) == 1)
            shape::write_if_own(level, plane, column, row, value);
    }
}

template <int SHIFT>
__device__ __forceinline__ void tile_reduce(const tile<SHIFT - 1> &finer, const level_argument &level,
                                            size_t side, tile<SHIFT> &to) {
    using shape = tile_shape<SHIFT>;
    for (unsigned i = threadIdx.x; i < shape::ROWS * shape::COLUMNS; i += blockDim.x) {
        int column = i % shape::COLUMNS, row = i / shape::COLUMNS;
        /* Only a pixel that no coarser one reads has its mirror image outside the tile. */
        int x = int_clamp(pyramid_mirror(shape::left() + column, level.width) - shape::left(), 0,
                          shape::COLUMNS - 1),
            y = int_clamp(pyramid_mirror(shape::top() + row, level.height) - shape::top(), 0,
                          shape::ROWS - 1);
        float sums[5];
        for (int k = 0; k < 5; k++)
            sums[k] = pyramid_binomial(finer[2 * y][2 * x + k], finer[2 * y + 1][2 * x + k],
                                       finer[2 * y + 2][2 * x + k], finer[2 * y + 3][2 * x + k],
                                       finer[2 * y + 4][2 * x + k]);
        float value = to[row][column] = pyramid_binomial(sums[0], sums[1], sums[2], sums[3], sums[4]);
        shape::write_if_own(level, level.intensity + side, column, row, value);
    }
}

/* Makes the two levels after the finer one, and with IS_FIRST that one too, from the image. */
template <int THREADS, bool IS_FIRST>
__global__ void __launch_bounds__(THREADS) levels(const pyramid_arguments arguments) {
    await_input();
    __shared__ tile<0> finer;
    __shared__ tile<1> middle;
    __shared__ tile<2> coarser;
    size_t side = blockIdx.z * arguments.side_pitch;
    float *plane = arguments.finer.intensity + side;
    if (IS_FIRST)
        tile_load<THREADS / WARP>(arguments.finer, arguments.pair + blockIdx.z * arguments.image_pitch, plane,
                                  finer);
    else
        tile_load<THREADS / WARP>(arguments.finer, plane, plane, finer);
    __syncthreads();
    tile_reduce<1>(finer, arguments.level, side, middle);
    __syncthreads();
    tile_reduce<2>(middle, arguments.coarser, side, coarser);
}

} // namespace

/* A thread a pixel. The grid's y is the row. */
static __global__ void gradients(pyramid_arguments arguments) {
    size_t side = blockIdx.z * arguments.side_pitch;
    const level_argument &level = arguments.level;
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    if (x < level.width)
        pyramid_gradients_at(level.intensity + side, level.width, level.height, x, blockIdx.y,
                             arguments.weights, level.dx + side, level.dy + side);
}

#define TILES(threads, is_first)                                                                             \
    {                                                                                                        \
        "tiles", (const void *)levels<threads, is_first>, threads, items_per_block(REDUCED_COLUMNS),         \
            threads, 30, true                                                                                \
    }

extern "C" const kernel_variant first_levels_variants[] = {TILES(256, true), TILES(64, true), {}};
extern "C" const kernel_variant next_levels_variants[] = {TILES(512, false), TILES(64, false), {}};
extern "C" const kernel_variant gradients_variants[] = {
    PLAIN_VARIANT("rows", gradients, 256, threads_per_item(1)), {}};
