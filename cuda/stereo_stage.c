/* The launches of the stereo search. */
#include "engine.h"

stereo_images cuda_stereo_images(const cuda_engine *engine, const cuda_lane *lane) {
    const plan *plan = &engine->plan;
    return (stereo_images){
        .pixels = {lane->pair, lane->pair + plan_image_pitch(plan)},
        .mask = plan_integral(plan, engine->mask_sums[RIGHT]),
        .max_disparity = plan->rig.max_disparity,
    };
}

void cuda_stereo_record(recorder *recorder, const cuda_lane *lane) {
    const plan *plan = &recorder->engine->plan;
    const surf_side *left = &lane->surf.sides[LEFT];
    stereo_arguments arguments = {
        .rig = plan->rig,
        .images = cuda_stereo_images(recorder->engine, lane),
        .counts = left->counts,
        .points = left->points,
        .right_positions = lane->right_positions,
        .published = lane->results.stereo,
        .published_count = &lane->counts->stereo,
    };
    int packing = divide_up(plan->surf.capacity, recorder_threads(recorder, KERNEL_STEREO_PACK));
    for (int first = 0, slice = recorder->engine->slices.keypoints; first < plan->surf.capacity;
         first += slice) {
        arguments.first = (uint32_t)first;
        record_kernel(recorder, KERNEL_STEREO_SEARCH,
                      grid_of(int_min(slice, plan->surf.capacity - first), 1, 1), &arguments);
    }
    record_kernel(recorder, KERNEL_STEREO_PACK, grid_of(packing, 1, 1), &arguments);
}
