#include "odometry/fit_analysis.h"

#include "odometry/matrix.h"

/* The image is cut into this many regions, within each of which the errors may be correlated. */
enum { REGIONS_ACROSS = 6, REGIONS_DOWN = 3, REGIONS = REGIONS_ACROSS * REGIONS_DOWN };

/* The residuals' own covariance, if they are independent, and the sandwich estimate over the regions each
 * measure the whole error. The second is right where the first is not, but is rough, and misses what the fit
 * has absorbed. */
#define INDEPENDENT_SHARE 0.4
#define REGIONAL_SHARE 0.75

/* Along a flat wall, an offset is the same as a change of scale, and what the equations claim is noise. They
 * must fix it to a fiftieth of the mean disparity, or to 0.2 px. */
#define LEAST_OFFSET_INFORMATION (50.0 * 50.0)

static int region_of(const rig *rig, point2 at) {
    return int_clamp((int)at.y * REGIONS_DOWN / rig->height, 0, REGIONS_DOWN - 1) * REGIONS_ACROSS +
           int_clamp((int)at.x * REGIONS_ACROSS / rig->width, 0, REGIONS_ACROSS - 1);
}

static matrix6 regional_covariance(const observations *observations, const track_result *seen,
                                   const gradients *gradients, const matrix6 *inverse) {
    double regions[REGIONS][6] = {0};
    for (int i = 0; i < observations->count; i++) {
        double *sum = regions[region_of(observations->rig, seen[i].at)];
        for (int k = 0; k < 6; k++)
            sum[k] += gradients->at[i / 4][k][i % 4];
    }
    matrix6 spread = {0}, covariance = {0};
    for (int region = 0; region < REGIONS; region++)
        matrix_add_propagated(regions[region], &(double){1}, 6, 1, spread.at[0]);
    matrix_add_propagated(inverse->at[0], spread.at[0], 6, 6, covariance.at[0]);
    return covariance;
}

/* Eliminates the motion and the change of yaw. */
static void evidence_set_steady(rig_evidence *evidence, const full_equations *equations, double weight) {
    enum { FREE = COLUMN_STEADY, REST = STEADY_TERMS + 1 };
    double block[FREE][FREE], solved[FREE][REST], explained[REST];
    for (int row = 0; row < FREE; row++) {
        memcpy(block[row], equations->at[row], sizeof block[row]);
        memcpy(solved[row], &equations->at[row][FREE], sizeof solved[row]);
    }
    block[COLUMN_YAW_CHANGE][COLUMN_YAW_CHANGE] += 1;
    if (!matrix_solve(block[0], FREE, solved[0], REST))
        return;
    for (int i = 0; i < STEADY_TERMS; i++) {
        const double *row = equations->at[FREE + i];
        matrix_multiply(row, solved[0], 1, FREE, REST, explained);
        for (int j = 0; j < STEADY_TERMS; j++)
            evidence->information[i][j] = weight * (row[FREE + j] - explained[j]);
        evidence->rhs[i] = weight * (row[ALL_COLUMNS] - explained[STEADY_TERMS]);
    }
}

/* A robust regression of the matches' row errors. */
static rig_evidence row_evidence(const fit *fit, const observations *observations, const track_result *seen,
                                 const rig_error *assumed) {
    const float weight_scale_px2 = 0.5F;
    const rig *rig = observations->rig;
    float per_x = (float)(1 / rig->fx), per_y = (float)(1 / rig->fy), xx = 0, xy = 0, yy = 0, rhs[2] = {0};
    for (int i = 0; i < observations->count; i++) {
        if (seen[i].disparity_variance == 0 || !fit_is_inlier(fit, i))
            continue;
        float x = (seen[i].at.x - seen[i].disparity - (float)rig->cx) * per_x;
        float y = (seen[i].at.y - (float)rig->cy) * per_y, by_pitch = -1 - y * y;
        float miss = seen[i].row - rig_error_of_row(assumed, x, y),
              weight = 1 / (weight_scale_px2 + miss * miss);
        xx += weight * by_pitch * by_pitch;
        xy += weight * by_pitch * x;
        yy += weight * x * x;
        rhs[0] += weight * by_pitch * miss;
        rhs[1] += weight * x * miss;
    }
    return (rig_evidence){.row_information = {{xx, xy}, {xy, yy}}, .row_rhs = {rhs[0], rhs[1]}};
}

fit_analysis fit_analyse(const fit *fit, const observations *observations, const track_result *seen,
                         const rig_error *assumed) {
    full_equations equations;
    gradients gradients;
    double variance = (double)fit->noise * fit->noise;
    observations_full_equations(observations, &fit->motion, fit_weight_scale(fit), &equations, &gradients);
    fit_analysis analysis = {.evidence = row_evidence(fit, observations, seen, assumed)};
    rig_evidence with_steady = analysis.evidence;
    evidence_set_steady(&with_steady, &equations, 1 / variance);
    double disparity_px = fmax(fit_mean_disparity(fit, observations), 10);
    if (with_steady.information[STEADY_OFFSET][STEADY_OFFSET] * disparity_px * disparity_px >=
        LEAST_OFFSET_INFORMATION)
        analysis.evidence = with_steady;
    analysis.evidence.knock_px = fit->knock_px;

    matrix6 regional = regional_covariance(observations, seen, &gradients, &fit->inverse_normal);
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
