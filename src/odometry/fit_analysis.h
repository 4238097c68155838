/* What a finished fit says beyond its motion: how far it can be trusted, and what is wrong with the rig. */
#pragma once

#include "odometry/fit.h"
#include "odometry/rig_error.h"

typedef struct fit_analysis {
    /* Of a twist applied on the left of the fit's motion. It holds the residuals' noise and the errors that
     * neighbouring points share, for the rig as it was assumed. */
    matrix6 covariance;
    rig_jacobian by_rig;
    rig_evidence evidence;
} fit_analysis;

fit_analysis fit_analyse(const fit *fit, const observations *observations, const rig_error *assumed);

/* The motion for steady terms that differ from the assumed ones. */
uncertain_pose fit_analysis_motion(const fit_analysis *analysis, const fit *fit,
                                   const double rig_change[STEADY_TERMS]);

/* What a change of the rig's terms would take off the fit's weighted squares, as far as `known` leaves
 * room for one. That may be NULL. */
double fit_rig_gain(const fit *fit, const observations *observations, const rig_filter *known);
