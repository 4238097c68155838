/* SURF, as two stages: one finds keypoints, and one orients, describes and publishes those selected. */
#pragma once

#include "stages/keypoints/stage.h"
#include "stages/surf/arguments.h"

extern const stage surf_detect_stage, surf_describe_stage;

/* The detector's. */
typedef struct surf_buffers {
    keypoint_buffers keypoints;
    surf_arguments arguments;
    worker_rows scratch;
    float *weakest; /* on a CPU: of each side's responses in the last pair, or 0 if there was room for more */
} surf_buffers;

surf_plan surf_plan_make(const plan *plan);

static inline bool surf_is_enabled(const config *config) {
    return config_features(config) == FEATURES_SURF;
}
