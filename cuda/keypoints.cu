/* Chooses the strongest candidates, as keypoints/select.h says. Each block of the first kernel adds up the
 * bins' counts, and moves its share of the finalists to their bin's place. */
#include "stages/keypoints/select.h"
#include "warp.cuh"

static __global__ void __launch_bounds__(512) select_finalists(const select_arguments arguments) {
    await_input();
    __shared__ uint32_t starts[RESPONSE_BINS + 1], warp_totals[WARP];
    const keypoint_lists &side = arguments.sides[blockIdx.z];
    uint32_t total = side.counts->candidates, capacity = arguments.capacity;

    int share = RESPONSE_BINS / blockDim.x, first_bin = threadIdx.x * share;
    uint32_t own = 0;
    for (int bin = first_bin; bin < first_bin + share; bin += 4) {
        uint4 counts = *reinterpret_cast<const uint4 *>(&side.counts->bins[bin]);
        starts[bin + 1] = own += counts.x;
        starts[bin + 2] = own += counts.y;
        starts[bin + 3] = own += counts.z;
        starts[bin + 4] = own += counts.w;
    }
    uint32_t counted, before = block_running_sum(own, warp_totals, counted) - own;
    uint32_t kept = min(total, capacity), start = before;
    for (int bin = first_bin; bin < first_bin + share; bin++) {
        uint32_t end = starts[bin + 1] += before;
        if (blockIdx.x == 0 && start < kept && end >= kept)
            side.counts->finalists = end;
        start = end;
    }
    if (threadIdx.x == 0) {
        starts[0] = 0;
        if (blockIdx.x == 0)
            *side.published_count = side.counts->kept = kept;
    }
    __syncthreads();

    for (uint32_t i = blockIdx.x * blockDim.x + threadIdx.x; i < total; i += gridDim.x * blockDim.x) {
        keypoint point = side.candidates[i];
        uint32_t place = side.place_in_bin[i];
        int bin = response_bin(point.response);
        if (starts[bin] < capacity) {
            side.finalists[starts[bin] + place] = point;
            side.rivals[starts[bin] + place] = {starts[bin], starts[bin + 1]};
        }
    }
}

/* A warp a finalist: its place is the number of those that come before it. */
static __global__ void rank_finalists(const select_arguments arguments) {
    await_input();
    const keypoint_lists &side = arguments.sides[blockIdx.z];
    uint32_t capacity = arguments.capacity, count = side.counts->finalists;
    for (uint32_t index = blockIdx.x * warp_count() + warp_index(); index < count;
         index += gridDim.x * warp_count()) {
        keypoint point = side.finalists[index];
        uint32_t start = index < arguments.run ? 0 : index / arguments.run * arguments.run;
        bin_range rivals = bin_within_run(side.rivals[index], start, arguments.run);
        uint32_t rank = rivals.first - start, rival_count = rivals.end - rivals.first;
        /* Where very many responses are equal, most finalists are soon known to be out. */
        for (uint32_t done = 0; done < rival_count && rank < capacity; done += WARP) {
            bool precedes = false;
            if (done + lane_index() < rival_count) {
                uint32_t other = rivals.first + done + lane_index();
                precedes = finalist_precedes(side.finalists[other], point, other < index);
            }
            rank += __popc(__ballot_sync(ALL_LANES, precedes));
        }
        if (lane_index() == 0 && rank < capacity)
            arguments.to[blockIdx.z][start + rank] = point;
    }
}

static __global__ void merge_runs(const select_arguments arguments) {
    await_input();
    int side = blockIdx.z, count = arguments.sides[side].counts->finalists;
    for (int index = blockIdx.x * blockDim.x + threadIdx.x; index < count; index += gridDim.x * blockDim.x)
        finalist_merge(arguments.from[side], arguments.to[side], count, arguments.run, arguments.capacity,
                       index);
}

extern "C" const kernel_variant select_variants[] = {
    AWAITING_VARIANT("histogram", select_finalists, 512, looping(threads_per_item(1))), {}};
extern "C" const kernel_variant rank_variants[] = {
    AWAITING_VARIANT("warp a finalist", rank_finalists, 256, looping(threads_per_item(WARP))), {}};
extern "C" const kernel_variant merge_variants[] = {
    AWAITING_VARIANT("binary search", merge_runs, 256, looping(threads_per_item(8))), {}};
