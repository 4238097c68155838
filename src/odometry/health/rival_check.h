/* Looks for a second rigid motion where a part of the view does not move with the rest. If that part is about
 * as large, and not in front, nothing tells which of the two is the scene. */
#pragma once

#include "odometry/health/step_check.h"

/* Zeroed for each reference frame. */
typedef struct rival_check {
    float apart_px; /* how far the two motions from that frame put the rival's points apart */
    float step_px;  /* the last step's part of that; 0 while there is no rival, or it moves with the rest */
    int unseen_frames;
} rival_check;

/* For the tracker's best candidate. False only if the device fails. */
bool rival_check_measure(rival_check *check, pose_tracker *tracker, const step_verdict *step, error *error);
