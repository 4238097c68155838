/* What is known of a stereo pair's faults. stereo_health.c judges a tracked frame, and stereo_start.c a lost
 * one. */
#pragma once

#include <string.h>

#include "odometry/health/crop_check.h"
#include "odometry/health/findings.h"
#include "odometry/health/setup_check.h"

enum { SURVEY_PERIOD = 10 }; /* frames */

#define STEP_CURE                                                                                            \
    "trigger both cameras together, and check that neither drops frames or has wrong time stamps"

/* Of cameras that have been out of step for some frames. */
typedef struct probation {
    int frames;           /* that must still be sound; 0 without one */
    bool has_restarted;   /* tracking, so the depths may be from a pair with that fault */
    pose first_step;      /* after that */
    float first_step_px;  /* 0 until then */
    rig_filter sound_rig; /* as it was when the probation began */
} probation;

typedef struct stereo_health {
    pose_tracker right;
    crop_check crops;
    pose_tracker *left;
    rig_filter *rig_filter;

    double usual_share; /* of the followed points that have a match */
    finding fault;      /* while its code is set, the two images are not used together */
    setup_verdict verdict;
    survey survey;
    rig_error last_turn; /* that was suspected */
    int faulty_side;     /* the one that is left out under the fault, or SIDES for both */
    int faulty_frames, failed_surveys, certain_surveys, frames_to_wait;
    int sound_frames;     /* whose matches fitted, since the depths were last in doubt; it stops counting */
    int surveys_to_clear; /* before a fault that was certain is forgotten */
    probation probation;
    bool self_calibrates, were_corners_good, was_left_late;
} stereo_health;

static inline bool fault_is(const stereo_health *health, const char *code) {
    return health->fault.code && strcmp(health->fault.code, code) == 0;
}

/* Where the rig moves slowly, a camera that is out of step may seem to have turned, but not twice alike. */
static inline bool turn_is_credible(stereo_health *health, const rig_error *turn) {
    bool is_steady = rig_errors_distance_px(turn, &health->last_turn) < 1;
    health->last_turn = *turn;
    return is_steady || (!fault_is(health, FINDING_OUT_OF_STEP) && health->probation.frames == 0);
}
