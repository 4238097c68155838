#include "odometry/health/refit.h"

#include "odometry/fit_analysis.h"
#include "odometry/matrix.h"

/* `k` is the distortion at one focal length from the principal point. */
static stereo_ray ray_correct(stereo_ray ray, float k, const refit_error *error, float fx) {
    float right_x = ray.x - ray.disparity / fx, factor = 1 - k * (ray.x * ray.x + ray.y * ray.y);
    float right_factor = 1 - k * (right_x * right_x + ray.y * ray.y);
    return (stereo_ray){ray.x * factor, ray.y * factor,
                        fx * (ray.x * factor - right_x * right_factor) +
                            error->yaw_px * (right_x * right_x - MEAN_X_SQUARED) - error->offset_px -
                            error->slope_px * right_x};
}

static void observations_correct(observations *all, const refit_error *error) {
    const rig *rig = all->rig;
    float fx = (float)rig->fx, fy = (float)rig->fy;
    float k = (float)(4 * error->distortion * fx * fx /
                      ((double)rig->width * rig->width + (double)rig->height * rig->height));
    for (int i = 0; i < all->count; i++) {
        stereo_ray from = ray_correct((stereo_ray){all->ray_x[i], all->ray_y[i], all->disparity[i]}, k, error,
                                      fx),
                   to = ray_correct((stereo_ray){all->x[i] / fx, all->y[i] / fy, all->seen_disparity[i]}, k,
                                    error, fx);
        all->ray_x[i] = from.x;
        all->ray_y[i] = from.y;
        all->disparity[i] = from.disparity;
        all->x[i] = fx * to.x;
        all->y[i] = fy * to.y;
        all->seen_disparity[i] = to.disparity;
    }
}

bool refit_run(refit *refit, const pose_candidate *candidate, refit_error *error) {
    observations *corrected = &refit->corrected;
    observations_copy(corrected, &candidate->observations);
    observations_correct(corrected, error);
    /* Smaller disparities need a longer translation for the same image motion. */
    pose start = candidate->fit.motion;
    if (error->offset_px > 0) {
        double mean_px = fmax(candidate->fit.mean_disparity, 1);
        for (int i = 0; i < 3; i++)
            start.translation[i] *= mean_px / fmax(mean_px - error->offset_px, mean_px / 8 + 1);
    }
    if (!fit_refine(corrected, &start, 0, &refit->fit))
        return false;
    /* The rig's filter has taken up as much of the error as an offset can, so that must be free too. */
    if (!error->holds_offset) {
        enum { SLOPE = STEADY_LENS + LENS_SLOPE, CURVE = STEADY_LENS + LENS_CURVE, FREE };
        rig_evidence evidence = fit_rig_evidence(&refit->fit, corrected, &(rig_error){0}, true);
        double information[FREE][FREE], *change = evidence.rhs;
        for (int i = 0; i < FREE; i++) {
            memcpy(information[i], evidence.information[i], sizeof information[i]);
            information[i][i] += i == STEADY_OFFSET || error->frees_shape ? 0.1 : 1e12;
        }
        if (!matrix_solve(information[0], FREE, change, 1))
            return false;
        refit_error more = {.offset_px = (float)change[STEADY_OFFSET],
                            .slope_px = (float)change[SLOPE],
                            .yaw_px = (float)-change[CURVE]};
        error->offset_px += more.offset_px;
        error->slope_px += more.slope_px;
        observations_correct(corrected, &more);
        start = refit->fit.motion;
        return fit_refine(corrected, &start, 0, &refit->fit);
    }
    return true;
}

double refit_cost(refit *refit, const pose_candidate *candidate, refit_error *error) {
    if (!refit_run(refit, candidate, error))
        return INFINITY;
    double cost = 0, scale = fit_weight_scale(&candidate->fit);
    for (int i = 0; i < refit->corrected.count; i++) {
        double squared = refit->fit.residuals.squared[i];
        cost += fit_is_inlier(&candidate->fit, i) ? squared / (squared + scale) : 0;
    }
    return cost;
}
