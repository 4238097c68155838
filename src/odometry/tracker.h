/* The odometry stage: follows corners from frame to frame, and makes poses and keyframes of them. One thread
 * calls it, with every frame in order. Its results depend on the config and those frames alone. */
#pragma once

#include "base/error.h"
#include "camera/rig.h"
#include "compute/compute.h"
#include "compute/motion.h"
#include "odometry/health/survey.h"
#include "odometry/image_grid.h"
#include "odometry/tracker_frame.h"

typedef struct tracker tracker;

/* `compute` must offer OUTPUT_TRACKING, and outlive the result. On failure returns NULL and fills `error`. */
tracker *tracker_open(compute *compute, const rig *rig, int max_points, bool self_calibrates, error *error);
void tracker_close(tracker *tracker); /* accepts NULL */

/* A frame takes both steps. The first fills all of the results but the tracks, and the second those. They are
 * valid until the next frame. NULL and false if the device fails. */
const motion_results *tracker_find_pose(tracker *tracker, const tracker_frame *frame, error *error);
bool tracker_finish_tracks(tracker *tracker, const tracker_frame *frame, error *error);

/* After a frame that became a keyframe, with its lane's results. Without this, no later frame is found again
 * by that keyframe's features. */
void tracker_keep_keyframe(tracker *tracker, const image pair[SIDES], const pair_results *results);

/* These are valid until the next frame too. The first is that finding of the last pose which shows that no
 * pose of this set-up can be right, or NULL. The second is the latest, and is empty unless stereo matches
 * have failed. */
const finding *tracker_setup_fault(const tracker *tracker);
const survey *tracker_survey(const tracker *tracker);
const image_grid *tracker_fixed_pattern(const tracker *tracker);

/* Fills in the rig's error after the last pose, if that is large enough to be a finding. */
bool tracker_realignment(const tracker *tracker, realignment *realignment);
