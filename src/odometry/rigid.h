/* Rigid motions and their uncertainty. A twist is a translation in metres, then a rotation in radians. */
#pragma once

#include <stdbool.h>

#include "camera/rotation.h"

#define POSE_IDENTITY ((pose){.rotation = ROTATION_IDENTITY})

typedef struct twist {
    double at[6];
} twist;

/* A covariance of twists, or its inverse. */
typedef struct matrix6 {
    double at[6][6];
} matrix6;

/* The covariance is of a twist applied on the left. */
typedef struct uncertain_pose {
    pose mean;
    matrix6 covariance;
} uncertain_pose;

pose pose_exp(const twist *twist, double factor);
twist pose_log(const pose *pose);
double twist_dot(const twist *a, const twist *b);

/* Removes the rounding errors that accumulate in long products. */
pose pose_normalise(const pose *input);

/* x y z w, with w not negative. */
void pose_quaternion(const pose *pose, double quaternion[4]);

matrix6 matrix6_diagonal(double translation, double rotation);
matrix6 matrix6_add(const matrix6 *a, const matrix6 *b, double b_factor);

/* A twist in frame b, from the same one in frame a. */
twist twist_move(const pose *b_from_a, const twist *in_a);

/* The covariance of twists in frame b, from that in frame a. */
matrix6 covariance_move(const pose *b_from_a, const matrix6 *covariance);

/* a b, and a times the inverse of b, where their errors are independent. */
uncertain_pose uncertain_pose_multiply(const uncertain_pose *a, const uncertain_pose *b);
uncertain_pose uncertain_pose_between(const uncertain_pose *a, const uncertain_pose *b);

/* The same step, as it is for a frame b that is fixed to a. */
uncertain_pose uncertain_pose_in_frame(const pose *b_from_a, const uncertain_pose *step);

/* Combines two independent estimates of one pose, unless their difference, squared in standard deviations, is
 * above `most_squared`. */
void uncertain_pose_fuse(uncertain_pose *estimate, const uncertain_pose *other, double most_squared);

/* Both read the lower triangle, and are false unless it is positive definite. */
bool matrix6_solve(const matrix6 *matrix, const twist *right, twist *solution);
bool matrix6_invert(const matrix6 *matrix, matrix6 *inverse);
