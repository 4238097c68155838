/* Tracking. Requests are read from, and results written to, host memory. */
#include "stages/align/arguments.h"
#include "stereo.cuh"

namespace {

constexpr int MOST_WARPS = 4;

/* A warp a point. */
__global__ void __launch_bounds__(MOST_WARPS *WARP) follow(const track_arguments arguments) {
    __shared__ int16_t grids[MOST_WARPS][GRID_SLOTS];
    int index = blockIdx.x * warp_count() + warp_index();
    if (index >= arguments.count)
        return;
    track_request request = static_cast<const track_request *>(arguments.items)[index];
    track_result result = track_follow(&arguments.images, &request, grids[warp_index()]);
    if (lane_index() == 0)
        arguments.results[index] = result;
}

/* A block a cell, after any that copy. */
__global__ void __launch_bounds__(STEREO_WARPS *WARP) corners(const track_arguments arguments) {
    __shared__ stereo_memory memory;
    __shared__ corner warp_bests[STEREO_WARPS];
    __shared__ int16_t grid[GRID_SLOTS];
    int index = blockIdx.x - arguments.copy_blocks;
    if (index < 0) {
        for (const copy_argument &copy : arguments.copies)
            blocks_copy(copy.to, copy.from, copy.units, arguments.copy_blocks);
        return;
    }
    corner_cell cell = static_cast<const corner_cell *>(arguments.items)[index];
    plane level = arguments.images.left[1];
    corner best = corner_none();
    for (int across = cell.right - cell.left, i = threadIdx.x; i < across * (cell.bottom - cell.top);
         i += blockDim.x) {
        int x = cell.left + i % across, y = cell.top + i / across;
        best = corner_consider(&arguments.images, best,
                               corner_strength(&level.pixels[y * level.width + x], level.width), x, y);
    }
    best = block_merge(best, warp_bests, [](corner a, corner b) { return corner_better(a, b); });
    int column =
        !corner_can_search(&arguments.images, best, cell)
            ? -1
            : block_stereo_column(corner_search(arguments.search, cell), best.x, best.y, cell.shift, memory);
    if (warp_index() > 0)
        return;
    track_result result = track_start(&arguments.images, best, column, cell.shift, grid);
    if (lane_index() == 0)
        arguments.results[index] = result;
}

} // namespace

extern "C" const kernel_variant follow_variants[] = {
    PLAIN_VARIANT("warp a point", follow, MOST_WARPS *WARP, threads_per_item(WARP)), {}};
extern "C" const kernel_variant corners_variants[] = {
    PLAIN_VARIANT("block a cell", corners, STEREO_WARPS *WARP, items_per_block(1)), {}};
