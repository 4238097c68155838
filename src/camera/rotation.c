#include "camera/rotation.h"

#include <math.h>
#include <string.h>

#include "base/maths.h"

static void cross(const double a[3], const double b[3], double result[3]) {
    for (int i = 0; i < 3; i++)
        result[i] = a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3];
}

static void normalise(const double vector[3], double result[3]) {
    double length = sqrt(maths_dot(vector, vector));
    for (int i = 0; i < 3; i++)
        result[i] = vector[i] / length;
}

void rotation_apply(const double rotation[9], const double vector[3], double result[3]) {
    for (size_t i = 0; i < 3; i++)
        result[i] = maths_dot(rotation + 3 * i, vector);
}

void rotation_apply_inverse(const double rotation[9], const double vector[3], double result[3]) {
    for (int i = 0; i < 3; i++)
        result[i] = rotation[i] * vector[0] + rotation[3 + i] * vector[1] + rotation[6 + i] * vector[2];
}

void rotation_multiply(const double a[9], const double b[9], double result[9]) {
    for (size_t row = 0; row < 3; row++)
        rotation_apply_inverse(b, a + 3 * row, result + 3 * row);
}

void rotation_from_axes(const double x_axis[3], const double forward[3], double result[9]) {
    double down[3];
    normalise(x_axis, result);
    cross(forward, result, down);
    normalise(down, result + 3);
    cross(result, result + 3, result + 6);
}

void rotation_from_quaternion(const double quaternion[4], double result[9]) {
    const double x = quaternion[0], y = quaternion[1], z = quaternion[2], w = quaternion[3];
    const double matrix[9] = {1 - 2 * (y * y + z * z), 2 * (x * y - z * w),     2 * (x * z + y * w),
                              2 * (x * y + z * w),     1 - 2 * (x * x + z * z), 2 * (y * z - x * w),
                              2 * (x * z - y * w),     2 * (y * z + x * w),     1 - 2 * (x * x + y * y)};
    memcpy(result, matrix, sizeof matrix);
}

void rotation_from_vector(const double vector[3], double result[9]) {
    double angle = sqrt(maths_dot(vector, vector)), scale = angle > 0 ? maths_sin(angle / 2) / angle : 0;
    rotation_from_quaternion(
        (double[]){scale * vector[0], scale * vector[1], scale * vector[2], maths_cos(angle / 2)}, result);
}

bool rotation_is_valid(const double matrix[9]) {
    double nearest[9];
    rotation_from_axes(matrix, matrix + 6, nearest);
    for (int i = 0; i < 9; i++)
        if (!(fabs(matrix[i] - nearest[i]) < 0.003))
            return false;
    return true;
}

bool pose_read_matrix(const double m[16], pose *result) {
    *result = (pose){{m[0], m[1], m[2], m[4], m[5], m[6], m[8], m[9], m[10]}, {m[3], m[7], m[11]}};
    return rotation_is_valid(result->rotation) &&
           fabs(m[12]) + fabs(m[13]) + fabs(m[14]) + fabs(m[15] - 1) <= 1e-6;
}

void pose_make_exact(pose *a) {
    double nearest[9];
    rotation_from_axes(a->rotation, a->rotation + 6, nearest);
    for (int i = 0; i < 9; i++)
        a->rotation[i] = nearest[i] + 0.0; /* the sum turns -0 into 0 */
}

pose pose_inverse(const pose *a) {
    pose result;
    for (int i = 0; i < 9; i++)
        result.rotation[i] = a->rotation[i % 3 * 3 + i / 3];
    rotation_apply(result.rotation, a->translation, result.translation);
    for (int i = 0; i < 3; i++)
        result.translation[i] = -result.translation[i];
    return result;
}

pose pose_multiply(const pose *a, const pose *b) {
    pose result;
    rotation_multiply(a->rotation, b->rotation, result.rotation);
    rotation_apply(a->rotation, b->translation, result.translation);
    for (int i = 0; i < 3; i++)
        result.translation[i] += a->translation[i];
    return result;
}

pose pose_relative(const pose *a, const pose *b) {
    pose inverse = pose_inverse(a);
    return pose_multiply(&inverse, b);
}
