/* The filter of the rig's error, on made-up evidence. */
#include "support/test.h"

#include <math.h>

#include "odometry/rig_error.h"
#include "odometry/rigid.h"

static const rig RIG = {1200, 400, 700, 710, 590, 205, .baseline_m = 0.5};
static const twist STRAIGHT = {{0, 0, -1}}, TURN = {{0, 0, -0.3, 0, 0.07, 0}};

static double offset_in_force(const rig_filter *filter) {
    double change[STEADY_TERMS];
    rig_error_change(&(rig_error){0}, &filter->in_force, change);
    return change[STEADY_OFFSET];
}

/* Frames that each show this offset and pitch. */
static void follow(rig_filter *filter, int frames, const twist *step, double offset_px, double pitch_px) {
    pose motion = pose_exp(step, 1);
    for (int frame = 0; frame < frames; frame++) {
        const float *terms = filter->in_force.terms;
        rig_evidence evidence = {
            .row_information = {{1000, 0}, {0, 200}},
            .row_rhs = {1000 * (pitch_px - terms[RIG_PITCH]), -200 * terms[RIG_ROLL]},
            .information[STEADY_OFFSET][STEADY_OFFSET] = 1000,
            .rhs[STEADY_OFFSET] = 1000 * (offset_px - offset_in_force(filter)),
        };
        rig_filter_update(filter, &RIG, &motion, &evidence);
    }
}

static void a_small_offset_is_learnt_and_then_held_through_a_turn(void **state) {
    (void)state;
    rig_filter filter;
    rig_filter_start(&filter);
    follow(&filter, 50, &STRAIGHT, 0.3, 0);
    assert_near(filter.steady[STEADY_OFFSET], 0.3, 0.03);
    follow(&filter, 20, &TURN, -0.8, 0);
    assert_near(filter.steady[STEADY_OFFSET], 0.3, 0.03);
}

static void an_offset_that_perfect_lenses_would_show_is_measured_but_not_applied(void **state) {
    (void)state;
    rig_filter filter;
    rig_filter_start(&filter);
    follow(&filter, 200, &STRAIGHT, 0.01, 0);
    assert_near(filter.steady[STEADY_OFFSET], 0.01, 0.001);
    assert_near(offset_in_force(&filter), 0, 0.002);
}

static void a_large_error_is_learnt_at_once_and_put_down_to_yaw(void **state) {
    (void)state;
    rig_filter filter;
    rig_filter_start(&filter);
    follow(&filter, 100, &STRAIGHT, 0, 0);
    follow(&filter, 5, &STRAIGHT, 3, 0);
    assert_near(filter.steady[STEADY_OFFSET], 3, 0.2);
    assert_near(filter.in_force.terms[RIG_OFFSET], 0, 0.1);
    assert_true(filter.in_force.terms[RIG_YAW] < -2);
}

/* In a turn, a radial error looks much like an offset. */
static void a_lens_error_is_told_from_an_offset_up_to_its_limit(void **state) {
    (void)state;
    enum { RADIAL = STEADY_LENS + LENS_RADIAL };
    const double radials_px[] = {-9, 100}, learnt_px[] = {-9, 21.5};
    for (int trial = 0; trial < 2; trial++) {
        rig_filter filter;
        rig_filter_start(&filter);
        for (int frame = 0; frame < 100; frame++) {
            double offset = -offset_in_force(&filter),
                   radial = radials_px[trial] - filter.in_force.lens[LENS_RADIAL];
            pose motion = pose_exp(&TURN, 1);
            rig_evidence evidence = {
                .information = {[STEADY_OFFSET] = {400, [RADIAL] = 40}, [RADIAL] = {40, [RADIAL] = 5}},
                .rhs = {400 * offset + 40 * radial, [RADIAL] = 40 * offset + 5 * radial},
            };
            rig_filter_update(&filter, &RIG, &motion, &evidence);
        }
        assert_near(filter.in_force.lens[LENS_RADIAL], learnt_px[trial], 1);
        if (trial == 0)
            assert_near(filter.steady[STEADY_OFFSET], 0, 0.1);
    }
}

static void follow_slope(rig_filter *filter, double slope_px) {
    enum { SLOPE = STEADY_LENS + LENS_SLOPE };
    pose motion = pose_exp(&STRAIGHT, 1);
    rig_evidence evidence = {
        .information = {[STEADY_OFFSET] = {1000}, [SLOPE] = {[SLOPE] = 100}},
        .rhs[SLOPE] = 100 * (slope_px - filter->in_force.lens[LENS_SLOPE]),
    };
    rig_filter_update(filter, &RIG, &motion, &evidence);
}

/* As a hand-held camera with a rolling shutter gives them. */
static void only_evidence_that_lasts_makes_a_lens_error_jump(void **state) {
    (void)state;
    rig_filter filter;
    rig_filter_start(&filter);
    for (int frame = 0; frame < 40; frame++) {
        follow_slope(&filter, frame < 4 ? 0 : frame % 2 ? 8 : -8);
        assert_near(filter.in_force.lens[LENS_SLOPE], 0, 0.6);
    }
    for (int frame = 0; frame < 8; frame++)
        follow_slope(&filter, 8);
    assert_near(filter.in_force.lens[LENS_SLOPE], 8, 1.5);
}

static void a_row_error_is_applied_only_if_it_is_clear(void **state) {
    (void)state;
    rig_filter filter;
    rig_filter_start(&filter);
    follow(&filter, 200, &STRAIGHT, 0, 0.1);
    assert_near(filter.in_force.terms[RIG_PITCH], 0, 0.01);
    rig_filter_start(&filter);
    follow(&filter, 200, &STRAIGHT, 0, 1.4);
    assert_near(filter.in_force.terms[RIG_PITCH], 1.4, 0.25);
}

/* Against a right camera that is really turned, by the vector that Pose.right_rotation publishes. */
static void the_errors_terms_are_those_of_a_turned_camera(void **state) {
    (void)state;
    const rig_error error = {.terms = {[RIG_PITCH] = 0.7F, [RIG_ROLL] = -1.1F, [RIG_YAW] = 0.9F}};
    const float *terms = error.terms;
    pose turn = pose_exp(&(twist){{0, 0, 0, terms[RIG_PITCH], terms[RIG_YAW], terms[RIG_ROLL]}}, 1 / RIG.fx);
    uint64_t seed = 1;
    for (int trial = 0; trial < 20; trial++) {
        float x = (float)test_random(&seed, -80, 80) / 100, y = (float)test_random(&seed, -40, 40) / 100;
        double ray[3];
        rotation_apply(turn.rotation, (double[]){x, y, 1}, ray);
        assert_near(rig_error_of_disparity(&error, x, y), RIG.fx * (x - ray[0] / ray[2]), 0.01);
        assert_near(rig_error_of_row(&error, x, y), RIG.fx * (ray[1] / ray[2] - y), 0.01);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_small_offset_is_learnt_and_then_held_through_a_turn),
        cmocka_unit_test(an_offset_that_perfect_lenses_would_show_is_measured_but_not_applied),
        cmocka_unit_test(a_large_error_is_learnt_at_once_and_put_down_to_yaw),
        cmocka_unit_test(a_lens_error_is_told_from_an_offset_up_to_its_limit),
        cmocka_unit_test(only_evidence_that_lasts_makes_a_lens_error_jump),
        cmocka_unit_test(a_row_error_is_applied_only_if_it_is_clear),
        cmocka_unit_test(the_errors_terms_are_those_of_a_turned_camera),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
