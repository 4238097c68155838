/* Looks for each left keypoint in the right image, then packs those found, in order, into host memory. */
#include "stereo.cuh"
#include "surf.cuh"

namespace {

constexpr int MOST_WARPS = 4;

__device__ float stereo_match(const stereo_arguments &arguments, const surf_point &point,
                              stereo_patch *patches) {
    int width = arguments.mask.width, reach = arguments.rig.max_disparity;
    int x = round_to_int(point.x), y = round_to_int(point.y);
    const uint8_t *left = arguments.pixels[LEFT] + y * width, *right = arguments.pixels[RIGHT] + y * width;
    stereo_range range = stereo_range_make(x, reach, STEREO_BEYOND, width);
    warp_patch_make(left + x, width, patches[0]);
    stereo_peaks peaks = warp_search(patches[0], right, width, range);
    if (!stereo_is_distinct(peaks, range) || !mask_allows_pixel(&arguments.mask, peaks.column, y))
        return STEREO_NO_MATCH;
    const uint8_t *match = right + peaks.column;
    warp_patch_make(match, width, patches[1]);
    range = stereo_range_make(peaks.column, STEREO_BEYOND, reach, width);
    if (!stereo_leads_back(warp_search(patches[1], left, width, range), x))
        return STEREO_NO_MATCH;
    stereo_alignment own = stereo_align(&patches[0], match, width, lane_index() % 2 ? 1 : -1);
    return stereo_right_position(point.x, peaks.column, own, warp_swap(own, 1));
}

/* A warp a keypoint. */
__global__ void __launch_bounds__(MOST_WARPS *WARP) stereo_search(const stereo_arguments arguments) {
    __shared__ stereo_patch patches[MOST_WARPS][2];
    uint32_t index = blockIdx.x * warp_count() + warp_index();
    if (index >= arguments.counts->kept)
        return;
    float position = stereo_match(arguments, arguments.points[index], patches[warp_index()]);
    if (lane_index() == 0)
        arguments.right_positions[index] = position;
}

/* A block for as many keypoints as it has threads. It first counts the matches before its own. */
__global__ void stereo_pack(const stereo_arguments arguments) {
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
        const stereo_set &published = arguments.published;
        surf_point point = arguments.points[index];
        published.left_index[place] = index;
        stereo_triangulate(&arguments.rig, point.x, point.y, position, &published.uvu[3 * place],
                           &published.xyz[3 * place]);
    }
    if (threadIdx.x == 0 && first + blockDim.x >= count)
        *arguments.published_count = earlier + own_total;
}

} // namespace

const kernel_variant stereo_search_variants[] = {
    {"warp a keypoint", (const void *)stereo_search, 30, WARP, MOST_WARPS *WARP}, {}};
const kernel_variant stereo_pack_variants[] = {{"scan", (const void *)stereo_pack, 30, WARP, 256}, {}};
