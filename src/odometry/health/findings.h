/* The codes of Pose.findings, and how a check adds one. */
#pragma once

#include "compute/motion.h"

#define FINDING_SWAPPED "swapped"
#define FINDING_FROZEN "frozen"
#define FINDING_OUT_OF_STEP "out_of_step"
#define FINDING_RIG_CHANGED "rig_changed"
#define FINDING_CALIBRATION "calibration"
#define FINDING_FIXED_PATTERN "fixed_pattern"
#define FINDING_AMBIGUOUS "ambiguous"
#define FINDING_POOR_IMAGE "poor_image"
#define FINDING_IMU "imu"

/* The text gives the cause and the remedy. Of a frame's findings with one code, the first stays, and a later
 * one returns NULL. */
finding *findings_add(pose_estimate *pose, const char *code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
