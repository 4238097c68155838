#include "odometry/health/lens_check.h"

#include "base/maths.h"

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

void lens_check_add(lens_check *check, const pose_candidate *candidate, refit *refit) {
    bool is_in_doubt =
        (check->evidence < ENOUGH_EVIDENCE && check->check_count < MOST_FIRST_CHECKS) ||
        check->wrong_count > 0 ||
        (fabs(check->distortion) > LARGE_DISTORTION && check->check_count % DOUBTFUL_CHECKS != 0);
    if (!is_in_doubt && ++check->skipped_count % CHECK_PERIOD != 0)
        return;
    check->check_count++;
    /* The observations are already free of what the rig's filter has learnt, which counts here too. */
    const rig *rig = candidate->observations.rig;
    double learnt = -candidate->observations.radial.by_square *
                    (maths_square(rig->width / rig->fx) + maths_square(rig->height / rig->fy)) / 4;
    /* Focal lengths that differ, or a yaw, would pass for a distortion unless the slope and the curve that
     * they give are free. */
    double none = refit_cost(refit, candidate, &(refit_error){.distortion = -learnt, .frees_shape = true}),
           costs[3];
    for (int i = 0; i < 3; i++)
        costs[i] =
            refit_cost(refit, candidate,
                       &(refit_error){.distortion = check->distortion - learnt + (i - 1) * DISTORTION_STEP,
                                      .frees_shape = true});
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
