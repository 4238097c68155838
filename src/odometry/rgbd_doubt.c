#include "odometry/rgbd_doubt.h"

#include "base/maths.h"

/* Blur, what is left of the rolling shutter, and the depth's other time all grow with the motion, and all
 * raise the fit's noise. The step is wrong by this share of the points' flow, for each unit of variance. */
#define FLOW_SHARE 0.02

/* Depth that is not registered gives points their neighbours' depths. Where its view is wider or narrower,
 * that scales the translation by about as much. These are shares of it: along it, and in any direction. */
#define UNREGISTERED_SCALE_SHARE 0.2
#define UNREGISTERED_SHARE 0.1

/* No RGB-D camera measures much further. */
#define FARTHEST_M 20.0

void rgbd_doubt_step(path *path, const fit *fit, double inverse_depth, bool is_unregistered) {
    twist step = pose_log(&path->step.mean);
    double depth_m = 1 / fmax(inverse_depth, 1 / FARTHEST_M);
    double parallax_rad = sqrt(maths_dot(step.at, step.at)) / depth_m,
           flow_rad = parallax_rad + sqrt(maths_dot(step.at + 3, step.at + 3));
    double variance = maths_square(FLOW_SHARE * fit_excess_variance(fit) * flow_rad);
    if (is_unregistered) {
        variance += maths_square(UNREGISTERED_SHARE * parallax_rad);
        path_doubt_scale(path, UNREGISTERED_SCALE_SHARE);
    }
    matrix6 covariance = matrix6_diagonal(variance * depth_m * depth_m, variance);
    path_doubt_step(path, &covariance);
}
