#include "odometry/health/lens_check.h"

#include "base/maths.h"
#include "odometry/fit_analysis.h"

enum { MOST_FIRST_CHECKS = 40, CHECK_PERIOD = 256, WRONG_CHECKS = 3, DOUBTFUL_CHECKS = 16 };

/* The estimate moves by up to twice this at a time. */
#define DISTORTION_STEP 0.025

/* A distortion is a fault from the first on if it causes the second share of the cost, and likewise for the
 * next two. Real rigs that are fit for use have shown up to 0.05 and 0.19. */
#define LEAST_DISTORTION 0.045
#define CLEAR_SHARE 0.32
#define LARGE_DISTORTION 0.07
#define LEAST_SHARE 0.15

/* The cost's curvature over a step, as a share of the cost. A drive gives this in a few frames. */
#define ENOUGH_EVIDENCE 1.5

static float undistorting_factor(float x, float y, float k) {
    return 1 - k * (x * x + y * y);
}

/* The robust cost of the best motion, with that distortion taken out. */
static double cost_without(lens_check *check, const pose_candidate *candidate, const rig *rig,
                           double distortion) {
    float fx = (float)rig->fx, fy = (float)rig->fy;
    float k = (float)(4 * distortion * fx * fx /
                      ((double)rig->width * rig->width + (double)rig->height * rig->height));
    observations *corrected = &check->corrected;
    *corrected = candidate->observations;
    for (int i = 0; i < corrected->count; i++) {
        float right_x = corrected->ray_x[i] - corrected->disparity[i] / fx,
              factor = undistorting_factor(corrected->ray_x[i], corrected->ray_y[i], k);
        corrected->disparity[i] = fx * (corrected->ray_x[i] * factor -
                                        right_x * undistorting_factor(right_x, corrected->ray_y[i], k));
        corrected->ray_x[i] *= factor;
        corrected->ray_y[i] *= factor;
        right_x = corrected->x[i] - corrected->seen_disparity[i];
        factor = undistorting_factor(corrected->x[i] / fx, corrected->y[i] / fy, k);
        corrected->seen_disparity[i] =
            corrected->x[i] * factor - right_x * undistorting_factor(right_x / fx, corrected->y[i] / fy, k);
        corrected->x[i] *= factor;
        corrected->y[i] *= factor;
    }
    if (!fit_refine(corrected, &candidate->fit.motion, 0, &check->fit))
        return INFINITY;
    /* The rig's filter has taken up as much of the distortion as an offset can, so that must be free too. */
    rig_evidence evidence = fit_analyse(&check->fit, corrected, &(rig_error){0}).evidence;
    float offset_px =
        (float)(evidence.rhs[STEADY_OFFSET] / (evidence.information[STEADY_OFFSET][STEADY_OFFSET] + 0.1));
    for (int i = 0; i < corrected->count; i++) {
        corrected->disparity[i] -= offset_px;
        corrected->seen_disparity[i] -= offset_px;
    }
    pose start = check->fit.motion;
    if (!fit_refine(corrected, &start, 0, &check->fit))
        return INFINITY;
    double cost = 0, scale = fit_weight_scale(&candidate->fit);
    for (int i = 0; i < corrected->count; i++) {
        double squared = check->fit.residuals.squared[i];
        cost += fit_is_inlier(&candidate->fit, i) ? squared / (squared + scale) : 0;
    }
    return cost;
}

void lens_check_add(lens_check *check, const pose_candidate *candidate, const rig *rig) {
    bool is_in_doubt =
        (check->evidence < ENOUGH_EVIDENCE && check->check_count < MOST_FIRST_CHECKS) ||
        check->wrong_count > 0 ||
        (fabs(check->distortion) > LARGE_DISTORTION && check->check_count % DOUBTFUL_CHECKS != 0);
    if (!is_in_doubt && ++check->skipped_count % CHECK_PERIOD != 0)
        return;
    check->check_count++;
    /* The observations are already free of what the rig's filter has learnt, which counts here too. */
    double learnt = -candidate->observations.radial.by_square *
                    (maths_square(rig->width / rig->fx) + maths_square(rig->height / rig->fy)) / 4;
    double none = cost_without(check, candidate, rig, -learnt), costs[3];
    for (int i = 0; i < 3; i++)
        costs[i] =
            cost_without(check, candidate, rig, check->distortion - learnt + (i - 1) * DISTORTION_STEP);
    double slope = (costs[2] - costs[0]) / 2, curvature = costs[2] - 2 * costs[1] + costs[0];
    if (!isfinite(none + curvature) || none == 0)
        return;
    check->evidence += fmax(curvature / none, 0);
    double size = fabs(check->distortion), share = 1 - costs[1] / none;
    bool is_wrong =
        (size > LEAST_DISTORTION && share > CLEAR_SHARE) || (size > LARGE_DISTORTION && share > LEAST_SHARE);
    check->wrong_count = int_clamp(check->wrong_count + (is_wrong ? 1 : -1), 0, 3 * WRONG_CHECKS);
    if (check->wrong_count == WRONG_CHECKS)
        check->wrong_count = is_wrong ? 3 * WRONG_CHECKS : 0;
    check->has_proved_good |=
        check->evidence >= ENOUGH_EVIDENCE && size < LEAST_DISTORTION && check->wrong_count == 0;
    /* The floor on the curvature keeps a frame that says little from moving the estimate. */
    double steps = maths_clamp(-slope / fmax(curvature, 0.02 * none), -2, 2);
    check->distortion = maths_clamp(check->distortion + steps * DISTORTION_STEP, -0.4, 0.4);
}

bool lens_check_fails(const lens_check *check) {
    return check->wrong_count >= WRONG_CHECKS;
}
