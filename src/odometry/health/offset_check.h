/* Looks for a yaw, or an offset of the disparities, that is far from what the rig's filter has. No pair shows
 * it by itself, and the filter only finds what is near its estimate. */
#pragma once

#include "odometry/health/refit.h"

typedef struct found_offset {
    float px; /* the mean that is left in the disparities */
    bool is_yaw;
    bool is_confirmed; /* by the search before */
} found_offset;

typedef struct offset_check {
    found_offset found; /* in a run's first motion, if it can be corrected. Whoever does so clears it */
    float yaw_px;       /* as the rig seemed to have, the last time that it was too much */
    int search_count, wrong_count, good_count;
    pose_candidate rigid; /* scratch space */
} offset_check;

/* For a frame whose points have moved by several pixels. `has_cause` asks for a search. Otherwise a sound rig
 * costs only the first few. */
void offset_check_add(offset_check *check, const pose_tracker *tracker, bool has_cause, refit *refit);

bool offset_check_fails(const offset_check *check);

/* If it has, a later failure is no fault of the set-up. */
bool offset_check_has_proved_good(const offset_check *check);
