#include "odometry/path.h"

#include <math.h>
#include <string.h>

#include "odometry/matrix.h"

/* Keeps a covariance invertible where the pose is exact by definition. */
#define LEAST_VARIANCE 1e-14

/* The steps between two keyframes follow the same points, and so share some of their errors. */
#define KEYFRAME_INFLATION 1.25

void path_start(path *path) {
    uncertain_pose exact = {.mean = POSE_IDENTITY};
    *path = (struct path){POSE_IDENTITY, exact, exact, exact, exact, .by_rig = {{{0}}}};
}

/* The covariance of a sum of two errors that may be fully correlated, as those of successive predictions are:
 * their standard deviations add. */
static matrix6 add_correlated(const matrix6 *a, const matrix6 *b) {
    double a_scale[2], b_scale[2];
    for (int part = 0; part < 2; part++) {
        double a_size = LEAST_VARIANCE, b_size = LEAST_VARIANCE;
        for (int i = 3 * part; i < 3 * part + 3; i++) {
            a_size += a->at[i][i];
            b_size += b->at[i][i];
        }
        a_scale[part] = sqrt(1 + sqrt(b_size / a_size));
        b_scale[part] = sqrt(1 + sqrt(a_size / b_size));
    }
    matrix6 sum;
    for (int i = 0; i < 6; i++) {
        for (int j = 0; j < 6; j++)
            sum.at[i][j] =
                a_scale[i / 3] * a_scale[j / 3] * a->at[i][j] + b_scale[i / 3] * b_scale[j / 3] * b->at[i][j];
    }
    return sum;
}

void path_predict(path *path, const uncertain_pose *step) {
    path->previous = path->motion;
    path->step = *step;
    matrix6 carried = covariance_move(&step->mean, &path->previous.covariance);
    path->motion = (uncertain_pose){pose_multiply(&step->mean, &path->previous.mean),
                                    add_correlated(&carried, &step->covariance)};
}

void path_note_rig(path *path, const rig_jacobian *by_rig, const rig_filter *filter,
                   const rig_revision *revision) {
    twist made_up;
    matrix_multiply(path->by_rig.at[0], revision->change, 6, STEADY_TERMS, 1, made_up.at);
    rig_jacobian change;
    for (int i = 0; i < 6; i++) {
        for (int k = 0; k < STEADY_TERMS; k++)
            change.at[i][k] = by_rig->at[i][k] - path->by_rig.at[i][k];
    }
    path->by_rig = *by_rig;
    for (int i = 0; i < STEADY_TERMS; i++) {
        for (int k = 0; k < STEADY_TERMS; k++)
            path->rig_covariance[i][k] = filter->error_share * filter->covariance[i][k];
    }
    path->rig_covariance[STEADY_OFFSET][STEADY_OFFSET] += revision->offset_doubt;
    path->rig_step = (matrix6){0};
    matrix_add_propagated(change.at[0], path->rig_covariance[0], 6, STEADY_TERMS, path->rig_step.at[0]);
    /* The step also makes up for the error of those before it. */
    matrix_add_propagated(made_up.at, &(double){1}, 6, 1, path->rig_step.at[0]);
}

void path_correct(path *path, const uncertain_pose *motion) {
    path->motion = (uncertain_pose){pose_normalise(&motion->mean), motion->covariance};
    path->step = uncertain_pose_between(&path->motion, &path->previous);
    path->step.covariance = matrix6_add(&path->step.covariance, &path->rig_step, 1);
}

void path_widen(path *path, const matrix6 *covariance) {
    path->motion.covariance = matrix6_add(&path->motion.covariance, covariance, 1);
    path->step.covariance = matrix6_add(&path->step.covariance, covariance, 1);
}

void path_doubt_step(path *path, const matrix6 *covariance) {
    path->step.covariance = matrix6_add(&path->step.covariance, covariance, 1);
    path->reference.covariance = matrix6_add(&path->reference.covariance, covariance, 1);
}

void path_doubt_drift(path *path, double translation_m, double turn_rad) {
    matrix6 own = matrix6_diagonal(translation_m * translation_m, turn_rad * turn_rad),
            shared = matrix6_diagonal(translation_m * path->drift_m, turn_rad * path->drift_rad);
    path_doubt_step(path, &own);
    path->reference.covariance = matrix6_add(&path->reference.covariance, &shared, 2);
    path->drift_m += translation_m;
    path->drift_rad += turn_rad;
}

static void step_doubt_scale(uncertain_pose *step, double share) {
    twist along = {0};
    memcpy(along.at, step->mean.translation, sizeof step->mean.translation);
    matrix_add_propagated(along.at, &(double){share * share}, 6, 1, step->covariance.at[0]);
}

void path_doubt_scale(path *path, double share) {
    step_doubt_scale(&path->step, share);
    path->scale_doubt = fmax(path->scale_doubt, fabs(share));
}

static pose path_world_from_current(const path *path) {
    pose reference_from_current = pose_inverse(&path->motion.mean);
    return pose_multiply(&path->world_from_reference, &reference_from_current);
}

void path_set_reference(path *path) {
    pose world_from_current = path_world_from_current(path);
    path->world_from_reference = pose_normalise(&world_from_current);
    matrix_add_propagated(path->by_rig.at[0], path->rig_covariance[0], 6, STEADY_TERMS,
                          path->motion.covariance.at[0]);
    path->by_rig = (rig_jacobian){0};
    path->reference = uncertain_pose_multiply(&path->motion, &path->reference);
    path->motion = (uncertain_pose){.mean = POSE_IDENTITY};
}

pose path_left_from_rectified(const rig *rig) {
    pose rectified_from_left = {0};
    memcpy(rectified_from_left.rotation, rig->rectified_from_left, sizeof rig->rectified_from_left);
    rectified_from_left = pose_normalise(&rectified_from_left);
    return pose_inverse(&rectified_from_left);
}

static void covariance_publish(const rig *rig, const matrix6 *covariance, double published[36]) {
    pose turn = path_left_from_rectified(rig);
    matrix6 moved = covariance_move(&turn, covariance),
            least = matrix6_diagonal(LEAST_VARIANCE, LEAST_VARIANCE);
    moved = matrix6_add(&moved, &least, 1);
    memcpy(published, moved.at, sizeof moved.at);
}

void path_set_keyframe(path *path, const rig *rig, double keyframe_covariance[36]) {
    step_doubt_scale(&path->reference, path->scale_doubt);
    path->scale_doubt = path->drift_m = path->drift_rad = 0;
    matrix6 covariance = matrix6_add(&(matrix6){0}, &path->reference.covariance, KEYFRAME_INFLATION);
    covariance_publish(rig, &covariance, keyframe_covariance);
    path->reference = (uncertain_pose){.mean = POSE_IDENTITY};
}

void path_publish(const path *path, const rig *rig, pose_estimate *estimate) {
    pose turn = path_left_from_rectified(rig), rectified = path_world_from_current(path);
    /* Seen from the physical camera, a motion has its translation and its axis turned. */
    double quaternion[4];
    pose_quaternion(&rectified, quaternion);
    rotation_apply(turn.rotation, rectified.translation, estimate->position);
    rotation_apply(turn.rotation, quaternion, estimate->orientation);
    estimate->orientation[3] = quaternion[3];
    covariance_publish(rig, &path->step.covariance, estimate->covariance);
}
