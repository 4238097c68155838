#include "source/depth_input.h"

#include "base/log.h"

#define MILLIMETRES_PER_M 1000

/* No pose can be right if nearly all is nearer than the first, or has less disparity than the second. */
#define NEAREST_M 0.04
#define LEAST_DISPARITY_PX 0.4

/* A median outside these is more often a wrong unit than such a scene. */
#define USUAL_NEAR_M 0.2
#define USUAL_FAR_M 5.5

#define SCALE_CURE                                                                                           \
    "set source.depth_scale to the units in a metre: 1000 for millimetres, 5000 for TUM's files, 1 for "     \
    "metres, or for a RealSense 1 / its option Depth Units"

depth_units depth_input_units(const source_settings *settings, double usual_scale, const rig *rig) {
    double scale = settings->depth_scale, integers = usual_scale > 0 ? usual_scale : MILLIMETRES_PER_M;
    return (depth_units){scale > 0 ? scale : integers, scale > 0 ? scale : 1, rig->fx * rig->baseline_m};
}

bool depth_input_check_size(const char *name, const image sizes[SIDES], error *error) {
    const image *colour = &sizes[LEFT], *depth = &sizes[RIGHT];
    return (depth->width == colour->width && depth->height == colour->height) ||
           error_set(error, ERROR_INPUT,
                     "%s is %dx%d and its partner %dx%d, so the depth is not registered to the colour "
                     "image; " REGISTRATION_CURE ". Turn off any decimation of the depth",
                     name, depth->width, depth->height, colour->width, colour->height);
}

bool depth_scale_check_add(depth_scale_check *check, const source_settings *settings, const rig *rig,
                           const depth_summary *depth, error *error) {
    if (check->has_passed || depth->units_per_m == 0)
        return true;
    bool is_too_far = depth->near_m * LEAST_DISPARITY_PX > rig->fx * rig->baseline_m;
    if (is_too_far || depth->far_m < NEAREST_M)
        return error_set(
            error, ERROR_CONFIG,
            "the depth has an unlikely scale: at %g to a metre, the scene is %.4g m away; " SCALE_CURE "%s",
            depth->units_per_m, depth->median_m,
            is_too_far ? ". If it is really so far, raise camera.baseline" : "");
    check->has_passed = true;
    if (settings->depth_scale == 0 && (depth->median_m < USUAL_NEAR_M || depth->median_m > USUAL_FAR_M))
        log_warning("the depth may have another scale: at %g to a metre, the scene is %.3g m away, which is "
                    "unusual for an RGB-D camera. To correct or confirm that, " SCALE_CURE,
                    depth->units_per_m, depth->median_m);
    return true;
}
