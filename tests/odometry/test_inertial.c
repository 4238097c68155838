/* The IMU's samples, and each Jacobian against finite differences. test_gtsam.py checks the values. */
#include "support/test.h"

#include <math.h>

#include "odometry/inertial/state.h"

static const imu_noise NOISE = {1e-3, 1e-2, 1e-4, 1e-3};
static const double PARAMETERS[IMU_PARAMETERS] = {0.01, -0.02, 0.03, 0.1, -0.1, 0.05, 0.004};

static const imu_history *waving(void) {
    static imu_history history;
    for (history.count = 0; history.count < 400;) {
        double t = history.count * 0.005;
        imu_history_add(&history, &(imu_reading){t,
                                                 {sin(3 * t), 0.8 * cos(2 * t), 0.5 * sin(4 * t + 1)},
                                                 {2 * sin(2 * t), cos(3 * t), 9.81 + sin(t)}});
    }
    return &history;
}

static void samples_are_kept_in_order_and_once(void **state) {
    (void)state;
    static imu_history history;
    assert_int_equal(imu_history_add(&history, &(imu_reading){1, .gyro = {1}}), IMU_IN_ORDER);
    assert_int_equal(imu_history_add(&history, &(imu_reading){4, .gyro = {1}}), IMU_IN_ORDER);
    assert_int_equal(imu_history_add(&history, &(imu_reading){2, .gyro = {3}}), IMU_UNORDERED);
    assert_int_equal(imu_history_add(&history, &(imu_reading){2, .gyro = {99}}), IMU_REPEATED);
    assert_near(imu_history_mean(&history, 1, 4).gyro[0], 2, 1e-12);
    assert_near(imu_history_distance_s(&history, 1, 4), 1, 1e-12);
    assert_near(imu_history_distance_s(&history, 3, 7), 3, 1e-12);
    for (int i = 5; i < 3 * IMU_HISTORY_SAMPLES; i++)
        imu_history_add(&history, &(imu_reading){.time_s = i});
    assert_in_range(history.count, IMU_HISTORY_SAMPLES / 2, IMU_HISTORY_SAMPLES);
    assert_near(history.at[history.count - 1].time_s, 3 * IMU_HISTORY_SAMPLES - 1, 0);
}

static void the_preintegrations_jacobian_is_its_finite_difference(void **state) {
    (void)state;
    const double step = 1e-6;
    preintegrated delta = preintegrate(waving(), 0.501, 0.902, PARAMETERS, &NOISE);
    for (int column = 0; column < IMU_PARAMETERS; column++) {
        double changed[IMU_PARAMETERS];
        for (int i = 0; i < IMU_PARAMETERS; i++)
            changed[i] = PARAMETERS[i] + (i == column) * step;
        preintegrated other = preintegrate(waving(), 0.501, 0.902, changed, &NOISE);
        pose turn = {0};
        for (int i = 0; i < 27; i++)
            turn.rotation[i / 3] += other.rotation[i / 9 * 3 + i % 3] * delta.rotation[i / 3 % 3 * 3 + i % 3];
        /* The ends of the span are smoothed for the time offset. */
        double tolerance = column == TIME_OFFSET ? 3e-3 : 1e-4;
        for (int i = 0; i < 3; i++) {
            assert_near(delta.by_parameters[DELTA_ROTATION + i][column], pose_log(&turn).at[3 + i] / step,
                        tolerance);
            assert_near(delta.by_parameters[DELTA_VELOCITY + i][column],
                        (other.velocity[i] - delta.velocity[i]) / step, tolerance);
            assert_near(delta.by_parameters[DELTA_POSITION + i][column],
                        (other.position[i] - delta.position[i]) / step, tolerance);
        }
    }
}

/* With a unit variance of one element and no noise, the covariance is the square of that column, apart from
 * what grows with the variance's square. */
static void the_predictions_covariance_follows_its_finite_difference(void **state) {
    (void)state;
    const double step = 1e-6;
    for (int column = 0; column < STATE_SIZE; column++) {
        inertial_state before = {.time_s = 0.501, .mean = {1, -2, 0.5, 0.5, 1, -9.7}};
        for (int i = 0; i < IMU_PARAMETERS; i++)
            before.mean[STATE_PARAMETERS + i] = PARAMETERS[i];
        before.covariance[column][column] = 1;
        inertial_state changed = before;
        changed.mean[column] += step;
        static inertial_prediction a, b, doubled;
        inertial_predict(&before, waving(), 0.7, before.mean + STATE_PARAMETERS, &(imu_noise){0}, &a);
        before.covariance[column][column] = 2;
        inertial_predict(&before, waving(), 0.7, before.mean + STATE_PARAMETERS, &(imu_noise){0}, &doubled);
        inertial_predict(&changed, waving(), 0.7, changed.mean + STATE_PARAMETERS, &(imu_noise){0}, &b);
        pose back = pose_inverse(&a.step), change = pose_multiply(&back, &b.step);
        double slopes[JOINT_SIZE];
        for (int i = 0; i < JOINT_SIZE; i++)
            slopes[i] =
                (i < JOINT_STEP ? b.mean[i] - a.mean[i] : pose_log(&change).at[i - JOINT_STEP]) / step;
        for (int i = 0; i < JOINT_SIZE; i++) {
            for (int j = 0; j < JOINT_SIZE; j++)
                assert_near(2 * a.covariance[i][j] - doubled.covariance[i][j] / 2, slopes[i] * slopes[j],
                            2e-3 * (0.1 + fabs(slopes[i]) + fabs(slopes[j])));
        }
    }
}

static void the_cameras_carry_gravity_across_a_gap(void **state) {
    (void)state;
    inertial_state known = {.mean = {1, 1, 1, 0, 0, -9.81, 0.02}};
    inertial_state_bridge(&known, &(uncertain_pose){.mean = pose_exp(&(twist){{0, 0, 0, 1}}, acos(0))}, 1);
    assert_near(known.mean[STATE_GRAVITY + 1], 9.81, 1e-9);
    assert_near(known.mean[STATE_PARAMETERS + GYRO_BIAS], 0.02, 0);
    assert_near(inertial_state_deviation(&known, STATE_GRAVITY), 0, 0);
    assert_true(inertial_state_deviation(&known, STATE_VELOCITY) > 10);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(samples_are_kept_in_order_and_once),
        cmocka_unit_test(the_preintegrations_jacobian_is_its_finite_difference),
        cmocka_unit_test(the_predictions_covariance_follows_its_finite_difference),
        cmocka_unit_test(the_cameras_carry_gravity_across_a_gap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
