#include "odometry/rolling_shutter.h"

#include "base/maths.h"
#include "odometry/matrix.h"

/* The motion's twist, and then the skew's change. */
enum { SKEW = 6, UNKNOWNS = SKEW + 3, STEPS = 4 };

/* A readout of 30 ms, and a change of 60 degrees a second. */
#define SKEW_SIGMA_RAD 0.03

/* Of the readout, a focal length: none until the rate has changed by about this much, and at most the second.
 */
#define LEARNING_RAD_S 1.0
#define LONGEST_READOUT_S 0.06

/* The squared residual at which a weight has halved, in units of the fit's noise. The rows that fit worst are
 * those that show the skew, so weights fall more slowly here than in the fit. */
#define HALF_WEIGHT_SQUARED 8.0

typedef struct equations {
    double normal[UNKNOWNS][UNKNOWNS], rhs[UNKNOWNS];
} equations;

/* How a turn moves the point at (x, y), in focal lengths. */
static void turn_jacobians(double x, double y, double along_x[3], double along_y[3]) {
    memcpy(along_x, (double[]){-x * y, 1 + x * x, -y}, sizeof(double[3]));
    memcpy(along_y, (double[]){-1 - y * y, x * y, x}, sizeof(double[3]));
}

static void equations_add(equations *sums, const observations *o, int i, const pose *motion,
                          const double skew[3], double half_weight_squared) {
    const rig *rig = o->rig;
    double per_disparity = 1 / (rig->fx * rig->baseline_m), moved[3];
    rotation_apply(motion->rotation, (double[]){o->ray_x[i], o->ray_y[i], 1}, moved);
    for (int k = 0; k < 3; k++)
        moved[k] += motion->translation[k] * per_disparity * o->disparity[i];
    if (!(moved[2] > 0.05))
        return;
    double x = moved[0] / moved[2], y = moved[1] / moved[2], disparity = o->disparity[i] / moved[2],
           w = disparity * per_disparity, row = o->y[i] / rig->fy;
    double rows[3][UNKNOWNS] = {{w, 0, -x * w}, {0, w, -y * w}, {0, 0, -w, -y, x}};
    turn_jacobians(x, y, rows[0] + 3, rows[1] + 3);
    for (int k = 0; k < 3; k++) {
        rows[0][SKEW + k] = row * rows[0][3 + k];
        rows[1][SKEW + k] = row * rows[1][3 + k];
    }
    /* Errors are in focal lengths, and in shares of the disparity. */
    double errors[3] = {o->x[i] / rig->fx - x - maths_dot(rows[0] + SKEW, skew),
                        row - y - maths_dot(rows[1] + SKEW, skew), 0};
    double white_d = o->white_d[i], weight_d = white_d * white_d * o->disparity_weight[i] /
                                               (white_d * white_d + o->disparity_weight[i]);
    double weights[3] = {maths_square(rig->fx * o->white_xx[i]), maths_square(rig->fy * o->white_yy[i]),
                         weight_d * disparity * disparity};
    errors[2] = disparity > 0 ? o->seen_disparity[i] / disparity - 1 : 0;
    double squared = 0;
    for (int k = 0; k < 3; k++)
        squared += weights[k] * errors[k] * errors[k];
    for (int k = 0; k < 3; k++) {
        double weight = weights[k] * half_weight_squared / (half_weight_squared + squared);
        for (int a = 0; a < UNKNOWNS; a++) {
            sums->rhs[a] += weight * rows[k][a] * errors[k];
            for (int b = 0; b < UNKNOWNS; b++)
                sums->normal[a][b] += weight * rows[k][a] * rows[k][b];
        }
    }
}

/* Turns each observation back by the skew, for the rows that it lies below the middle or else below its
 * anchor. */
static void observations_unskew(observations *o, const double skew[3], bool is_from_anchor) {
    const rig *rig = o->rig;
    for (int i = 0; i < o->count; i++) {
        double y = o->y[i] / rig->fy, rows = is_from_anchor ? y - o->ray_y[i] : y, along_x[3], along_y[3];
        turn_jacobians(o->x[i] / rig->fx, y, along_x, along_y);
        o->x[i] -= (float)(rig->fx * rows * maths_dot(along_x, skew));
        o->y[i] -= (float)(rig->fy * rows * maths_dot(along_y, skew));
    }
}

pose rolling_shutter_correct(const rolling_shutter *shutter, observations *observations, const fit *fit,
                             double skew_change[3]) {
    double readout_s =
        maths_clamp(shutter->skews_by_rates / (shutter->squared_rates + maths_square(LEARNING_RAD_S)),
                    -LONGEST_READOUT_S, LONGEST_READOUT_S);
    const double *rate = shutter->reference_rate;
    observations_unskew(observations,
                        (double[]){readout_s * rate[0], readout_s * rate[1], readout_s * rate[2]}, true);
    pose motion = fit->motion;
    double *skew = memset(skew_change, 0, sizeof(double[3]));
    double noise_squared = maths_square(fit->noise), prior = noise_squared / maths_square(SKEW_SIGMA_RAD);
    for (int step = 0; step < STEPS; step++) {
        equations sums = {0};
        for (int i = 0; i < observations->count; i++)
            equations_add(&sums, observations, i, &motion, skew, HALF_WEIGHT_SQUARED * noise_squared);
        for (int k = 0; k < 3; k++) {
            sums.normal[SKEW + k][SKEW + k] += prior;
            sums.rhs[SKEW + k] -= prior * skew[k];
        }
        if (!matrix_solve(sums.normal[0], UNKNOWNS, sums.rhs, 1))
            break;
        twist change;
        memcpy(change.at, sums.rhs, sizeof change.at);
        pose turned = pose_exp(&change, 1);
        motion = pose_multiply(&turned, &motion);
        for (int k = 0; k < 3; k++)
            skew[k] += sums.rhs[SKEW + k];
    }
    observations_unskew(observations, skew, false);
    return motion;
}

void rolling_shutter_learn(rolling_shutter *shutter, const double skew_change[3],
                           const pose *current_from_last, double step_s) {
    twist step = pose_log(current_from_last);
    for (int k = 0; k < 3; k++) {
        double rate = step.at[3 + k] / step_s,
               change = shutter->has_reference_rate ? rate - shutter->reference_rate[k] : 0;
        shutter->skews_by_rates += skew_change[k] * change;
        shutter->squared_rates += change * change;
        shutter->reference_rate[k] = rate;
    }
    shutter->has_reference_rate = true;
}

void rolling_shutter_forget_rate(rolling_shutter *shutter) {
    shutter->has_reference_rate = false;
    memset(shutter->reference_rate, 0, sizeof shutter->reference_rate);
}
