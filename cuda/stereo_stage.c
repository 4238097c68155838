/* The launches of the stereo search. */
#include "engine.h"

void cuda_stereo_record(recorder *recorder, const cuda_lane *lane) {
    const plan *plan = &recorder->engine->plan;
    const surf_side *left = &lane->surf.sides[LEFT], *right = &lane->surf.sides[RIGHT];
    stereo_arguments arguments = {
        .rig = plan->rig,
        .pixels = {left->pixels, right->pixels},
        .mask = {right->mask_sums, plan->width, plan->height, plan->integral_stride},
        .counts = left->counts,
        .points = left->points,
        .right_positions = lane->right_positions,
        .published = lane->results.stereo,
        .published_count = &lane->counts->stereo,
    };
    int searching = divide_up(plan->surf.capacity, recorder_threads(recorder, KERNEL_STEREO_SEARCH) / WARP);
    int packing = divide_up(plan->surf.capacity, recorder_threads(recorder, KERNEL_STEREO_PACK));
    record_kernel(recorder, KERNEL_STEREO_SEARCH, grid_of(searching, 1, 1), &arguments);
    record_kernel(recorder, KERNEL_STEREO_PACK, grid_of(packing, 1, 1), &arguments);
}
