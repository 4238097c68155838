#include "odometry/inertial/state.h"

#include <math.h>
#include <string.h>

#include "base/maths.h"
#include "odometry/matrix.h"

/* Standard deviations before any measurement. Gravity starts from the accelerometer. */
#define SPEED_M_S 20.0
#define ACCELERATION_M_S2 4.0
#define GYRO_BIAS_RAD_S 0.08
#define ACCEL_BIAS_M_S2 0.15
#define TIME_OFFSET_S 0.03

/* Over the root of a second. The Earth turns, and clocks drift. */
#define GRAVITY_WALK_M_S2 1e-3
#define TIME_OFFSET_WALK_S 1e-4

#define GRAVITY_SIZE_NOISE_M_S2 0.1

/* The signals keep their slopes for about this long. */
#define LINEAR_S 0.025

/* No moment may be farther than this from a sample. */
#define FARTHEST_SAMPLE_S 0.12

void inertial_state_restart(inertial_state *state, const imu_history *history, double time_s) {
    state->time_s = time_s;
    imu_reading lately = history->count ? imu_history_mean(history, time_s - 0.1, time_s) : (imu_reading){0};
    for (int i = 0; i < STATE_PARAMETERS; i++) {
        for (int j = 0; j < STATE_SIZE; j++)
            state->covariance[i][j] = state->covariance[j][i] = 0;
        state->mean[i] = i < STATE_GRAVITY ? 0 : -lately.accel[i - STATE_GRAVITY];
        state->covariance[i][i] = maths_square(i < STATE_GRAVITY ? SPEED_M_S : ACCELERATION_M_S2);
    }
}

inertial_state inertial_state_unknown(const imu_history *history, double time_s, bool is_time_offset_fixed) {
    inertial_state state = {0};
    for (int i = 0; i < IMU_PARAMETERS; i++) {
        double deviation = i < ACCEL_BIAS    ? GYRO_BIAS_RAD_S
                           : i < TIME_OFFSET ? ACCEL_BIAS_M_S2
                                             : TIME_OFFSET_S;
        state.covariance[STATE_PARAMETERS + i][STATE_PARAMETERS + i] =
            i == TIME_OFFSET && is_time_offset_fixed ? 0 : maths_square(deviation);
    }
    inertial_state_restart(&state, history, time_s);
    return state;
}

bool inertial_is_covered(const imu_history *history, double from_s, double to_s,
                         const double parameters[IMU_PARAMETERS]) {
    double offset_s = parameters[TIME_OFFSET];
    return history->count > 0 &&
           imu_history_distance_s(history, from_s + offset_s, to_s + offset_s) < FARTHEST_SAMPLE_S;
}

/* Sets a 3x3 block of a matrix that has `columns`. */
static void block_set(double *matrix, int columns, int row, int column, const double block[9],
                      double factor) {
    for (int i = 0; i < 9; i++)
        matrix[(row + i / 3) * columns + column + i % 3] = factor * block[i];
}

void inertial_state_bridge(inertial_state *state, const uncertain_pose *seen, double time_s) {
    double jacobian[STATE_SIZE][STATE_SIZE] = {0}, turn_variance = 0;
    block_set(jacobian[0], STATE_SIZE, STATE_GRAVITY, STATE_GRAVITY, seen->mean.rotation, 1);
    for (int i = STATE_PARAMETERS; i < STATE_SIZE; i++)
        jacobian[i][i] = 1;
    inertial_state later = {.time_s = time_s};
    matrix_multiply(jacobian[0], state->mean, STATE_SIZE, STATE_SIZE, 1, later.mean);
    matrix_add_propagated(jacobian[0], state->covariance[0], STATE_SIZE, STATE_SIZE, later.covariance[0]);
    for (int i = 3; i < 6; i++)
        turn_variance += seen->covariance.at[i][i];
    for (int i = 0; i < 3; i++) {
        later.covariance[STATE_VELOCITY + i][STATE_VELOCITY + i] = maths_square(SPEED_M_S);
        later.covariance[STATE_GRAVITY + i][STATE_GRAVITY + i] += maths_square(GRAVITY_M_S2) * turn_variance;
    }
    *state = later;
}

typedef struct transition {
    double by_state[JOINT_SIZE][STATE_SIZE], by_delta[JOINT_SIZE][DELTA_ROWS];
} transition;

/* With R the measured rotation and t the duration:
 *
 *   velocity' = R' (velocity + gravity t + delta.velocity)      gravity' = R' gravity
 *   step      = (R, velocity t + gravity t^2 / 2 + delta.position) */
static void transition_make(const inertial_state *state, const preintegrated *delta, transition *jacobians,
                            inertial_prediction *prediction) {
    const double *velocity = state->mean + STATE_VELOCITY, *gravity = state->mean + STATE_GRAVITY;
    double t = delta->duration_s, sum[3];
    memcpy(prediction->step.rotation, delta->rotation, sizeof delta->rotation);
    for (int i = 0; i < 3; i++) {
        sum[i] = velocity[i] + gravity[i] * t + delta->velocity[i];
        prediction->step.translation[i] = (velocity[i] + gravity[i] * t / 2) * t + delta->position[i];
    }
    const pose inverse = pose_inverse(&prediction->step);
    const double *back = inverse.rotation;
    double *by_state = jacobians->by_state[0], *by_delta = jacobians->by_delta[0];
    memset(jacobians, 0, sizeof *jacobians);
    for (int row = STATE_VELOCITY; row <= STATE_GRAVITY; row += 3) {
        const double *vector = row == STATE_VELOCITY ? sum : gravity;
        double cross[9], by_turn[9];
        rotation_apply(back, vector, prediction->mean + row);
        matrix_cross(vector, cross);
        rotation_multiply(back, cross, by_turn);
        block_set(by_delta, DELTA_ROWS, row, DELTA_ROTATION, by_turn, 1);
    }
    block_set(by_delta, DELTA_ROWS, STATE_VELOCITY, DELTA_VELOCITY, back, 1);
    block_set(by_delta, DELTA_ROWS, JOINT_STEP, DELTA_POSITION, back, 1);
    block_set(by_delta, DELTA_ROWS, JOINT_STEP + 3, DELTA_ROTATION, back, 1);
    block_set(by_state, STATE_SIZE, STATE_VELOCITY, STATE_VELOCITY, back, 1);
    block_set(by_state, STATE_SIZE, STATE_VELOCITY, STATE_GRAVITY, back, t);
    block_set(by_state, STATE_SIZE, STATE_GRAVITY, STATE_GRAVITY, back, 1);
    block_set(by_state, STATE_SIZE, JOINT_STEP, STATE_VELOCITY, back, t);
    block_set(by_state, STATE_SIZE, JOINT_STEP, STATE_GRAVITY, back, t * t / 2);
    for (int row = 0; row < JOINT_SIZE; row++)
        matrix_multiply(jacobians->by_delta[row], delta->by_parameters[0], 1, DELTA_ROWS, IMU_PARAMETERS,
                        jacobians->by_state[row] + STATE_PARAMETERS);
    for (int i = STATE_PARAMETERS; i < STATE_SIZE; i++)
        jacobians->by_state[i][i] = 1;
}

/* The delta is linear in the time offset only over a short span. Without an allowance for the second order,
 * the first frames would fix a wrong offset, and leave no room to move it. */
static void delta_allow_for_offset(preintegrated *delta, double offset_variance) {
    for (int first = DELTA_ROTATION; first < DELTA_ROWS; first += 3) {
        double squared = 0;
        for (int i = first; i < first + 3; i++)
            squared += maths_square(delta->by_parameters[i][TIME_OFFSET]);
        for (int i = first; i < first + 3; i++)
            delta->covariance[i][i] += squared * maths_square(offset_variance / LINEAR_S);
    }
}

void inertial_predict(const inertial_state *state, const imu_history *history, double time_s,
                      const double parameters[IMU_PARAMETERS], const imu_noise *noise,
                      inertial_prediction *prediction) {
    preintegrated delta = preintegrate(history, state->time_s, time_s, parameters, noise);
    enum { OFFSET = STATE_PARAMETERS + TIME_OFFSET };
    delta_allow_for_offset(&delta, state->covariance[OFFSET][OFFSET]);
    transition jacobians;
    *prediction = (inertial_prediction){.time_s = time_s};
    transition_make(state, &delta, &jacobians, prediction);
    memcpy(prediction->mean + STATE_PARAMETERS, parameters, IMU_PARAMETERS * sizeof *parameters);
    for (int i = STATE_PARAMETERS; i < STATE_SIZE; i++) {
        for (int row = 0; row < JOINT_SIZE; row++)
            prediction->mean[row] +=
                jacobians.by_state[row][i] * (state->mean[i] - parameters[i - STATE_PARAMETERS]);
    }
    double *covariance = prediction->covariance[0];
    matrix_add_propagated(jacobians.by_state[0], state->covariance[0], JOINT_SIZE, STATE_SIZE, covariance);
    matrix_add_propagated(jacobians.by_delta[0], delta.covariance[0], JOINT_SIZE, DELTA_ROWS, covariance);
    const double walks[] = {0, GRAVITY_WALK_M_S2, noise->gyro_walk, noise->accel_walk, TIME_OFFSET_WALK_S};
    /* What has no variance is fixed. */
    for (int i = 0; i < STATE_SIZE; i++)
        prediction->covariance[i][i] +=
            state->covariance[i][i] > 0 ? maths_square(walks[i / 3]) * delta.duration_s : 0;
}

static matrix6 prediction_step_covariance(const inertial_prediction *prediction) {
    matrix6 covariance;
    for (int i = 0; i < 6; i++)
        memcpy(covariance.at[i], &prediction->covariance[JOINT_STEP + i][JOINT_STEP],
               sizeof covariance.at[i]);
    return covariance;
}

twist inertial_innovation(const inertial_prediction *prediction, const uncertain_pose *seen,
                          matrix6 *covariance) {
    pose loop = pose_multiply(&seen->mean, &prediction->step);
    twist innovation = pose_log(&loop);
    for (int i = 0; i < 6; i++)
        innovation.at[i] = -innovation.at[i] - prediction->mean[JOINT_STEP + i];
    matrix6 predicted = prediction_step_covariance(prediction);
    *covariance = matrix6_add(&predicted, &seen->covariance, 1);
    return innovation;
}

void inertial_correct(inertial_prediction *prediction, const uncertain_pose *seen) {
    double jacobian[6][JOINT_SIZE] = {0};
    for (int i = 0; i < 6; i++)
        jacobian[i][JOINT_STEP + i] = 1;
    twist innovation = inertial_innovation(prediction, seen, &(matrix6){0});
    kalman_update(prediction->mean, prediction->covariance[0], JOINT_SIZE, jacobian[0], innovation.at,
                  seen->covariance.at[0], 6);
}

inertial_state inertial_prediction_state(const inertial_prediction *prediction) {
    inertial_state state = {.time_s = prediction->time_s};
    memcpy(state.mean, prediction->mean, sizeof state.mean);
    for (int i = 0; i < STATE_SIZE; i++)
        memcpy(state.covariance[i], prediction->covariance[i], sizeof state.covariance[i]);
    return state;
}

uncertain_pose inertial_prediction_step(const inertial_prediction *prediction) {
    twist correction;
    memcpy(correction.at, prediction->mean + JOINT_STEP, sizeof correction.at);
    pose change = pose_exp(&correction, 1), step = pose_multiply(&prediction->step, &change);
    return (uncertain_pose){pose_inverse(&step), prediction_step_covariance(prediction)};
}

double inertial_state_deviation(const inertial_state *state, int first) {
    double sum = 0;
    for (int i = first; i < first + 3; i++)
        sum += state->covariance[i][i];
    return sqrt(sum);
}

void inertial_state_constrain_gravity(inertial_state *state) {
    const double *gravity = state->mean + STATE_GRAVITY;
    double size = sqrt(maths_dot(gravity, gravity)), jacobian[STATE_SIZE] = {0};
    if (!(size > 1))
        return;
    for (int i = 0; i < 3; i++)
        jacobian[STATE_GRAVITY + i] = gravity[i] / size;
    /* While the direction is uncertain, the sphere's curvature is the larger error. */
    double curvature = maths_square(inertial_state_deviation(state, STATE_GRAVITY)) / GRAVITY_M_S2;
    kalman_update(state->mean, state->covariance[0], STATE_SIZE, jacobian, &(double){GRAVITY_M_S2 - size},
                  &(double){maths_square(GRAVITY_SIZE_NOISE_M_S2) + maths_square(2 * curvature)}, 1);
}
