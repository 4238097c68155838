#include "odometry/inertial/gyro_check.h"

#include <math.h>
#include <stdio.h>

#include "base/maths.h"
#include "odometry/matrix.h"

enum { LEAST_STEPS = 8 };

/* Of the rate of turn, as a standard deviation. */
#define LEAST_VARIATION_RAD_S 0.03

/* No gyroscope has a larger bias. */
#define LARGEST_BIAS_RAD_S 0.6

/* Shares of the rate's variance: a rolling shutter leaves less than the first unexplained, and a mistake is
 * named if correcting it leaves less than the second. */
#define DISAGREEMENT 0.1
#define EXPLAINED 0.04

/* Another time offset must leave this many times less than the present one. */
#define CLEARLY_BETTER 2.0

/* Searches for another clock, and for an offset that can be estimated. The steps are to each side. */
#define LAG_STEP_S 0.01
#define OFFSET_STEP_S 0.002
enum { LAG_STEPS = 100, OFFSET_STEPS = 30 };

void gyro_check_add(gyro_check *check, double from_s, double to_s, const uncertain_pose *step) {
    seen_turn *turn = &check->turns[check->count++ % GYRO_CHECK_STEPS];
    twist back = pose_log(&step->mean);
    *turn = (seen_turn){.from_s = from_s, .to_s = to_s};
    for (int i = 0; i < 3; i++) {
        turn->rate[i] = -back.at[3 + i] / (to_s - from_s);
        turn->variance += step->covariance.at[3 + i][3 + i] / ((to_s - from_s) * (to_s - from_s));
    }
}

/* Means over the steps, about the means of the cameras' rate c and the gyroscope's g, which takes out the
 * bias. */
typedef struct moments {
    int count;
    double cc[9], cg[9], gg; /* c c', c g' and g'g */
    double noise, bias;
} moments;

static double trace(const double matrix[9]) {
    return matrix[0] + matrix[4] + matrix[8];
}

static moments moments_at(const gyro_check *check, const imu_history *history, double lag_s) {
    moments sums = {0};
    double c_sum[3] = {0}, g_sum[3] = {0};
    for (size_t n = 0; history->count > 0 && n < check->count && n < GYRO_CHECK_STEPS; n++) {
        const seen_turn *turn = &check->turns[n];
        if (imu_history_distance_s(history, turn->from_s + lag_s, turn->to_s + lag_s) > 0.025)
            continue;
        imu_reading mean = imu_history_mean(history, turn->from_s + lag_s, turn->to_s + lag_s);
        sums.count++;
        sums.noise += turn->variance;
        sums.gg += maths_dot(mean.gyro, mean.gyro);
        for (int i = 0; i < 9; i++) {
            sums.cc[i] += turn->rate[i / 3] * turn->rate[i % 3];
            sums.cg[i] += turn->rate[i / 3] * mean.gyro[i % 3];
        }
        for (int i = 0; i < 3; i++) {
            c_sum[i] += turn->rate[i];
            g_sum[i] += mean.gyro[i];
        }
    }
    double share = sums.count ? 1.0 / sums.count : 0;
    for (int i = 0; i < 9; i++) {
        sums.cc[i] = share * (sums.cc[i] - share * c_sum[i / 3] * c_sum[i % 3]);
        sums.cg[i] = share * (sums.cg[i] - share * c_sum[i / 3] * g_sum[i % 3]);
    }
    sums.gg = share * (sums.gg - share * maths_dot(g_sum, g_sum));
    sums.noise *= share;
    const double bias[3] = {g_sum[0] - c_sum[0], g_sum[1] - c_sum[1], g_sum[2] - c_sum[2]};
    sums.bias = share * sqrt(maths_dot(bias, bias));
    return sums;
}

/* The mean square of g - c. */
static double unexplained(const moments *m) {
    return m->gg - 2 * trace(m->cg) + trace(m->cc);
}

gyro_verdict gyro_check_judge(const gyro_check *check, const imu_history *history, double time_offset_s) {
    moments m = moments_at(check, history, time_offset_s);
    double least = LEAST_VARIATION_RAD_S * LEAST_VARIATION_RAD_S + 9 * m.noise;
    if (m.count < LEAST_STEPS)
        return GYRO_UNTESTED;
    if (m.bias > LARGEST_BIAS_RAD_S || unexplained(&m) > DISAGREEMENT * trace(m.cc) + least)
        return GYRO_DISAGREES;
    return trace(m.cc) > 4 * least ? GYRO_AGREES : GYRO_UNTESTED;
}

typedef struct best_lag {
    double lag_s, share; /* of the rate's variance that it leaves */
} best_lag;

static best_lag lag_search(const gyro_check *check, const imu_history *history, double step_s, int steps,
                           int least_count) {
    best_lag best = {0, INFINITY};
    for (int step = -steps; step <= steps; step++) {
        moments lagged = moments_at(check, history, step * step_s);
        double share = unexplained(&lagged) / trace(lagged.cc);
        if (lagged.count >= least_count && share < best.share)
            best = (best_lag){step * step_s, share};
    }
    return best;
}

bool gyro_check_correct_offset(const gyro_check *check, const imu_history *history, double *offset_s) {
    moments present = moments_at(check, history, *offset_s);
    best_lag lag = lag_search(check, history, OFFSET_STEP_S, OFFSET_STEPS, LEAST_STEPS / 2);
    if (!(lag.share < EXPLAINED &&
          unexplained(&present) > CLEARLY_BETTER * (lag.share * trace(present.cc) + present.noise)))
        return false;
    *offset_s = lag.lag_s;
    return true;
}

/* What the best linear map from c to g leaves. */
static double unexplained_by_axes(const moments *m) {
    double spread[9], solved[9], left = m->gg;
    for (int i = 0; i < 9; i++) {
        spread[i] = m->cc[i] + (i % 4 == 0) * 1e-4 * trace(m->cc);
        solved[i] = m->cg[i];
    }
    for (int i = 0, is_solved = matrix_solve(spread, 3, solved, 3); is_solved && i < 9; i++)
        left -= solved[i] * m->cg[i];
    return left;
}

bool gyro_check_explain(const gyro_check *check, const imu_history *history, double configured_s, char *text,
                        size_t size) {
    moments m = moments_at(check, history, 0);
    if (m.count < LEAST_STEPS)
        return false;
    double varied = trace(m.cc), ratio = sqrt(m.gg / varied);
    if (ratio > 20 || (m.bias > LARGEST_BIAS_RAD_S && varied < LEAST_VARIATION_RAD_S * LEAST_VARIATION_RAD_S))
        return snprintf(text, size,
                        "the gyroscope reads far more than the cameras turn, so its units seem to be degrees "
                        "a second; convert them to rad/s") > 0;
    /* Over a short time, any two smooth motions look alike in some way. */
    if (m.count < 4 * LEAST_STEPS || !(varied > 9 * m.noise))
        return false;
    best_lag lag = lag_search(check, history, LAG_STEP_S, LAG_STEPS, 2 * LEAST_STEPS);
    double lag_s = lag.lag_s, after_axes = unexplained_by_axes(&m);
    if (lag.share < EXPLAINED && lag_s != 0)
        return snprintf(text, size,
                        "the IMU's clock is about %.0f ms from the cameras'; stamp both by one clock, or set "
                        "imu.time_offset_ms to %.0f",
                        fabs(lag_s) * 1e3, (configured_s + lag_s) * 1e3) > 0;
    if (after_axes > EXPLAINED * m.gg)
        return false;
    if (ratio < 0.7 || ratio > 1.4)
        return snprintf(text, size,
                        "the gyroscope reads %.2g times what the cameras turn; its units must be rad/s",
                        ratio) > 0;
    return snprintf(text, size,
                    "the gyroscope turns about other axes than the cameras do, so the transform between them "
                    "is wrong or inverted; check the calibration, or imu.from_left, which takes points from "
                    "the left camera to the IMU") > 0;
}
