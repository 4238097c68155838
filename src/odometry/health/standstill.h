/* Where both images repeat exactly, tells a frozen pair from a simulator without noise that stands still. The
 * images cannot, so it goes by the motion just before, and by what the source has shown at rest. */
#pragma once

#include "odometry/health/pixel_check.h"

typedef enum rest_state { REST_UNKNOWN, REST_EXACT, REST_NOISY } rest_state;

typedef struct standstill {
    rest_state at_rest;
    int exact_count, noisy_count; /* frames in a row that were so at rest */
    double repeated_s;
} standstill;

/* What shows that the rig is moving. */
typedef enum motion_sign { MOTION_NONE, MOTION_BY_SPEED, MOTION_BY_IMU, MOTION_BY_DEPTH } motion_sign;

/* For each frame: whether it is unchanged because the rig stands still. */
bool standstill_judge(standstill *standstill, bool is_unchanged, motion_sign motion, double period_s);

/* For a frame that was located, at this shift of the points from the one before. */
void standstill_learn(standstill *standstill, const pixel_check *pixels, double shift_px);
