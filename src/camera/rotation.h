/* Rotations as 3x3 matrices, row by row. No result may overlap an argument. */
#pragma once

#include <stdbool.h>

#define ROTATION_IDENTITY                                                                                    \
    { 1, 0, 0, 0, 1, 0, 0, 0, 1 }

/* A point p becomes rotation p + translation. */
typedef struct pose {
    double rotation[9], translation[3];
} pose;

void rotation_apply(const double rotation[9], const double vector[3], double result[3]);
void rotation_apply_inverse(const double rotation[9], const double vector[3], double result[3]);

/* a b */
void rotation_multiply(const double a[9], const double b[9], double result[9]);

/* The rotation whose rows are `x_axis` normalised, and a z axis as near to `forward` as that allows. */
void rotation_from_axes(const double x_axis[3], const double forward[3], double result[9]);

/* From x, y, z and w, of length 1. */
void rotation_from_quaternion(const double quaternion[4], double result[9]);

/* From the axis times the angle in radians. */
void rotation_from_vector(const double vector[3], double result[9]);

/* Whether the matrix is a rotation, within the precision of three decimals. */
bool rotation_is_valid(const double matrix[9]);

/* From a 4x4 matrix, row by row. False if it is not a rigid transform. */
bool pose_read_matrix(const double m[16], pose *result);

/* A valid rotation that was written with few digits becomes orthonormal. */
void pose_make_exact(pose *a);

pose pose_inverse(const pose *a);

/* The inverse of a, after b. */
pose pose_relative(const pose *a, const pose *b);

/* b, then a. */
pose pose_multiply(const pose *a, const pose *b);
