/* Looks for a yaw, or an offset of the disparities, that is beyond what the rig's filter can reach. No pair
 * shows it by itself, and the filter only finds what is near its estimate. */
#pragma once

#include "odometry/health/refit.h"

typedef struct offset_check {
    float yaw_px; /* as the rig seemed to have, the last time that it was too much */
    int search_count, wrong_count, good_count;
} offset_check;

/* For a frame whose points have moved by several pixels. `has_cause` asks for a search. Otherwise a sound rig
 * costs nothing. */
void offset_check_add(offset_check *check, const pose_tracker *tracker, bool has_cause, refit *refit);

bool offset_check_fails(const offset_check *check);

/* If it has, a later failure is no fault of the set-up. */
bool offset_check_has_proved_good(const offset_check *check);
