/* Chooses the strongest candidates, as select.h says. */
#include "device/opencl/block.cl"
#include "stages/keypoints/select.h"

#define SELECT_ARRAY(type, member) ARRAY(type, lane, OWN_SIDE(arguments.sides, .member))

/* Each block adds up the bins' counts, and moves its share of the finalists to their bin's place. */
__kernel void select_finalists(KERNEL_ARGUMENTS(select_arguments)) {
    SHARED uint starts[RESPONSE_BINS + 1];
    SHARED scan_memory memory;
    GLOBAL keypoint_counts *counts = SELECT_ARRAY(keypoint_counts, counts);
    int share = RESPONSE_BINS / thread_count(), first_bin = thread_index() * share;
    uint own = 0, total;
    for (int bin = first_bin; bin < first_bin + share; bin++)
        starts[bin + 1] = own += counts->bins[bin];
    uint before = block_sum_before(own, &memory, &total), start = before;
    uint capacity = (uint)arguments.capacity, kept = min(total, capacity);
    for (int bin = first_bin; bin < first_bin + share; bin++) {
        uint end = starts[bin + 1] += before;
        if (block_index() == 0 && start < kept && end >= kept)
            counts->finalists = end;
        start = end;
    }
    if (thread_index() == 0)
        starts[0] = 0;
    if (get_global_id(0) == 0)
        *SELECT_ARRAY(uint, published_count) = counts->kept = kept;
    block_wait();

    for (uint i = (uint)get_global_id(0); i < total; i += (uint)get_global_size(0)) {
        keypoint point = SELECT_ARRAY(keypoint, candidates)[i];
        bin_range bin = {starts[response_bin(point.response)], starts[response_bin(point.response) + 1]};
        uint place = bin.first + SELECT_ARRAY(uint, place_in_bin)[i];
        if (bin.first < capacity) {
            SELECT_ARRAY(keypoint, finalists)[place] = point;
            SELECT_ARRAY(bin_range, rivals)[place] = bin;
        }
    }
}

/* A finalist's place is the number of those that come before it. */
__kernel void rank_finalists(KERNEL_ARGUMENTS(select_arguments)) {
    GLOBAL const keypoint *finalists = SELECT_ARRAY(keypoint, finalists);
    uint count = SELECT_ARRAY(keypoint_counts, counts)->finalists, run = (uint)arguments.run;
    uint capacity = (uint)arguments.capacity;
    for (uint index = (uint)get_global_id(0); index < count; index += (uint)get_global_size(0)) {
        keypoint point = finalists[index];
        uint start = index / run * run;
        bin_range rivals = bin_within_run(SELECT_ARRAY(bin_range, rivals)[index], start, run);
        uint rank = rivals.first - start;
        for (uint other = rivals.first; other < rivals.end && rank < capacity; other++)
            rank += finalist_precedes(finalists[other], point, other < index);
        if (rank < capacity)
            ARRAY(keypoint, lane, OWN_SIDE(arguments.to, ))[start + rank] = point;
    }
}

__kernel void merge_runs(KERNEL_ARGUMENTS(select_arguments)) {
    int count = (int)SELECT_ARRAY(keypoint_counts, counts)->finalists;
    for (int index = (int)get_global_id(0); index < count; index += (int)get_global_size(0))
        finalist_merge(ARRAY(keypoint, lane, OWN_SIDE(arguments.from, )),
                       ARRAY(keypoint, lane, OWN_SIDE(arguments.to, )), count, arguments.run,
                       arguments.capacity, index);
}
