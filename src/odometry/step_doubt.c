#include "odometry/step_doubt.h"

#include "base/maths.h"
#include "odometry/extent.h"

/* An RGB-D camera's blur, what is left of the rolling shutter, and the depth's other time all grow with the
 * motion, and all raise the fit's noise. The step is wrong by this share of the points' flow, for each unit
 * of variance. */
#define FLOW_SHARE 0.02

/* Points in a small part of the image let the fit absorb such errors, and mistake a turn for a translation.
 * Under this share of the view, that adds the second share of the flow, in inverse proportion to it. */
#define WIDE_VIEW_SHARE 0.5
#define NARROW_FLOW_SHARE 0.08

/* Depth that is not registered gives points their neighbours' depths. Where its view is wider or narrower,
 * that scales the translation by about as much. These are shares of it: along it, and in any direction. */
#define UNREGISTERED_SCALE_SHARE 0.2
#define UNREGISTERED_SHARE 0.1

/* No RGB-D camera measures much further, and the translation of a stereo rig rests on nearer points. */
#define FARTHEST_M 20.0

typedef struct step_flow {
    double depth_m, parallax_rad, whole_rad;
} step_flow;

static step_flow step_flow_of(const path *path, double inverse_depth) {
    twist step = pose_log(&path->step.mean);
    double depth_m = 1 / fmax(inverse_depth, 1 / FARTHEST_M),
           parallax_rad = sqrt(maths_dot(step.at, step.at)) / depth_m;
    return (step_flow){depth_m, parallax_rad, parallax_rad + sqrt(maths_dot(step.at + 3, step.at + 3))};
}

static void step_doubt_flow(path *path, const step_flow *flow, double variance_rad2) {
    matrix6 covariance = matrix6_diagonal(variance_rad2 * flow->depth_m * flow->depth_m, variance_rad2);
    path_doubt_step(path, &covariance);
}

void step_doubt_rgbd(path *path, const fit *fit, double inverse_depth, bool is_unregistered) {
    step_flow flow = step_flow_of(path, inverse_depth);
    double variance = maths_square(FLOW_SHARE * fit_excess_variance(fit) * flow.whole_rad);
    if (is_unregistered) {
        variance += maths_square(UNREGISTERED_SHARE * flow.parallax_rad);
        path_doubt_scale(path, UNREGISTERED_SCALE_SHARE);
    }
    step_doubt_flow(path, &flow, variance);
}

void step_doubt_narrow_view(path *path, const fit *fit, const observations *observations,
                            double inverse_depth) {
    double narrowness = WIDE_VIEW_SHARE / fmax(extent_of_inliers(fit, observations).view_share, 0.01) - 1;
    step_flow flow = step_flow_of(path, inverse_depth);
    if (narrowness > 0)
        step_doubt_flow(path, &flow, maths_square(NARROW_FLOW_SHARE * narrowness * flow.whole_rad));
}
