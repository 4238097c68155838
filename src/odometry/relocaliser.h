/* Finds the pose again after tracking has failed, by matching the keyframe's features. */
#pragma once

#include "odometry/pose_tracker.h"
#include "odometry/tracker_frame.h"

typedef struct relocaliser relocaliser;

/* `*opened` stays NULL if the config has no features with depths, and the rest accept that. Close it even if
 * this fails. */
bool relocaliser_open(compute *compute, relocaliser **opened, error *error);
void relocaliser_close(relocaliser *relocaliser);

/* Few keyframes are ever looked for, so features that nobody has asked for are found only then. */
void relocaliser_set_keyframe(relocaliser *relocaliser, const image pair[SIDES], const pair_results *results);

/* Adds the features to the frame's results. False only if the device fails. */
bool relocaliser_try(relocaliser *relocaliser, const tracker_frame *frame, pose_tracker *pose_tracker,
                     const pose *reference_from_keyframe, const pose *guess, error *error);
