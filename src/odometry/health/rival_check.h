/* Looks for a second rigid motion where a part of the view does not move with the rest. If that part is about
 * as large, and not in front, nothing tells which of the two is the scene. */
#pragma once

#include "odometry/health/step_check.h"

/* For the tracker's best candidate. `apart_px` is how far the two motions put the rival's points apart, or 0
 * while there is no rival; it is kept while the reference frame stays. False only if the device fails. */
bool rival_check_measure(pose_tracker *tracker, const step_verdict *step, float *apart_px, error *error);
