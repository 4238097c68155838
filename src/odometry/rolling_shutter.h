/* An RGB-D camera's colour sensor exposes its rows one after the other, so while it turns, each row is seen
 * at another angle than the middle one. That skew is the rate of turn times the time of the readout.
 *
 * A fit that leaves it out takes its change between two frames for a translation, at every change of
 * direction. That change is estimated with the motion. The skew itself makes a turn look larger or smaller by
 * the rows that points have crossed, whichever way it goes. For that, the readout is learnt from how the
 * change follows the rate. */
#pragma once

#include "odometry/fit.h"

/* Rates and skews are rotation vectors, for a second and for a focal length down. It starts zeroed. */
typedef struct rolling_shutter {
    bool has_reference_rate;
    double reference_rate[3];
    double skews_by_rates, squared_rates; /* sums over their changes, whose ratio is the readout */
} rolling_shutter;

/* Takes the skews out of the observations, starting from a fit to them, and sets their change since the
 * reference frame. Returns the motion of the middle row, from which to fit them again. */
pose rolling_shutter_correct(const rolling_shutter *shutter, observations *observations, const fit *fit,
                             double skew_change[3]);

/* For a located frame that becomes the reference, and has made this step in that time. */
void rolling_shutter_learn(rolling_shutter *shutter, const double skew_change[3],
                           const pose *current_from_last, double step_s);

/* For a lost one. */
void rolling_shutter_forget_rate(rolling_shutter *shutter);
