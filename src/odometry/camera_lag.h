/* Two cameras without a common trigger take their images a little apart in time. While the rig moves, the
 * right one then seems turned and shifted by that lag times the velocity: 3 ms makes a hand-held rig drift by
 * 4%.
 *
 * The lag is learnt from how the right camera's apparent turn changes with the velocity, from frame to frame.
 * Errors of the calibration stay as they are, so they drop out of that. It is 0 until the evidence is clear.
 */
#pragma once

#include "odometry/fit.h"
#include "odometry/velocities.h"

/* In pixels. Roll is left out: forward motion passes for it, by more or less as the points come and go. */
typedef struct apparent_turn {
    double pitch, yaw;
} apparent_turn;

/* Fading sums over changes from frame to frame: of the turn that a second of lag gives, and of the turn seen.
 */
typedef struct lag_sums {
    double expected_squares, products, seen_squares, largest_product;
} lag_sums;

/* It starts zeroed. */
typedef struct camera_lag {
    double lag_s; /* in force: how long after the left image the right one is taken */

    lag_sums lasting, recent;

    /* A frame's velocity is known well only after the next step, so the sums are a frame behind. */
    int frames; /* in a row, up to 2 */
    apparent_turn last_turn, turn_before;
    twist velocity_before;
    double reference_yaw; /* the turn seen there, less what was taken out of its disparities */
} camera_lag;

/* A frame that was located with both images. */
typedef struct lag_frame {
    const rig *rig;
    velocities velocities;
    double disparity_px; /* the mean */
} lag_frame;

/* Sets what the lag adds to the rig's error at a velocity. */
void camera_lag_apply(const camera_lag *lag, const twist *velocity, const rig *rig, rig_error *error);

/* `assumed` is the error under which it was fitted. */
void camera_lag_note(camera_lag *lag, const lag_frame *frame, const fit *fit, const rig_evidence *evidence,
                     const rig_error *assumed);

/* For any other frame. */
void camera_lag_skip(camera_lag *lag);

/* The variance of the disparities' offset that the lag gives reason to fear, in force or not. */
double camera_lag_doubt(const camera_lag *lag, const lag_frame *frame);

/* What it adds to a motion that the right camera alone has found, for which the velocity is only predicted.
 */
matrix6 camera_lag_right_covariance(const camera_lag *lag, const twist *velocity);

/* Whether the lag in force is far from what the frames show. */
bool camera_lag_is_outdated(const camera_lag *lag);

/* Whether one is in force, or the frames suggest one. The right camera then seems to turn with each change of
 * velocity. */
bool camera_lag_is_likely(const camera_lag *lag);

/* For a frame that becomes the reference, after its evidence has gone into the filter. Puts the lag that the
 * frames show in force, in place of what the filter has taken up of it. */
void camera_lag_adopt(camera_lag *lag, const lag_frame *frame, rig_filter *filter);

/* Adds the finding, if there is a lag. */
void camera_lag_report(const camera_lag *lag, pose_estimate *pose);
