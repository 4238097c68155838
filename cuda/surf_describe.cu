/* Orients and describes the keypoints, a block of 64 threads each, and writes them straight to host memory.
 */
#include "surf.cuh"

namespace {

constexpr int THREADS = 64; /* four for each block of the descriptor */
constexpr int BATCH = 7;    /* cells whose loads are in flight */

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

/* surf_cell for `count` cells, from the one at `at` on: its x, y and index. It has a lane for each of the
 * four columns of the integral that a cell reads. */
template <bool IS_INSIDE>
__device__ __forceinline__ void sample_cells(const integral_image &integral, const surf_patch &patch, int3 at,
                                             int3 by, int count, bool writes, keypoint_memory &memory) {
    bool is_right = threadIdx.x & 2, is_second = threadIdx.x & 1;
    uint32_t unit = 1U << patch.bits;
    /* The lane's share of its corners is `base + sign * fraction`; left corners count against right ones. */
    uint32_t sign = is_second == is_right ? 1 : -1, base = is_second ? 0 : -sign * unit;
    const uint32_t *upper = integral.sums + is_second, *lower = upper + integral.stride;
    auto locate = [&](int coordinate, int pixels) {
        return IS_INSIDE ? integral_place{coordinate >> patch.bits, coordinate & (unit - 1)}
                         : integral_locate(coordinate, patch.bits, pixels);
    };
    at.x += is_right ? patch.side : 0;
    for (; count > 0; count -= BATCH, at.z += BATCH * by.z) {
        uint32_t shares[BATCH];
#pragma unroll
        for (int k = 0; k < BATCH; k++, at.x += by.x, at.y += by.y) {
            integral_place x = locate(at.x, integral.width);
            uint32_t edges[2];
            for (int i = 0; i < 2; i++) {
                integral_place y = locate(at.y + i * patch.side, integral.height);
                uint32_t entry = y.whole * integral.stride + x.whole;
                edges[i] = __ldg(upper + entry) * (unit - y.fraction) + __ldg(lower + entry) * y.fraction;
            }
            shares[k] = (edges[1] - edges[0]) * (base + sign * x.fraction);
        }
#pragma unroll
        for (int k = 0; k < BATCH; k++)
            shares[k] = warp_sum(shares[k], 4);
#pragma unroll
        for (int k = 0; k < BATCH && writes; k++)
            memory.cells[at.z + k * by.z] = SURF_CELL_VALUE(shares[k]);
    }
}

/* The cache lines that a load touches limit this kernel, so a warp takes its cells along whichever side of
 * the patch is nearer to level. The block takes the first 16 cells of each line, and then the last 5 of three
 * lines at a time. */
template <bool IS_INSIDE>
__device__ __forceinline__ void sample_lines(const integral_image &integral, const surf_patch &patch,
                                             keypoint_memory &memory) {
    constexpr int GROUPS = THREADS / 4, REST = SURF_PATCH - GROUPS, LINES = GROUPS / REST;
    static_assert(SURF_PATCH == LINES * BATCH, "each part is whole batches");
    bool is_steep = abs(patch.aside) > abs(patch.along);
    /* What a step along a line, and a step to the next line, add to a cell's x, y and index. */
    int3 by_column = {patch.along, patch.aside, 1}, by_row = {-patch.aside, patch.along, SURF_PATCH};
    int3 by_step = is_steep ? by_row : by_column, by_line = is_steep ? by_column : by_row;
#pragma unroll 1
    for (int lines = 1; lines <= LINES; lines += LINES - 1) {
        int group = threadIdx.x / 4, own = lines == 1 ? group : min(group, LINES * REST - 1);
        int step = lines == 1 ? own : GROUPS + own % REST, line = lines == 1 ? 0 : own / REST;
        sample_cells<IS_INSIDE>(
            integral, patch,
            {patch.x + step * by_step.x + line * by_line.x, patch.y + step * by_step.y + line * by_line.y,
             step * by_step.z + line * by_line.z},
            {lines * by_line.x, lines * by_line.y, lines * by_line.z}, lines == 1 ? SURF_PATCH : BATCH,
            threadIdx.x % 4 == 0 && own == group, memory);
    }
}

__device__ void sample_patch(const integral_image &integral, const surf_patch &patch,
                             keypoint_memory &memory) {
    constexpr int HALF = SURF_PATCH / 2;
    int x = SURF_CELL_X(patch, HALF, HALF), y = SURF_CELL_Y(patch, HALF, HALF),
        reach = HALF * (abs(patch.along) + abs(patch.aside));
    if (min(x, y) >= reach && (x + reach + patch.side) >> patch.bits < integral.width &&
        (y + reach + patch.side) >> patch.bits < integral.height)
        sample_lines<true>(integral, patch, memory);
    else
        sample_lines<false>(integral, patch, memory);
}

template <bool EXTENDED>
__device__ void describe_patch(const surf_tables *tables, const published_keypoints &published, uint32_t rank,
                               keypoint_memory &memory) {
    constexpr int KINDS = EXTENDED ? 8 : 4, EACH = KINDS / 4;
    int block = threadIdx.x / 4, quarter = threadIdx.x % 4;
    int32_t sums[KINDS] = {}, elements[EACH] = {};
    int top = block / 4 * SURF_BLOCK, left = block % 4 * SURF_BLOCK;
    auto add = [&](int row, int column, bool counts) {
        int32_t weight = __ldg(&tables->gradient_weight[row][column]);
        surf_add_gradient(&memory.cells[row * SURF_PATCH + column], counts ? weight : 0, EXTENDED, sums);
    };
    /* A thread takes one of the block's first four rows, and a part of its last. */
#pragma unroll
    for (int i = 0; i < SURF_BLOCK; i++)
        add(top + quarter, left + i, true);
    add(top + 4, left + quarter, true);
    add(top + 4, left + 4, quarter == 0);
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
    await_input();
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
    {"two warps a keypoint", (const void *)describe, THREADS, looping(items_per_block(1)), THREADS, 30, true},
    {}};
