/* What every input of an RGB-D camera shares: the depth's units, and the checks of its size and scale. */
#pragma once

#include "camera/rig.h"
#include "config/config.h"
#include "image/decode.h"

/* `usual_scale` is the input's own for 16-bit depth, or 0. */
depth_units depth_input_units(const source_settings *settings, double usual_scale, const rig *rig);

/* Fails with ERROR_INPUT unless the depth image, which is called `name`, has the size of its partner. */
bool depth_input_check_size(const char *name, const image sizes[SIDES], error *error);

/* It starts zeroed. One thread at a time. */
typedef struct depth_scale_check {
    bool has_passed;
} depth_scale_check;

/* For each frame in order; the first with enough depth decides. Fails with ERROR_CONFIG if no camera measures
 * such depths, and warns if few do. */
bool depth_scale_check_add(depth_scale_check *check, const source_settings *settings, const rig *rig,
                           const depth_summary *depth, error *error);
