/* The integral image, in two passes: along the rows, then down the columns. Row 0 stays zero from start-up.
 */
#include "surf.cuh"

/* A block a row; each thread makes four entries at a time. */
static __global__ void integral_rows(const surf_arguments arguments) {
    await_input();
    __shared__ uint32_t warp_totals[WARP];
    const surf_side &side = arguments.sides[blockIdx.z];
    const uint8_t *pixels = side.pixels + blockIdx.x * arguments.width;
    uint4 *row = reinterpret_cast<uint4 *>(side.sums + (blockIdx.x + 1) * arguments.stride);
    uint32_t before = 0;
    for (int first = 0; first < arguments.stride; first += 4 * blockDim.x) {
        int x = first + 4 * threadIdx.x;
        uint32_t own[4];
        for (int i = 0; i < 4; i++)
            own[i] = (x + i < arguments.width ? pixels[x + i] : 0) + (i ? own[i - 1] : 0);
        uint32_t total, start = before + block_running_sum(own[3], warp_totals, total) - own[3];
        if (x < arguments.stride)
            row[x / 4] = make_uint4(start, start + own[0], start + own[1], start + own[2]);
        before += total;
    }
}

/* A block takes 32 columns, and each of its warps a share of the rows. It also clears the detector's
 * counters. */
static __global__ void __launch_bounds__(1024) integral_columns(const surf_arguments arguments) {
    await_input();
    constexpr int BATCH = 16; /* loads in flight */
    __shared__ uint32_t totals[WARP][WARP];
    const surf_side &side = arguments.sides[blockIdx.z];
    uint32_t *counters = reinterpret_cast<uint32_t *>(side.lists.counts);
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < sizeof(keypoint_counts) / 4;
         i += gridDim.x * blockDim.x)
        counters[i] = 0;

    int stride = arguments.stride, share = divide_up(arguments.height, warp_count());
    int first = warp_index() * share, count = int_min(share, arguments.height - first);
    uint32_t *column = side.sums + (first + 1) * stride + blockIdx.x * WARP + lane_index();
    uint32_t values[BATCH], total = 0;
    /* Backwards, so that the first batch is still in registers afterwards. */
    for (int start = int_max(count - 1, 0) / BATCH * BATCH; start >= 0; start -= BATCH) {
        for (int i = 0; i < BATCH; i++)
            total += values[i] = start + i < count ? column[(start + i) * stride] : 0;
    }
    totals[warp_index()][lane_index()] = total;
    __syncthreads();
    uint32_t running = 0;
    for (int warp = 0; warp < warp_index(); warp++)
        running += totals[warp][lane_index()];
    for (int start = 0; start < count; start += BATCH) {
        for (int i = 0; i < BATCH && start > 0; i++)
            values[i] = start + i < count ? column[(start + i) * stride] : 0;
        for (int i = 0; i < BATCH; i++) {
            if (start + i < count)
                column[(start + i) * stride] = running += values[i];
        }
    }
}

extern "C" const kernel_variant integral_rows_variants[] = {
    AWAITING_VARIANT("block a row", integral_rows, 256, items_per_block(1)), {}};
extern "C" const kernel_variant integral_columns_variants[] = {
    AWAITING_VARIANT("strips", integral_columns, 1024, items_per_block(WARP)), {}};
