/* Many cameras expose their rows one after the other, so while one moves, each row is seen from another pose
 * than the middle one. That skew is the camera's velocity times the time of the readout.
 *
 * A fit that leaves it out takes its change between two frames for a translation, at every change of
 * direction, and the skew itself for an error of the lens. What the velocities miss of that change, such as
 * vibration, is estimated with the motion. The readout is learnt from how the residuals follow the
 * velocities. That freedom would cost a global shutter accuracy, so nothing is corrected until the residuals
 * show a skew. */
#pragma once

#include "odometry/fit.h"
#include "odometry/velocities.h"

/* It starts zeroed, but for the first two. */
typedef struct rolling_shutter {
    const velocity_history *history;
    bool is_expected;    /* to roll, so it is corrected from the start */
    bool has_shown;      /* a skew, at some time */
    double recent_share; /* of the squared residuals that a skew explains */
    int frames_to_skip;  /* before the next look for one */
    double turn_squared; /* of the recent skew_changes */

    /* For a focal length down the image. It is negative for a camera that is upside down. */
    double readout_s;
    bool is_readout_clear;
    double weight, weighted_s; /* sums over the frames' measurements of it */
} rolling_shutter;

/* What has been taken out of a frame's observations. */
typedef struct skew_change {
    double turn[3];            /* beyond the velocities': a rotation vector for a focal length down */
    double share;              /* of the squared residuals that a skew explained */
    matrix6 motion_covariance; /* what its doubt adds to the fit's, once a skew has shown */
} skew_change;

/* What is left of a skew passes for an error of the lenses. This is rig_evidence's `more_lens_noise`. */
double skew_change_lens_noise(const skew_change *change, const rig *rig);

bool rolling_shutter_corrects(const rolling_shutter *shutter);

/* Takes the skews out of the observations, starting from a fit to them. Returns the motion of the middle row,
 * from which to fit them again. */
pose rolling_shutter_correct(const rolling_shutter *shutter, observations *observations, const fit *fit,
                             skew_change *change);

/* Learns from a frame's fit. True if that was not corrected, and now is to be. */
bool rolling_shutter_review(rolling_shutter *shutter, const observations *observations, const fit *fit,
                            const skew_change *change);

/* What it has learnt had another cause. */
void rolling_shutter_forget(rolling_shutter *shutter);
