/* Looks for a yaw, or an offset of the disparities, that is far from what the rig's filter has. No pair shows
 * it by itself, and the filter only finds what is near its estimate. */
#pragma once

#include "odometry/health/refit.h"

typedef struct found_offset {
    float px;      /* the mean that is left in the disparities */
    float bent_px; /* for a yaw, the same as the bending of the disparities has it */
    bool is_yaw;
    bool is_confirmed; /* by the search before */
} found_offset;

typedef struct offset_check {
    /* In a segment's first motion, if it is within the filter's range. Once confirmed, it stays until whoever
     * corrects it clears it. */
    found_offset found;
    bool has_ever_found;
    float yaw_px; /* as the rig seemed to have, the last time that it was too much */
    int frame_count, search_count, wrong_count, good_count;
    pose_candidate rigid; /* scratch space */
} offset_check;

/* Whenever the rig's filter starts again. */
void offset_check_start(offset_check *check);

/* For a frame whose points have moved by several pixels. `has_cause` asks for a search. Otherwise a sound rig
 * costs only the first few. */
void offset_check_add(offset_check *check, const pose_tracker *tracker, bool has_cause, refit *refit);

/* The share by which what has been found makes a translation wrong, at this mean disparity. */
double offset_check_scale_error(const offset_check *check, double disparity_px);

bool offset_check_fails(const offset_check *check);

/* If it has, a later failure is no fault of the set-up. */
bool offset_check_has_proved_good(const offset_check *check);
