/* What a finished fit says beyond its motion: a last correction, how far it can be trusted, and what is wrong
 * with the rig. */
#pragma once

#include "odometry/fit.h"
#include "odometry/rig_error.h"

typedef struct fit_analysis {
    twist step; /* applied on the left of the fit's motion */
    /* Of the motion after that step. It holds the residuals' noise and the errors that
     * neighbouring points share, for the rig as it was assumed. */
    matrix6 covariance;
    rig_jacobian by_rig;
} fit_analysis;

/* One more step, with weights that allow for the disparities' biases. */
fit_analysis fit_analyse(const fit *fit, const observations *observations);

/* The motion after that step, for steady terms that differ from the assumed ones. */
uncertain_pose fit_analysis_motion(const fit_analysis *analysis, const fit *fit,
                                   const double rig_change[STEADY_TERMS]);

/* Unless `is_yaw_free`, the rig's yaw is taken to have changed by the fit's knock alone. Its vibration
 * cancels from frame to frame, and with the change free, a turn hardly tells the slope from the radial term.
 */
rig_evidence fit_rig_evidence(const fit *fit, const observations *observations, const rig_error *assumed,
                              bool is_yaw_free);

/* What a change of the rig's terms would take off the fit's weighted squares, as far as `known` leaves
 * room for one. That may be NULL. */
double fit_rig_gain(const fit *fit, const observations *observations, const rig_filter *known);
