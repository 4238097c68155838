/* Binary features, as two stages: one finds keypoints, and one orients, describes and publishes those
 * selected. */
#pragma once

#include "stages/stage.h"

extern const stage binary_detect_stage, binary_describe_stage;

static inline bool binary_is_enabled(const config *config) {
    return config_features(config) == FEATURES_BINARY;
}
