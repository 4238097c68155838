/* Tells a camera that has turned from an image that is cropped. Both shift the image, but a turn shifts its
 * edges further, so taking one for the other bends the depths. A shift is a turn until it is clearly not. */
#pragma once

#include "odometry/health/refit.h"
#include "odometry/health/rig_fit.h"

typedef struct crop_check {
    rig_error fitted; /* the error under which the current frame was fitted; the caller sets it */
    rig_error judged; /* the error when it last changed much */
    int frames_since; /* reference frames */
    refit refit;
} crop_check;

/* `error` with all its shift of the rows put down to the pitch or to a crop, if they clearly show that it is
 * the other one. */
rig_error crop_check_rows(const rig_samples *samples, const rig_error *error);

/* For a new reference frame, after the filter's update and before that frame takes its depths. Does the same
 * to the rows and the columns of the error in force, now and then. A sound rig costs nothing. */
void crop_check_review(crop_check *check, const pose_tracker *tracker, rig_filter *filter);

/* The filter has just taken a knock for a turn, and the tracker has followed it. True if that was clearly a
 * crop, and the error in force has been changed again. */
bool crop_check_knock(const pose_tracker *tracker, const rig_error *before, rig_filter *filter);
