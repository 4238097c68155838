#include "support/test.h"

#include "base/clock.h"
#include "track/course.h"

static void locate(course *course, int64_t time_ms, double driven_m) {
    matrix6 covariance = matrix6_diagonal(1e-6, 1e-8);
    pose motion = pose_exp(&(twist){{0, 0, -1}}, driven_m);
    course_predict(course, time_ms * NS_PER_MS);
    course_correct(course, &motion, &covariance);
}

static void a_prediction_spans_skipped_frames(void **state) {
    (void)state;
    course course;
    course_start(&course, 0);
    locate(&course, 100, 1);
    course_predict(&course, 400 * NS_PER_MS);
    assert_near(course.motion.translation[2], -4, 1e-9);
}

static void a_burst_of_frames_leaves_the_velocity(void **state) {
    (void)state;
    course course;
    course_start(&course, 0);
    locate(&course, 100, 1);
    locate(&course, 101, 2);
    course_predict(&course, 201 * NS_PER_MS);
    assert_near(course.motion.translation[2], -3, 1e-9);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_prediction_spans_skipped_frames),
        cmocka_unit_test(a_burst_of_frames_leaves_the_velocity),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
