#include "odometry/fit_analysis.h"

#include "odometry/matrix.h"

/* The residuals' own covariance, if they are independent, and the sandwich estimate over the regions each
 * measure the whole error. The second is right where the first is not, but is rough, and misses what the fit
 * has absorbed. A little of the first is taken as if the disparities had the bias below. */
#define INDEPENDENT_SHARE 0.36
#define BIASED_SHARE 0.04
#define REGIONAL_SHARE 0.75

/* A patch on a slanted surface, at an edge of depth or in a part of the lens that no term holds has the same
 * error of disparity frame after frame. The residuals of two frames show little of it. Allowing for it leaves
 * the rotation more to the epipolar geometry. The rig's evidence does without, since it rests on disparities.
 */
#define DISPARITY_BIAS_PX 0.5F

/* Along a flat wall, an offset is the same as a change of scale, and what the equations claim is noise. They
 * must fix it to a fiftieth of the mean disparity, or to 0.2 px. Where the depths clearly differ, a fifth is
 * faint evidence: a large offset raises the residuals, and would otherwise hide its own evidence. */
#define LEAST_OFFSET_INFORMATION (50.0 * 50.0)
#define LEAST_FAINT_INFORMATION (5.0 * 5.0)

/* The mean deviation of the disparities that is beyond their noise, and beyond a lens's bending of a wall. */
#define LEAST_RELIEF_PX 1.0
#define LEAST_RELIEF_SHARE 0.04

static matrix6 regional_covariance(const observations *observations, const gradients *gradients,
                                   const matrix6 *inverse) {
    int places[MAX_TRACKS];
    observations_regions(observations, places);
    float sums[REGIONS][6] = {0};
    for (int i = 0; i < observations->count; i++) {
        for (int k = 0; k < 6; k++)
            sums[places[i]][k] += gradients->at[k][i];
    }
    matrix6 spread = {0}, covariance = {0};
    for (int region = 0; region < REGIONS; region++) {
        for (int i = 0; i < 6; i++) {
            for (int j = 0; j < 6; j++)
                spread.at[i][j] += (double)sums[region][i] * sums[region][j];
        }
    }
    matrix_add_propagated(inverse->at[0], spread.at[0], 6, 6, covariance.at[0]);
    return covariance;
}

/* Eliminates the motion, and the change of yaw if that is free. */
static void evidence_set_steady(rig_evidence *evidence, full_equations *equations, bool is_yaw_free,
                                double weight) {
    double reduced[STEADY_TERMS][STEADY_TERMS + 1];
    equations->at[COLUMN_YAW_CHANGE][COLUMN_YAW_CHANGE] += is_yaw_free ? 1 : 1e12;
    if (!equations_eliminate(equations, COLUMN_STEADY, STEADY_TERMS, STEADY_TERMS + 1, reduced[0]))
        return;
    for (int i = 0; i < STEADY_TERMS; i++) {
        for (int j = 0; j < STEADY_TERMS; j++)
            evidence->information[i][j] = weight * reduced[i][j];
        evidence->rhs[i] = weight * reduced[i][STEADY_TERMS];
    }
}

static bool depths_differ(const fit *fit, const observations *observations) {
    double deviations_px = 0;
    for (int i = 0; i < observations->count; i++)
        deviations_px += fit_is_inlier(fit, i) * fabs(observations->disparity[i] - fit->mean_disparity);
    return deviations_px > fit->inliers * fmax(LEAST_RELIEF_PX, LEAST_RELIEF_SHARE * fit->mean_disparity);
}

rig_evidence fit_rig_evidence(const fit *fit, const observations *observations, const rig_error *assumed,
                              bool is_yaw_free) {
    rig_evidence rows = {.knock_px = fit->knock_px};
    CPU_BEST(fit_loops)->row_equations(fit, observations, assumed, &rows);
    full_equations equations;
    observations_full_equations(observations, &fit->motion, fit_weight_scale(fit), &equations);
    rig_evidence all = rows;
    evidence_set_steady(&all, &equations, is_yaw_free, 1 / ((double)fit->noise * fit->noise));
    double disparity_px = fmax(fit->mean_disparity, 10);
    double information = all.information[STEADY_OFFSET][STEADY_OFFSET] * disparity_px * disparity_px;
    if (information >= LEAST_OFFSET_INFORMATION)
        return all;
    all.is_faint = true;
    return information >= LEAST_FAINT_INFORMATION && depths_differ(fit, observations) ? all : rows;
}

/* Of the motion's part of the equations. */
static matrix6 equations_inverse(const full_equations *equations, const fit *fit) {
    matrix6 normal, inverse;
    for (int i = 0; i < 6; i++)
        memcpy(normal.at[i], equations->at[i], sizeof normal.at[i]);
    return matrix6_invert(&normal, &inverse) ? inverse : fit->inverse_normal;
}

fit_analysis fit_analyse(const fit *fit, const observations *observations) {
    full_equations equations;
    gradients gradients;
    double variance = (double)fit->noise * fit->noise;
    observations_biased_equations(observations, &fit->motion, fit_weight_scale(fit),
                                  DISPARITY_BIAS_PX * DISPARITY_BIAS_PX, &equations, &gradients);
    fit_analysis analysis = {0};
    matrix6 inverse = equations_inverse(&equations, fit),
            regional = regional_covariance(observations, &gradients, &inverse);
    analysis.covariance =
        matrix6_add(&analysis.covariance, &fit->inverse_normal, INDEPENDENT_SHARE * variance);
    analysis.covariance = matrix6_add(&analysis.covariance, &inverse, BIASED_SHARE * variance);
    analysis.covariance = matrix6_add(&analysis.covariance, &regional, REGIONAL_SHARE);
    for (int i = 0; i < 6; i++) {
        for (int j = 0; j < 6; j++) {
            analysis.step.at[i] += inverse.at[i][j] * equations.at[j][ALL_COLUMNS];
            for (int k = 0; k < STEADY_TERMS; k++)
                analysis.by_rig.at[i][k] -= inverse.at[i][j] * equations.at[j][COLUMN_STEADY + k];
        }
    }
    return analysis;
}

uncertain_pose fit_analysis_motion(const fit_analysis *analysis, const fit *fit,
                                   const double rig_change[STEADY_TERMS]) {
    twist moved;
    matrix_multiply(analysis->by_rig.at[0], rig_change, 6, STEADY_TERMS, 1, moved.at);
    for (int i = 0; i < 6; i++)
        moved.at[i] += analysis->step.at[i];
    pose change = pose_exp(&moved, 1);
    return (uncertain_pose){pose_multiply(&change, &fit->motion), analysis->covariance};
}

double fit_rig_gain(const fit *fit, const observations *observations, const rig_filter *known) {
    full_equations equations;
    observations_full_equations(observations, &fit->motion, fit_weight_scale(fit), &equations);
    for (int i = COLUMN_YAW_CHANGE; i < ALL_COLUMNS; i++)
        equations.at[i][i] += 1e-4;
    for (int i = 0; known && i < STEADY_TERMS; i++)
        equations.at[COLUMN_STEADY + i][COLUMN_STEADY + i] +=
            RIG_OVERCONFIDENCE * fit->noise * fit->noise / known->covariance[i][i];
    return equations_gain(&equations, ALL_COLUMNS, ALL_COLUMNS);
}
