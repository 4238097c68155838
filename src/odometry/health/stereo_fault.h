/* What stereo_health.c, which judges a tracked frame, shares with stereo_start.c, which judges a lost one. */
#pragma once

#include <string.h>

#include "odometry/health/findings.h"
#include "odometry/health/stereo_health.h"

enum { SURVEY_PERIOD = 10 }; /* frames */

static inline bool fault_is(const stereo_health *health, const char *code) {
    return health->fault.code && strcmp(health->fault.code, code) == 0;
}

/* Where the rig moves slowly, a camera that is out of step may seem to have turned, but not twice alike. */
static inline bool turn_is_credible(stereo_health *health, const rig_error *turn) {
    bool is_steady = rig_errors_distance_px(turn, &health->last_turn) < 1;
    health->last_turn = *turn;
    return is_steady || (!fault_is(health, FINDING_OUT_OF_STEP) && health->probation.frames == 0);
}
