/* Compares the gyroscope with the rotations that the cameras saw, and names the mistake where they differ. It
 * needs no estimate of the IMU's state, so a wrong IMU cannot mislead it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "odometry/inertial/history.h"
#include "odometry/rigid.h"

enum { GYRO_CHECK_STEPS = 64 };

typedef struct seen_turn {
    double from_s, to_s;
    double rate[3], variance; /* rad/s, in the IMU's axes; the variance is the sum of all three */
} seen_turn;

typedef struct gyro_check {
    size_t count; /* ever added */
    seen_turn turns[GYRO_CHECK_STEPS];
} gyro_check;

/* `step` is the IMU's, later_from_earlier. */
void gyro_check_add(gyro_check *check, double from_s, double to_s, const uncertain_pose *step);

typedef enum gyro_verdict {
    GYRO_UNTESTED, /* the rate of turn has not varied enough */
    GYRO_AGREES,
    GYRO_DISAGREES,
} gyro_verdict;

gyro_verdict gyro_check_judge(const gyro_check *check, const imu_history *history, double time_offset_s);

/* Writes the cause of a disagreement and its cure, or is false if no one mistake explains it. `configured_s`
 * is the time offset that the history's times already allow for. */
bool gyro_check_explain(const gyro_check *check, const imu_history *history, double configured_s, char *text,
                        size_t size);

/* Replaces the time offset if one within 60 ms fits the steps so far clearly better. A few are enough. */
bool gyro_check_correct_offset(const gyro_check *check, const imu_history *history, double *offset_s);
