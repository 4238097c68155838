/* The launches that build and download both pyramids. */
#include "engine.h"

static void record_level(recorder *recorder, kernel_id id, const pyramid_arguments *arguments) {
    int across = divide_up(arguments->level.width, recorder_threads(recorder, id));
    record_kernel(recorder, id, grid_of(across, arguments->level.height, SIDES), arguments);
}

void cuda_pyramid_record(recorder *recorder, const cuda_lane *lane, unsigned outputs) {
    const plan *plan = &recorder->engine->plan;
    pyramid_arguments arguments = {
        .pair = lane->pair,
        .image_pitch = plan_image_pitch(plan),
        .side_pitch = lane->pyramid_bytes / SIDES / sizeof(float),
        .weights = plan->gradient,
    };
    for (int index = 0; index < plan_levels_for(plan, outputs); index++) {
        arguments.finer = arguments.level;
        arguments.level = lane->levels[LEFT][index];
        record_level(recorder, index ? KERNEL_REDUCE : KERNEL_CONVERT, &arguments);
        if (arguments.level.dx && outputs & OUTPUT_PYRAMID)
            record_level(recorder, KERNEL_GRADIENTS, &arguments);
    }
    if (outputs & OUTPUT_PYRAMID)
        record_download(recorder, lane->results.levels[LEFT][0].intensity, lane->levels[LEFT][0].intensity,
                        lane->pyramid_bytes);
}
