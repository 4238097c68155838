#include "odometry/rigid.h"

#include <math.h>
#include <stddef.h>

#include "base/maths.h"
#include "odometry/matrix.h"

/* I + a K + b K^2, where K is the cross product with `w`. */
static void rodrigues(const double w[3], double a, double b, double result[9]) {
    const double k[9] = {0, -w[2], w[1], w[2], 0, -w[0], -w[1], w[0], 0};
    double squared = maths_dot(w, w);
    for (int i = 0; i < 9; i++)
        result[i] = (i % 4 == 0) * (1 - b * squared) + a * k[i] + b * w[i / 3] * w[i % 3];
}

/* sin t / t, (1 - cos t) / t^2 and (t - sin t) / t^3, by their series where those quotients lose digits. */
static void exp_factors(double squared, double factors[3]) {
    double angle = sqrt(squared), sine = angle < 0.01 ? 0 : maths_sin(angle);
    factors[1] = angle < 0.01 ? 0.5 - squared / 24 * (1 - squared / 30) : (1 - maths_cos(angle)) / squared;
    factors[2] =
        angle < 0.01 ? (1 - squared / 20 * (1 - squared / 42)) / 6 : (angle - sine) / (squared * angle);
    factors[0] = 1 - squared * factors[2];
}

pose pose_exp(const twist *twist, double factor) {
    double scaled[6], factors[3], bend[9];
    for (int i = 0; i < 6; i++)
        scaled[i] = factor * twist->at[i];
    const double *w = scaled + 3;
    pose result;
    exp_factors(maths_dot(w, w), factors);
    rodrigues(w, factors[0], factors[1], result.rotation);
    rodrigues(w, factors[1], factors[2], bend);
    rotation_apply(bend, scaled, result.translation);
    return result;
}

twist pose_log(const pose *pose) {
    double q[4], factors[3], unbend[9];
    twist result;
    pose_quaternion(pose, q);
    double sine = sqrt(maths_dot(q, q)), *w = result.at + 3;
    double scale = sine > 0 ? 2 * maths_atan2(sine, q[3]) / sine : 0;
    for (int i = 0; i < 3; i++)
        w[i] = scale * q[i];
    double squared = maths_dot(w, w);
    exp_factors(squared, factors);
    rodrigues(w, -0.5, squared < 1e-4 ? 1.0 / 12 : (1 - factors[0] / (2 * factors[1])) / squared, unbend);
    rotation_apply(unbend, pose->translation, result.at);
    return result;
}

pose pose_normalise(const pose *input) {
    pose result = *input;
    rotation_from_axes(input->rotation, input->rotation + 6, result.rotation);
    return result;
}

void pose_quaternion(const pose *pose, double quaternion[4]) {
    /* Each row is the quaternion times four of one of its elements; the largest is the exact one. */
    const double *r = pose->rotation;
    const double rows[4][4] = {
        {1 + r[0] - r[4] - r[8], r[1] + r[3], r[2] + r[6], r[7] - r[5]},
        {r[1] + r[3], 1 - r[0] + r[4] - r[8], r[5] + r[7], r[2] - r[6]},
        {r[2] + r[6], r[5] + r[7], 1 - r[0] - r[4] + r[8], r[3] - r[1]},
        {r[7] - r[5], r[2] - r[6], r[3] - r[1], 1 + r[0] + r[4] + r[8]},
    };
    int best = 3;
    for (int i = 0; i < 3; i++)
        best = rows[i][i] > rows[best][best] ? i : best;
    const double *row = rows[best];
    double length = sqrt(maths_dot(row, row) + row[3] * row[3]);
    for (int i = 0; i < 4; i++)
        quaternion[i] = row[i] / (row[3] < 0 ? -length : length);
}

matrix6 matrix6_diagonal(double translation, double rotation) {
    matrix6 result = {0};
    for (int i = 0; i < 6; i++)
        result.at[i][i] = i < 3 ? translation : rotation;
    return result;
}

matrix6 matrix6_add(const matrix6 *a, const matrix6 *b, double b_factor) {
    matrix6 sum;
    for (int i = 0; i < 36; i++)
        sum.at[i / 6][i % 6] = a->at[i / 6][i % 6] + b_factor * b->at[i / 6][i % 6];
    return sum;
}

twist twist_move(const pose *b_from_a, const twist *in_a) {
    twist moved;
    double cross[9], swung[3];
    rotation_apply(b_from_a->rotation, in_a->at, moved.at);
    rotation_apply(b_from_a->rotation, in_a->at + 3, moved.at + 3);
    matrix_cross(b_from_a->translation, cross);
    rotation_apply(cross, moved.at + 3, swung);
    for (int i = 0; i < 3; i++)
        moved.at[i] += swung[i];
    return moved;
}

matrix6 covariance_move(const pose *b_from_a, const matrix6 *covariance) {
    const double *t = b_from_a->translation, cross[9] = {0, -t[2], t[1], t[2], 0, -t[0], -t[1], t[0], 0};
    double lever[9];
    rotation_multiply(cross, b_from_a->rotation, lever);
    matrix6 adjoint = {0}, half = {0}, moved = {0};
    for (int i = 0; i < 9; i++) {
        adjoint.at[i / 3][i % 3] = adjoint.at[3 + i / 3][3 + i % 3] = b_from_a->rotation[i];
        adjoint.at[i / 3][3 + i % 3] = lever[i];
    }
    for (int i = 0; i < 36; i++) {
        for (int k = 0; k < 6; k++)
            half.at[i / 6][i % 6] += adjoint.at[i / 6][k] * covariance->at[k][i % 6];
    }
    for (int row = 0; row < 6; row++) {
        for (int column = 0; column <= row; column++) {
            for (int k = 0; k < 6; k++)
                moved.at[row][column] += half.at[row][k] * adjoint.at[column][k];
            moved.at[column][row] = moved.at[row][column];
        }
    }
    return moved;
}

uncertain_pose uncertain_pose_multiply(const uncertain_pose *a, const uncertain_pose *b) {
    matrix6 carried = covariance_move(&a->mean, &b->covariance);
    return (uncertain_pose){pose_multiply(&a->mean, &b->mean), matrix6_add(&a->covariance, &carried, 1)};
}

uncertain_pose uncertain_pose_between(const uncertain_pose *a, const uncertain_pose *b) {
    pose inverse = pose_inverse(&b->mean), between = pose_multiply(&a->mean, &inverse);
    matrix6 carried = covariance_move(&between, &b->covariance);
    return (uncertain_pose){between, matrix6_add(&a->covariance, &carried, 1)};
}

uncertain_pose uncertain_pose_in_frame(const pose *b_from_a, const uncertain_pose *step) {
    pose a_from_b = pose_inverse(b_from_a), half = pose_multiply(&step->mean, &a_from_b);
    return (uncertain_pose){pose_multiply(b_from_a, &half), covariance_move(b_from_a, &step->covariance)};
}

void uncertain_pose_fuse(uncertain_pose *estimate, const uncertain_pose *other, double most_squared) {
    pose inverse = pose_inverse(&estimate->mean), between = pose_multiply(&other->mean, &inverse);
    twist difference = pose_log(&between), weighed, change = {0};
    matrix6 spread = matrix6_add(&estimate->covariance, &other->covariance, 1), unit = matrix6_diagonal(1, 1);
    double squared;
    if (!matrix6_solve(&spread, &difference, &weighed))
        return;
    matrix_multiply(difference.at, weighed.at, 1, 6, 1, &squared);
    if (squared < most_squared && kalman_update(change.at, estimate->covariance.at[0], 6, unit.at[0],
                                                difference.at, other->covariance.at[0], 6)) {
        pose correction = pose_exp(&change, 1);
        estimate->mean = pose_multiply(&correction, &estimate->mean);
    }
}

/* The lower factor, with the inverses of its diagonal. */
static bool cholesky(const matrix6 *matrix, matrix6 *factor) {
    for (int row = 0; row < 6; row++) {
        for (int column = 0; column <= row; column++) {
            double rest = matrix->at[row][column];
            for (int k = 0; k < column; k++)
                rest -= factor->at[row][k] * factor->at[column][k];
            /* The sums were floats, so less than this is rounding. */
            if (column == row && !(rest > 1e-6 * matrix->at[row][row] && isfinite(rest)))
                return false;
            factor->at[row][column] = column == row ? 1 / sqrt(rest) : rest * factor->at[column][column];
        }
    }
    return true;
}

static void substitute(const matrix6 *factor, double x[6]) {
    for (int row = 0; row < 6; row++) {
        for (int k = 0; k < row; k++)
            x[row] -= factor->at[row][k] * x[k];
        x[row] *= factor->at[row][row];
    }
    for (int row = 5; row >= 0; row--) {
        for (int k = row + 1; k < 6; k++)
            x[row] -= factor->at[k][row] * x[k];
        x[row] *= factor->at[row][row];
    }
}

bool matrix6_solve(const matrix6 *matrix, const twist *right, twist *solution) {
    matrix6 factor;
    if (!cholesky(matrix, &factor))
        return false;
    *solution = *right;
    substitute(&factor, solution->at);
    return true;
}

bool matrix6_invert(const matrix6 *matrix, matrix6 *inverse) {
    matrix6 factor;
    if (!cholesky(matrix, &factor))
        return false;
    *inverse = matrix6_diagonal(1, 1);
    for (int i = 0; i < 6; i++)
        substitute(&factor, inverse->at[i]);
    return true;
}

double twist_dot(const twist *a, const twist *b) {
    return maths_dot(a->at, b->at) + maths_dot(a->at + 3, b->at + 3);
}
