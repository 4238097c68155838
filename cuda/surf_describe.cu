/* Orients and describes the keypoints, a block of 64 threads each, and writes them straight to host memory.
 */
#include "surf.cuh"

namespace {

constexpr int THREADS = 64; /* four for each block of the descriptor */

struct keypoint_memory {
    int32_t window_x[SURF_WINDOW_SLOTS], window_y[SURF_WINDOW_SLOTS];
    int32_t cells[SURF_CELLS];
    long long squares[THREADS / WARP];
};

/* Each wavelet adds itself at its first window and takes itself away after its last; a running sum then gives
 * every window. Both warps work out the same angle, which saves a barrier. */
__device__ float orient(const integral_image &integral, const surf_tables *tables, const keypoint &point,
                        keypoint_memory &memory) {
    for (int i = threadIdx.x; i < SURF_WINDOW_SLOTS; i += THREADS)
        memory.window_x[i] = memory.window_y[i] = 0;
    surf_wavelets wavelets = surf_wavelets_make(&point);
    surf_vector haars[SURF_WAVELET_SLOTS / THREADS];
    for (int k = 0; k < SURF_WAVELET_SLOTS / THREADS; k++) {
        int i = k * THREADS + threadIdx.x;
        int start = surf_wavelet_start(&wavelets, &integral, tables->wavelet_i[i], tables->wavelet_j[i]);
        haars[k] =
            surf_haar(integral.sums + int_max(start, 0), integral.stride, start < 0 ? 0 : wavelets.half);
    }
    __syncthreads();
    for (int k = 0; k < SURF_WAVELET_SLOTS / THREADS; k++) {
        float weight = tables->wavelet_weight[k * THREADS + threadIdx.x];
        int32_t x = surf_weigh(haars[k].x, weight, &wavelets), y = surf_weigh(haars[k].y, weight, &wavelets);
        int direction = surf_direction(haars[k].x, haars[k].y);
        int first = surf_first_window(direction), after = surf_last_window(direction) + 1;
        if (x || y) {
            atomicAdd(&memory.window_x[first], x);
            atomicAdd(&memory.window_y[first], y);
            atomicSub(&memory.window_x[after], x);
            atomicSub(&memory.window_y[after], y);
        }
    }
    __syncthreads();

    /* Three slots a lane: windows are then 24 lanes apart from their repeats. */
    constexpr int EACH = 3, LAP = SURF_WINDOWS / EACH, BIAS = SURF_WINDOW_BIAS / EACH;
    uint32_t x[EACH], y[EACH];
    for (int k = 0; k < EACH; k++) {
        int slot = lane_index() * EACH + k;
        x[k] = (slot < SURF_WINDOW_SLOTS ? memory.window_x[slot] : 0) + (k ? x[k - 1] : 0);
        y[k] = (slot < SURF_WINDOW_SLOTS ? memory.window_y[slot] : 0) + (k ? y[k - 1] : 0);
    }
    uint32_t x_before = warp_running_sum(x[EACH - 1]) - x[EACH - 1];
    uint32_t y_before = warp_running_sum(y[EACH - 1]) - y[EACH - 1];
    /* Lane 31 holds only zeros, and serves the windows that have no repeat. */
    int repeat = lane_index() < 2 * BIAS ? lane_index() + LAP
                 : lane_index() >= LAP   ? lane_index() - LAP
                                         : WARP - 1;
    bool is_window = lane_index() >= BIAS && lane_index() < BIAS + LAP;
    float strongest = -1.0F;
    int32_t best_x = 0, best_y = 0;
    for (int k = 0; k < EACH; k++) {
        int32_t sum_x = x[k] + x_before + __shfl_sync(ALL_LANES, x[k] + x_before, repeat);
        int32_t sum_y = y[k] + y_before + __shfl_sync(ALL_LANES, y[k] + y_before, repeat);
        float strength = surf_window_strength(sum_x, sum_y);
        if (is_window && strength > strongest) {
            strongest = strength;
            best_x = sum_x;
            best_y = sum_y;
        }
    }
    int winner = __ffs(__ballot_sync(ALL_LANES, strongest == warp_max(strongest))) - 1;
    return surf_window_angle(__shfl_sync(ALL_LANES, best_x, winner), __shfl_sync(ALL_LANES, best_y, winner));
}

/* surf_cell, with a lane for each of the four columns of the integral that a cell reads. The cache lines that
 * a load touches are what limits this kernel, so a warp also takes its cells along whichever side of the
 * patch is nearer to level. */
__device__ void sample_patch(const integral_image &integral, const surf_patch &patch,
                             keypoint_memory &memory) {
    bool is_right = threadIdx.x & 2, is_second = threadIdx.x & 1;
    bool is_steep = abs(patch.aside) > abs(patch.along);
    /* What a step along a line, and a step to the next line, add to a cell's x, y and index. */
    int3 by_column = {patch.along, patch.aside, 1}, by_row = {-patch.aside, patch.along, SURF_PATCH};
    int3 by_step = is_steep ? by_row : by_column, by_line = is_steep ? by_column : by_row;
    uint32_t unit = 1U << patch.bits;
    /* The lane's share of its corners is `base + sign * fraction`; left corners count against right ones. */
    uint32_t sign = is_second == is_right ? 1 : -1, base = is_second ? 0 : -sign * unit;
    const uint32_t *upper = integral.sums + is_second, *lower = upper + integral.stride;
#pragma unroll 7
    for (int first = 0; first < SURF_CELLS; first += THREADS / 4) {
        uint32_t index = int_min(first + threadIdx.x / 4, SURF_CELLS - 1);
        int line = index / SURF_PATCH, step = index % SURF_PATCH;
        integral_place x =
            integral_locate(patch.x + (is_right ? patch.side : 0) + step * by_step.x + line * by_line.x,
                            patch.bits, integral.width);
        uint32_t edges[2];
        for (int i = 0; i < 2; i++) {
            integral_place y = integral_locate(patch.y + step * by_step.y + line * by_line.y + i * patch.side,
                                               patch.bits, integral.height);
            uint32_t at = y.whole * integral.stride + x.whole;
            edges[i] = upper[at] * (unit - y.fraction) + lower[at] * y.fraction;
        }
        uint32_t sum = warp_sum((edges[1] - edges[0]) * (base + sign * x.fraction), 4);
        if (threadIdx.x % 4 == 0 && first + threadIdx.x / 4 < SURF_CELLS)
            memory.cells[step * by_step.z + line * by_line.z] = SURF_CELL_VALUE(sum);
    }
}

template <bool EXTENDED>
__device__ void describe_patch(const surf_tables *tables, const published_keypoints &published, uint32_t rank,
                               keypoint_memory &memory) {
    constexpr int KINDS = EXTENDED ? 8 : 4, EACH = KINDS / 4;
    int block = threadIdx.x / 4, quarter = threadIdx.x % 4;
    int32_t sums[KINDS] = {}, elements[EACH] = {};
    for (int i = quarter; i < SURF_BLOCK * SURF_BLOCK; i += 4) {
        int row = block / 4 * SURF_BLOCK + i / SURF_BLOCK, column = block % 4 * SURF_BLOCK + i % SURF_BLOCK;
        surf_add_gradient(&memory.cells[row * SURF_PATCH + column], tables->gradient_weight[row][column],
                          EXTENDED, sums);
    }
    for (int kind = 0; kind < KINDS; kind++) {
        int32_t sum = warp_sum(sums[kind], 4);
        if (kind / EACH == quarter)
            elements[kind % EACH] = surf_element(sum);
    }
    long long squares = 0;
    for (int k = 0; k < EACH; k++)
        squares += surf_element_square(elements[k]);
    squares = warp_sum(squares);
    if (lane_index() == 0)
        memory.squares[warp_index()] = squares;
    __syncthreads();
    float normaliser = surf_normaliser(memory.squares[0] + memory.squares[1]);
    for (int k = 0; k < EACH; k++) {
        int index = (rank * THREADS + threadIdx.x) * EACH + k;
        float value = (float)elements[k] * normaliser;
        if (published.descriptors)
            published.descriptors[index] = value;
        else
            published.descriptors_i8[index] = surf_quantise(value);
    }
}

__device__ void publish_point(const published_keypoints &published, uint32_t rank, const keypoint &point) {
    reinterpret_cast<float2 *>(published.xy)[rank] = make_float2(point.x, point.y);
    published.size[rank] = point.size;
    published.response[rank] = point.response;
    published.octave[rank] = point.octave;
    published.laplacian[rank] = point.laplacian;
}

__global__ void __launch_bounds__(THREADS, 16) describe(const surf_arguments arguments) {
    __shared__ keypoint_memory memory;
    const surf_side &side = arguments.sides[blockIdx.z];
    const surf_plan &plan = arguments.plan;
    integral_image integral = integral_view(arguments, side.sums);
    uint32_t count = min(side.lists.counts->kept, (uint32_t)arguments.range.end);
    /* The small fields go out in runs, because each write to the host is a packet. */
    for (uint32_t rank = arguments.range.first + blockIdx.x * THREADS + threadIdx.x; rank < count;
         rank += gridDim.x * THREADS)
        publish_point(side.published, rank, side.lists.points[rank]);
    for (uint32_t rank = arguments.range.first + blockIdx.x; rank < count; rank += gridDim.x) {
        keypoint point = side.lists.points[rank];
        float angle = plan.upright ? SURF_UPRIGHT_DEGREES : orient(integral, arguments.tables, point, memory);
        if (threadIdx.x == 0)
            side.published.angle[rank] = angle;
        if (plan.resampled) {
            surf_window window =
                surf_window_make(side.pixels, integral.width, integral.height, &point, angle);
            for (int i = threadIdx.x; i < SURF_CELLS; i += THREADS)
                memory.cells[i] = surf_window_cell(&window, i / SURF_PATCH, i % SURF_PATCH);
        } else {
            sample_patch(integral, surf_patch_make(&point, angle, plan.upright), memory);
        }
        __syncthreads();
        if (plan.length == SURF_MAX_LENGTH)
            describe_patch<true>(arguments.tables, side.published, rank, memory);
        else
            describe_patch<false>(arguments.tables, side.published, rank, memory);
    }
}

} // namespace

extern "C" const kernel_variant describe_variants[] = {
    {"two warps a keypoint", (const void *)describe, THREADS, looping(items_per_block(1)), THREADS, 30}, {}};
