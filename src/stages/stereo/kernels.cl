/* Looks for each left keypoint in the right image, then packs those found, in order. */
#include "stages/stereo/arguments.h"
#include "stages/stereo/search.cl"

__kernel void stereo_search(KERNEL_ARGUMENTS(stereo_arguments)) {
    SHARED stereo_memory memory;
    SHARED stereo_alignment alignments[2 * STEREO_PLAY];
    int index = arguments.range.first + block_index();
    if (index >= (int)ARRAY(keypoint_counts, lane, arguments.counts)->kept)
        return;
    keypoint point = ARRAY(keypoint, lane, arguments.points)[index];
    int y = round_to_int(point.y),
        column = block_stereo_column(lane, fixed, arguments.images, round_to_int(point.x), y,
                                     stereo_no_shift(), &memory);
    if (column >= 0 && thread_index() < 2 * STEREO_PLAY)
        alignments[thread_index()] = stereo_align(memory.patches[0],
                                                  ARRAY(uchar, lane, arguments.images.pixels[1]) +
                                                      y * arguments.images.mask.width + column,
                                                  arguments.images.mask.width, thread_index() - STEREO_PLAY);
    block_wait();
    if (thread_index() > 0)
        return;
    float position = STEREO_NO_MATCH;
    if (column >= 0) {
        stereo_alignment best = alignments[0];
        for (int i = 1; i < 2 * STEREO_PLAY; i++)
            best = stereo_alignment_better(best, alignments[i]);
        position = stereo_right_position(point.x, column, best);
    }
    ARRAY(float, lane, arguments.right_positions)[index] = position;
}

/* A block for as many keypoints as it has threads. It first counts the matches before its own. */
__kernel void stereo_pack(KERNEL_ARGUMENTS(stereo_arguments)) {
    SHARED scan_memory memory;
    GLOBAL const float *positions = ARRAY(float, lane, arguments.right_positions);
    int count = (int)ARRAY(keypoint_counts, lane, arguments.counts)->kept;
    int first = block_index() * thread_count(), index = first + thread_index();
    if (first >= count && first > 0)
        return;
    uint before = 0, earlier, own_total;
    for (int i = thread_index(); i < first; i += thread_count())
        before += positions[i] != STEREO_NO_MATCH;
    block_sum_before(before, &memory, &earlier);
    float position = index < count ? positions[index] : STEREO_NO_MATCH;
    uint place = earlier + block_sum_before(position != STEREO_NO_MATCH, &memory, &own_total);
    if (position != STEREO_NO_MATCH) {
        keypoint point = ARRAY(keypoint, lane, arguments.points)[index];
        stereo_rig rig = arguments.rig;
        ARRAY(uint, lane, arguments.left_index)[place] = (uint)index;
        stereo_triangulate(&rig, point.x, point.y, position, ARRAY(float, lane, arguments.uvu) + 3 * place,
                           ARRAY(float, lane, arguments.xyz) + 3 * place);
    }
    if (thread_index() == 0 && first + thread_count() >= count)
        *ARRAY(uint, lane, arguments.published_count) = earlier + own_total;
}
