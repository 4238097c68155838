#include "track/course.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"

/* One standard deviation of what cars, drones and hands do: changes of speed, and speeds where none is known.
 */
#define ACCELERATION_M_S2 2.0
#define TURN_ACCELERATION_RAD_S2 1.0
#define SPEED_M_S 10.0
#define TURN_RAD_S 0.5

/* A camera that has been lost for this long is no longer taken to move on. */
#define LONGEST_COAST_S 2.0

/* The fit takes the points' errors to be independent. By the next keyframe, the warps have left errors that
 * neighbours share; this is what they add on the rendered sample. Steps between frames cancel them. */
#define KEYFRAME_INFLATION 1.75

/* Keeps a covariance invertible where the pose is exact by definition. */
#define LEAST_VARIANCE 1e-14

void course_start(course *course, int64_t time_ns) {
    *course = (struct course){
        .world_from_keyframe = POSE_IDENTITY,
        .motion = POSE_IDENTITY,
        .located = POSE_IDENTITY,
        .time_ns = time_ns,
        .period_s = 0.05,
    };
}

/* How wrong a prediction is after this long. */
static matrix6 drift_covariance(const course *course, double lost_s) {
    double distance =
        course->velocity_span_s > 0 ? ACCELERATION_M_S2 * lost_s * lost_s / 2 : SPEED_M_S * lost_s;
    double angle =
        course->velocity_span_s > 0 ? TURN_ACCELERATION_RAD_S2 * lost_s * lost_s / 2 : TURN_RAD_S * lost_s;
    /* The velocity itself was measured over a frame, and is that much out of date. */
    double stale = 1 + course->period_s / lost_s;
    return matrix6_diagonal(distance * distance * stale * stale, fmin(angle * angle * stale * stale, 3.3));
}

void course_predict(course *course, int64_t time_ns) {
    /* A clock that stands or steps back says nothing, so the period stays. */
    if (time_ns > course->time_ns)
        course->period_s = fmax((double)((uint64_t)time_ns - (uint64_t)course->time_ns) / NS_PER_S, 1e-4);
    course->time_ns = time_ns;
    course->previous = course->motion;
    course->previous_covariance = course->covariance;
    double was_lost_s = course->lost_s;
    course->lost_s += course->period_s;
    pose coasted = pose_exp(&course->velocity, fmin(course->lost_s, LONGEST_COAST_S));
    course->motion = pose_multiply(&coasted, &course->located);

    matrix6 drift = drift_covariance(course, course->lost_s), none = {0};
    matrix6 carried = covariance_move(&coasted, &course->located_covariance);
    course->covariance = matrix6_add(&carried, &drift, 1);
    /* The step takes the share of the drift that arises in it: the errors of successive steps are alike. */
    double share = 1 - was_lost_s * was_lost_s / (course->lost_s * course->lost_s);
    course->step_covariance = matrix6_add(&none, &drift, share * share);
}

void course_correct(course *course, const pose *motion, const matrix6 *covariance) {
    pose keyframe_from_located = pose_inverse(&course->located),
         keyframe_from_previous = pose_inverse(&course->previous);
    pose since_located = pose_multiply(motion, &keyframe_from_located),
         step = pose_multiply(motion, &keyframe_from_previous);
    /* Frames that arrive in a burst carry times that say little about the speed. */
    if (4 * course->lost_s > course->velocity_span_s) {
        course->velocity = pose_log(&since_located);
        for (int i = 0; i < 6; i++)
            course->velocity.at[i] /= course->lost_s;
    }
    course->velocity_span_s = fmax(course->lost_s, course->velocity_span_s / 2);
    matrix6 earlier = covariance_move(&step, &course->previous_covariance);
    course->step_covariance = matrix6_add(covariance, &earlier, 1);
    course->lost_s = 0;
    course->motion = course->located = pose_tidy(motion);
    course->covariance = course->located_covariance = *covariance;
}

void course_doubt(course *course) {
    matrix6 unknown = matrix6_diagonal(SPEED_M_S * SPEED_M_S, TURN_RAD_S * TURN_RAD_S);
    course->covariance = matrix6_add(&course->covariance, &unknown, 1);
    course->step_covariance = matrix6_add(&course->step_covariance, &unknown, 1);
}

static pose left_from_rectified(const rig *rig) {
    pose rectified_from_left = {0};
    memcpy(rectified_from_left.rotation, rig->rectified_from_left, sizeof rig->rectified_from_left);
    rectified_from_left = pose_tidy(&rectified_from_left);
    return pose_inverse(&rectified_from_left);
}

static void covariance_publish(const rig *rig, const matrix6 *covariance, double published[36]) {
    pose turn = left_from_rectified(rig);
    matrix6 moved = covariance_move(&turn, covariance),
            least = matrix6_diagonal(LEAST_VARIANCE, LEAST_VARIANCE);
    moved = matrix6_add(&moved, &least, 1);
    memcpy(published, moved.at, sizeof moved.at);
}

static pose course_world_from_current(const course *course) {
    pose keyframe_from_current = pose_inverse(&course->motion);
    return pose_multiply(&course->world_from_keyframe, &keyframe_from_current);
}

void course_rebase(course *course, const rig *rig, double keyframe_covariance[36]) {
    matrix6 covariance = matrix6_add(&(matrix6){0}, &course->covariance, KEYFRAME_INFLATION);
    covariance_publish(rig, &covariance, keyframe_covariance);
    pose world_from_current = course_world_from_current(course);
    course->world_from_keyframe = pose_tidy(&world_from_current);
    course->motion = course->located = POSE_IDENTITY;
    course->covariance = course->located_covariance = (matrix6){0};
    course->lost_s = 0;
}

void course_publish(const course *course, const rig *rig, pose_estimate *estimate) {
    pose turn = left_from_rectified(rig), rectified = course_world_from_current(course);
    /* Seen from the physical camera, a motion has its translation and its axis turned. */
    double quaternion[4];
    pose_quaternion(&rectified, quaternion);
    rotation_apply(turn.rotation, rectified.translation, estimate->position);
    rotation_apply(turn.rotation, quaternion, estimate->orientation);
    estimate->orientation[3] = quaternion[3];
    covariance_publish(rig, &course->step_covariance, estimate->covariance);
}
