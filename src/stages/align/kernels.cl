/* Tracking: a block a point or a cell. */
#include "stages/align/arguments.h"
#include "stages/stereo/search.cl"

MATHS_FUNCTION plane plane_view(GLOBAL uchar *buffer, plane_argument argument) {
    plane view = {ARRAY(float, buffer, argument.pixels), argument.width, argument.height};
    return view;
}

#define VIEW_LEVEL(i)                                                                                        \
    do {                                                                                                     \
        if ((i) < level_count) {                                                                             \
            images->reference[i] = plane_view(common, given->reference[i]);                                  \
            images->left[i] = plane_view(lane, given->left[i]);                                              \
            images->right[i] = plane_view(lane, given->right[i]);                                            \
        }                                                                                                    \
    } while (0)

/* No loops: where Mesa's compiler unrolls one that copies structs into an array, it drops the first copy. */
MATHS_FUNCTION void track_images_view(GLOBAL uchar *lane, GLOBAL const uchar *fixed, GLOBAL uchar *common,
                                      const track_images_argument *given, int level_count,
                                      track_images *images) {
    VIEW_LEVEL(0);
    VIEW_LEVEL(1);
    VIEW_LEVEL(2);
    VIEW_LEVEL(3);
    VIEW_LEVEL(4);
    VIEW_LEVEL(5);
    VIEW_LEVEL(6);
    VIEW_LEVEL(7);
    images->masks[0] = MASK_VIEW(given->masks[0]);
    images->masks[1] = MASK_VIEW(given->masks[1]);
}

__kernel void follow(KERNEL_ARGUMENTS(track_arguments)) {
    SHARED team_memory memory;
    track_request request = ARRAY(track_request, lane, arguments.items)[block_index()];
    track_images images;
    track_images_view(lane, fixed, common, &arguments.images, request.top_level + 1, &images);
    track_result result = track_follow(&images, &request, memory.grid);
    if (thread_index() == 0)
        ARRAY(track_result, lane, arguments.results)[block_index()] = result;
}

/* What find_corners leaves in a result's room for start_tracks, whose blocks are teams. */
typedef struct found_corner {
    corner best;
    int column; /* in the right image, or -1 */
} found_corner;

#define OWN_FOUND_CORNER                                                                                     \
    (*(GLOBAL found_corner *)&ARRAY(track_result, lane, arguments.results)[block_index()])

__kernel void find_corners(KERNEL_ARGUMENTS(track_arguments)) {
    SHARED stereo_memory memory;
    SHARED corner parts[SEARCH_BLOCK];
    corner_cell cell = ARRAY(corner_cell, lane, arguments.items)[block_index()];
    track_images images;
    track_images_view(lane, fixed, common, &arguments.images, 2, &images);
    plane level = images.left[1];
    corner best = corner_none();
    for (int across = cell.right - cell.left, i = thread_index(); i < across * (cell.bottom - cell.top);
         i += thread_count()) {
        int x = cell.left + i % across, y = cell.top + i / across;
        best = corner_consider(&images, best,
                               corner_strength(&level.pixels[y * level.width + x], level.width), x, y);
    }
    BLOCK_MERGE(best, parts, corner_better);
    found_corner found = {best, !corner_can_search(&images, best, cell)
                                    ? -1
                                    : block_stereo_column(lane, fixed, corner_search(arguments.search, cell),
                                                          best.x, best.y, cell.shift, &memory)};
    if (thread_index() == 0)
        OWN_FOUND_CORNER = found;
}

__kernel void start_tracks(KERNEL_ARGUMENTS(track_arguments)) {
    SHARED team_memory memory;
    found_corner found = OWN_FOUND_CORNER;
    barrier(CLK_GLOBAL_MEM_FENCE);
    track_images images;
    track_images_view(lane, fixed, common, &arguments.images, 1, &images);
    corner_cell cell = ARRAY(corner_cell, lane, arguments.items)[block_index()];
    track_result result = track_start(&images, found.best, found.column, cell.shift, memory.grid);
    if (thread_index() == 0)
        ARRAY(track_result, lane, arguments.results)[block_index()] = result;
}
