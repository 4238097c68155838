/* Looks for each left keypoint in the right image, then packs those found, in order, into host memory. */
#include "stages/stereo/arguments.h"
#include "stereo.cuh"

namespace {

/* A block a keypoint. */
__global__ void __launch_bounds__(STEREO_WARPS *WARP, 8) stereo_search(const stereo_arguments arguments) {
    await_input();
    __shared__ stereo_memory memory;
    uint32_t index = arguments.range.first + blockIdx.x;
    if (index >= arguments.counts->kept)
        return;
    keypoint point = arguments.points[index];
    int width = arguments.images.mask.width, y = round_to_int(point.y);
    int column = block_stereo_column(arguments.images, round_to_int(point.x), y, stereo_no_shift(), memory);
    if (warp_index() > 0)
        return;
    float position = STEREO_NO_MATCH;
    if (column >= 0) {
        const uint8_t *match = arguments.images.pixels[RIGHT] + y * width + column;
        stereo_alignment best = stereo_align(&memory.sides[LEFT].plain[0], match, width,
                                             lane_index() % (2 * STEREO_PLAY) - STEREO_PLAY);
        for (int distance = STEREO_PLAY; distance > 0; distance /= 2)
            best = stereo_alignment_better(best, warp_swap(best, distance));
        position = stereo_right_position(point.x, column, best);
    }
    if (lane_index() == 0)
        arguments.right_positions[index] = position;
}

/* A block for as many keypoints as it has threads. It first counts the matches before its own. */
__global__ void stereo_pack(const stereo_arguments arguments) {
    await_input();
    __shared__ uint32_t warp_totals[WARP];
    uint32_t count = arguments.counts->kept, first = blockIdx.x * blockDim.x, index = first + threadIdx.x,
             before = 0;
    if (first >= count && first > 0)
        return;
    for (uint32_t i = threadIdx.x; i < first; i += blockDim.x)
        before += arguments.right_positions[i] != STEREO_NO_MATCH;
    uint32_t earlier = 0, own_total = 0;
    block_running_sum(before, warp_totals, earlier);
    float position = index < count ? arguments.right_positions[index] : STEREO_NO_MATCH;
    bool found = position != STEREO_NO_MATCH;
    uint32_t place = earlier + block_running_sum(found, warp_totals, own_total) - 1;
    if (found) {
        keypoint point = arguments.points[index];
        arguments.left_index[place] = index;
        stereo_triangulate(&arguments.rig, point.x, point.y, position, &arguments.uvu[3 * place],
                           &arguments.xyz[3 * place]);
    }
    if (threadIdx.x == 0 && first + blockDim.x >= count)
        *arguments.published_count = earlier + own_total;
}

} // namespace

extern "C" const kernel_variant stereo_search_variants[] = {
    AWAITING_VARIANT("block a keypoint", stereo_search, STEREO_WARPS *WARP, items_per_block(1)), {}};
extern "C" const kernel_variant stereo_pack_variants[] = {
    AWAITING_VARIANT("scan", stereo_pack, 256, threads_per_item(1)), {}};
