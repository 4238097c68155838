#include "odometry/fit_analysis.h"

#include "odometry/matrix.h"

/* The residuals' own covariance, if they are independent, and the sandwich estimate over the regions each
 * measure the whole error. The second is right where the first is not, but is rough, and misses what the fit
 * has absorbed. */
#define INDEPENDENT_SHARE 0.4
#define REGIONAL_SHARE 0.75

/* Along a flat wall, an offset is the same as a change of scale, and what the equations claim is noise. They
 * must fix it to a fiftieth of the mean disparity, or to 0.2 px. */
#define LEAST_OFFSET_INFORMATION (50.0 * 50.0)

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

/* Eliminates the motion and the change of yaw, whose prior it adds to the equations. */
static void evidence_set_steady(rig_evidence *evidence, full_equations *equations, double weight) {
    double reduced[STEADY_TERMS][STEADY_TERMS + 1];
    equations->at[COLUMN_YAW_CHANGE][COLUMN_YAW_CHANGE] += 1;
    if (!equations_eliminate(equations, COLUMN_STEADY, STEADY_TERMS, STEADY_TERMS + 1, reduced[0]))
        return;
    for (int i = 0; i < STEADY_TERMS; i++) {
        for (int j = 0; j < STEADY_TERMS; j++)
            evidence->information[i][j] = weight * reduced[i][j];
        evidence->rhs[i] = weight * reduced[i][STEADY_TERMS];
    }
}

fit_analysis fit_analyse(const fit *fit, const observations *observations, const rig_error *assumed) {
    full_equations equations;
    gradients gradients;
    double variance = (double)fit->noise * fit->noise;
    observations_full_equations(observations, &fit->motion, fit_weight_scale(fit), &equations, &gradients);
    fit_analysis analysis = {0};
    CPU_BEST(fit_loops)->row_equations(fit, observations, assumed, &analysis.evidence);
    rig_evidence with_steady = analysis.evidence;
    evidence_set_steady(&with_steady, &equations, 1 / variance);
    double disparity_px = fmax(fit_mean_disparity(fit, observations), 10);
    if (with_steady.information[STEADY_OFFSET][STEADY_OFFSET] * disparity_px * disparity_px >=
        LEAST_OFFSET_INFORMATION)
        analysis.evidence = with_steady;
    analysis.evidence.knock_px = fit->knock_px;

    matrix6 regional = regional_covariance(observations, &gradients, &fit->inverse_normal);
    analysis.covariance =
        matrix6_add(&analysis.covariance, &fit->inverse_normal, INDEPENDENT_SHARE * variance);
    analysis.covariance = matrix6_add(&analysis.covariance, &regional, REGIONAL_SHARE);
    for (int i = 0; i < 6; i++) {
        for (int k = 0; k < STEADY_TERMS; k++) {
            for (int j = 0; j < 6; j++)
                analysis.by_rig.at[i][k] -= fit->inverse_normal.at[i][j] * equations.at[j][COLUMN_STEADY + k];
        }
    }
    return analysis;
}

uncertain_pose fit_analysis_motion(const fit_analysis *analysis, const fit *fit,
                                   const double rig_change[STEADY_TERMS]) {
    twist moved;
    matrix_multiply(analysis->by_rig.at[0], rig_change, 6, STEADY_TERMS, 1, moved.at);
    pose change = pose_exp(&moved, 1);
    return (uncertain_pose){pose_multiply(&change, &fit->motion), analysis->covariance};
}

double fit_rig_gain(const fit *fit, const observations *observations, const rig_filter *known) {
    full_equations equations;
    observations_full_equations(observations, &fit->motion, fit_weight_scale(fit), &equations, NULL);
    for (int i = COLUMN_YAW_CHANGE; i < ALL_COLUMNS; i++)
        equations.at[i][i] += 1e-4;
    for (int i = 0; known && i < STEADY_TERMS; i++)
        equations.at[COLUMN_STEADY + i][COLUMN_STEADY + i] +=
            RIG_OVERCONFIDENCE * fit->noise * fit->noise / known->covariance[i][i];
    return equations_gain(&equations, ALL_COLUMNS, ALL_COLUMNS);
}
