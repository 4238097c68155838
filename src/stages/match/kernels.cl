/* Each descriptor's two nearest among the other side's: a block a descriptor. */
#include "device/opencl/block.cl"
#include "stages/match/maths.h"

__kernel void find_nearest(KERNEL_ARGUMENTS(nearest_arguments)) {
    SHARED nearest parts[WIDE_BLOCK];
    int side = side_index(), index = arguments.range.first + block_index();
    if (index >= OWN_SIDE(arguments.counts, ))
        return;
    GLOBAL const short *query =
        ARRAY(short, lane, OWN_SIDE(arguments.descriptors, )) + index * arguments.length;
    nearest found = nearest_search(
        query, ARRAY(short, lane, side ? arguments.descriptors[0] : arguments.descriptors[1]),
        side ? arguments.counts[0] : arguments.counts[1], arguments.length, thread_index(), thread_count());
    BLOCK_MERGE(found, parts, nearest_merge);
    if (thread_index() == 0)
        ARRAY(nearest, lane, OWN_SIDE(arguments.found, ))[index] = found;
}

__kernel void find_nearest_bits(KERNEL_ARGUMENTS(nearest_arguments)) {
    SHARED nearest parts[WIDE_BLOCK];
    int side = side_index(), index = arguments.range.first + block_index();
    if (index >= OWN_SIDE(arguments.counts, ))
        return;
    nearest found = hamming_search(
        ARRAY(uint, lane, OWN_SIDE(arguments.descriptors, )) + index, OWN_SIDE(arguments.counts, ),
        ARRAY(uint, lane, side ? arguments.descriptors[0] : arguments.descriptors[1]),
        side ? arguments.counts[0] : arguments.counts[1], thread_index(), thread_count());
    BLOCK_MERGE(found, parts, nearest_merge);
    if (thread_index() == 0)
        ARRAY(nearest, lane, OWN_SIDE(arguments.found, ))[index] = found;
}
