/* Looks for a second rigid motion where a part of the view does not move with the rest. If that part is about
 * as large, and not in front, nothing tells which of the two is the scene. */
#pragma once

#include "odometry/health/step_check.h"

/* Zeroed for each segment. */
typedef struct rival_check {
    float apart_px; /* how far the two motions from the reference frame put the rival's points apart */
    float rate_px;  /* a step's part of that */
    float step_px;  /* how wrong the last step may be; 0 while there is no rival, or it moves with the rest */
    int frames_left; /* for which it is taken to go on without being seen */
} rival_check;

void rival_check_note_reference(rival_check *check);

/* For the tracker's best candidate. False only if the device fails. */
bool rival_check_measure(rival_check *check, pose_tracker *tracker, const step_verdict *step, error *error);
