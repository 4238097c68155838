/* Chooses the strongest candidates, as surf_select.h says. */

/* Each block adds up the bins' counts, and moves its share of the finalists to their bin's place. */
__kernel void select_finalists(KERNEL_ARGUMENTS) {
    SHARED uint starts[RESPONSE_BINS + 1];
    SHARED scan_memory memory;
    __constant side_layout *side = &layout->sides[side_index()];
    GLOBAL surf_counts *counts = ARRAY(surf_counts, lane, side->counts);
    int share = RESPONSE_BINS / thread_count(), first_bin = thread_index() * share;
    uint own = 0, total;
    for (int bin = first_bin; bin < first_bin + share; bin++)
        starts[bin + 1] = own += counts->bins[bin];
    uint before = block_sum_before(own, &memory, &total), start = before;
    uint capacity = (uint)layout->capacity, kept = min(total, capacity);
    for (int bin = first_bin; bin < first_bin + share; bin++) {
        uint end = starts[bin + 1] += before;
        if (block_index() == 0 && start < kept && end >= kept)
            counts->finalists = end;
        start = end;
    }
    if (thread_index() == 0)
        starts[0] = 0;
    if (get_global_id(0) == 0)
        ARRAY(result_counts, lane, layout->result_counts)->keypoints[side_index()] = counts->kept = kept;
    block_wait();

    for (uint i = (uint)get_global_id(0); i < total; i += (uint)get_global_size(0)) {
        surf_point point = ARRAY(surf_point, lane, side->candidates)[i];
        bin_range bin = {starts[response_bin(point.response)], starts[response_bin(point.response) + 1]};
        uint place = bin.first + ARRAY(uint, lane, side->place_in_bin)[i];
        if (bin.first < capacity) {
            ARRAY(surf_point, lane, side->finalists)[place] = point;
            ARRAY(bin_range, lane, side->rivals)[place] = bin;
        }
    }
}

/* The candidates have served by now, so the runs pass between their buffer and the finalists'. */
MATHS_FUNCTION GLOBAL surf_point *runs_after(GLOBAL uchar *lane, __constant side_layout *side, int pass,
                                             bool is_last) {
    return ARRAY(surf_point, lane, is_last ? side->points : pass % 2 ? side->finalists : side->candidates);
}

/* A finalist's place is the number of those that come before it. */
__kernel void rank_finalists(KERNEL_ARGUMENTS) {
    __constant side_layout *side = &layout->sides[side_index()];
    GLOBAL const surf_point *finalists = ARRAY(surf_point, lane, side->finalists);
    uint count = ARRAY(surf_counts, lane, side->counts)->finalists, run = (uint)launch.run;
    uint capacity = (uint)layout->capacity;
    for (uint index = (uint)get_global_id(0); index < count; index += (uint)get_global_size(0)) {
        surf_point point = finalists[index];
        uint start = index / run * run;
        bin_range rivals = bin_within_run(ARRAY(bin_range, lane, side->rivals)[index], start, run);
        uint rank = rivals.first - start;
        for (uint other = rivals.first; other < rivals.end && rank < capacity; other++)
            rank += finalist_precedes(finalists[other], point, other < index);
        if (rank < capacity)
            runs_after(lane, side, 0, launch.is_last)[start + rank] = point;
    }
}

__kernel void merge_runs(KERNEL_ARGUMENTS) {
    __constant side_layout *side = &layout->sides[side_index()];
    int count = (int)ARRAY(surf_counts, lane, side->counts)->finalists;
    for (int index = (int)get_global_id(0); index < count; index += (int)get_global_size(0))
        finalist_merge(runs_after(lane, side, launch.pass - 1, false),
                       runs_after(lane, side, launch.pass, launch.is_last), count, launch.run,
                       layout->capacity, index);
}
