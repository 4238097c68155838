/* Compares the size of the accelerations that the cameras see with the accelerometer's, which shows a wrong
 * baseline or focal length. Both pass through one band-pass filter, which takes out gravity, the bias and the
 * cameras' noise. It needs no estimate of the IMU's state. */
#pragma once

#include "odometry/inertial/preintegration.h"
#include "odometry/rigid.h"

/* It outlasts a gap in the steps. */
typedef struct scale_evidence {
    double products[3]; /* means of passed[0]^2, passed[0] passed[1] and passed[1]^2 */
    double duration_s;
    double error; /* of the ratio */
} scale_evidence;

typedef struct scale_check {
    scale_evidence evidence;
    double duration_s, last_s, last_step_s;
    /* In the IMU's axes at the last frame. */
    double last_velocity[3];         /* the cameras' mean over the last step */
    double last_gain[3];             /* what the accelerometer added from that mean to the step's end */
    double slow[2][3], passed[2][3]; /* the accelerometer's, then the cameras' */
} scale_check;

/* `step` is the IMU's as the cameras saw it, later_from_earlier, and `delta` is over the same time. */
void scale_check_add(scale_check *check, double to_s, const pose *step, const preintegrated *delta);

/* The cameras' lengths over the true ones, or 1 unless that is clearly wrong. */
double scale_check_ratio(const scale_check *check);
