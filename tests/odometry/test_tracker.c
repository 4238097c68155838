/* The tracker on the CPU, sliding sideways past two textured walls: the upper one is twice as far. */
#include "support/test.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "odometry/tracker.h"
#include "odometry/tracker_state.h"

enum { WIDTH = 320, HEIGHT = 240, NEAR_PX = 16, GRID = 128 };
static const rig RIG = {WIDTH,
                        HEIGHT,
                        300,
                        300,
                        159.5,
                        119.5,
                        0.1,
                        .rectified_from_left = ROTATION_IDENTITY,
                        .body_from_left = {.rotation = ROTATION_IDENTITY}};

typedef struct walk {
    config *config;
    compute *compute;
    tracker *tracker;
    image pair[SIDES];
    tracker_frame frame;
    double right_row_px; /* how much lower the right image is */
} walk;

static double noise_at(double x, double y) {
    static uint8_t grid[GRID][GRID];
    static uint64_t seed = 1;
    for (int i = seed == 1 ? 0 : GRID * GRID; i < GRID * GRID; i++)
        grid[i / GRID][i % GRID] = (uint8_t)test_random(&seed, 0, 255);
    double sum = 0;
    for (int corner = 0; corner < 4; corner++) {
        int column = (int)floor(x) + corner % 2, row = (int)floor(y) + corner / 2;
        double u = 1 - fabs(x - column), v = 1 - fabs(y - row);
        sum += u * u * (3 - 2 * u) * v * v * (3 - 2 * v) * grid[row & (GRID - 1)][column & (GRID - 1)];
    }
    return sum;
}

static walk walk_open(void) {
    error error;
    walk walk = {.config =
                     config_load_for_library("{device: cpu, threads: 1, surf: {enabled: false}}", &error)};
    assert_non_null(walk.config);
    assert_non_null(walk.compute = compute_open(walk.config, &RIG, &error));
    assert_non_null(walk.tracker = tracker_open(walk.compute, &RIG, 600, true, &error));
    assert_true(compute_allocate_pair(walk.compute, walk.pair, &error));
    return walk;
}

static void walk_close(walk *walk) {
    tracker_close(walk->tracker);
    compute_close(walk->compute);
    config_free(walk->config);
}

static const motion_results *walk_to(walk *walk, double x_m, double brightness) {
    for (int side = 0; side < SIDES; side++) {
        for (int i = 0; i < WIDTH * HEIGHT; i++) {
            int row = i / WIDTH;
            double disparity = row < HEIGHT / 2 ? NEAR_PX / 2 : NEAR_PX;
            double x = i % WIDTH + disparity * (x_m / RIG.baseline_m + side),
                   y = row - side * walk->right_row_px;
            walk->pair[side].pixels[i] =
                (uint8_t)(brightness * (noise_at(x / 4.3, y / 4.3) + noise_at(x / 17, y / 17)) / 2);
        }
    }
    error error;
    tracker_frame *frame = &walk->frame;
    assert_true(compute_start(walk->compute, 0, walk->pair, OUTPUT_TRACKING, &error));
    frame->pair = walk->pair;
    const motion_results *results = tracker_find_pose(walk->tracker, frame, &error);
    assert_true(results && tracker_finish_tracks(walk->tracker, frame, &error));
    assert_non_null(compute_finish(walk->compute, 0, &error));
    frame->index++;
    frame->time_ns += 50 * NS_PER_MS;
    return results;
}

static void most_tracks_outlast_several_keyframes(void **state) {
    (void)state;
    walk walk = walk_open();
    const motion_results *results = NULL;
    for (int frame = 0; frame <= 12; frame++) {
        results = walk_to(&walk, 0.03 * frame, 1);
        assert_false(results->pose.is_lost);
        assert_near(results->pose.position[0], 0.03 * frame, 0.001);
    }
    uint32_t oldest = 0;
    for (uint32_t i = 0; i < results->tracks.count; i++)
        oldest += results->tracks.age[i] == 12;
    assert_true(results->keyframe_number >= 2 && 2 * oldest > results->tracks.count);
    walk_close(&walk);
}

/* The velocity changes at each frame, so constant velocity misses the near wall by twice the jolt. */
static void a_prediction_that_misses_by_a_few_pixels_takes_one_pass(void **state) {
    (void)state;
    const double jolts_px[CLOSE_LEVELS] = {0.1, 0.7, 2};
    for (int level = 0; level < CLOSE_LEVELS; level++) {
        walk walk = walk_open();
        for (int frame = 0; frame < 12; frame++) {
            double x_m = (3 * frame + jolts_px[level] * (frame % 2)) * RIG.baseline_m / NEAR_PX;
            const motion_results *results = walk_to(&walk, x_m, 1);
            assert_false(results->pose.is_lost);
            assert_near(results->pose.position[0], x_m, 0.001);
            const track_request *last = walk.tracker->pose_tracker.requests;
            assert_true(frame < 8 ||
                        (walk.tracker->search.is_close && !last->is_rough && last->top_level == level));
        }
        walk_close(&walk);
    }
}

static void a_jolt_beyond_the_reach_of_one_pass_is_still_followed(void **state) {
    (void)state;
    for (int jolt_px = 3; jolt_px < 30; jolt_px += 5) {
        walk walk = walk_open();
        for (int frame = 0; frame < 8; frame++)
            walk_to(&walk, 0.02 * frame, 1);
        double x_m = 0.16 + jolt_px * RIG.baseline_m / NEAR_PX;
        const motion_results *results = walk_to(&walk, x_m, 1);
        assert_true(walk.tracker->search.is_close && !results->pose.is_lost);
        assert_near(results->pose.position[0], x_m, 0.001);
        walk_close(&walk);
    }
}

static void a_dark_frame_is_predicted_and_the_same_tracks_go_on(void **state) {
    (void)state;
    walk walk = walk_open();
    for (int frame = 0; frame < 3; frame++)
        walk_to(&walk, 0.02 * frame, 1);
    const motion_results *results = walk_to(&walk, 0.06, 0);
    assert_true(results->pose.is_lost && !results->pose.is_keyframe && results->tracks.count == 0);
    assert_near(results->pose.position[0], 0.06, 0.001);
    results = walk_to(&walk, 0.1, 0.6);
    assert_false(results->pose.is_lost);
    assert_near(results->pose.position[0], 0.1, 0.001);
    assert_int_equal(results->tracks.age[0], 4);
    walk_close(&walk);
}

static void the_right_image_is_matched_in_two_dimensions(void **state) {
    (void)state;
    walk walk = walk_open();
    walk.right_row_px = 0.8;
    const motion_results *results = NULL;
    for (int frame = 0; frame < 40; frame++)
        results = walk_to(&walk, 0.08 * frame, 1);
    const track_set *tracks = &results->tracks;
    uint32_t right = 0;
    for (uint32_t i = 0; i < tracks->count; i++)
        right += fabsf(tracks->v_right[i] - tracks->uvu[i][1] - 0.8F) < 0.1F && tracks->sigma[i][2] > 0;
    assert_true(right > 0.75 * tracks->count);
    assert_near(results->pose.right_rotation[0] * RIG.fx, -0.6, 0.3);
    walk_close(&walk);
}

static void a_new_segment_starts_at_the_origin_with_new_tracks(void **state) {
    (void)state;
    walk walk = walk_open();
    walk_to(&walk, 0, 1);
    uint64_t first_id = walk_to(&walk, 0.02, 1)->tracks.id[0];
    walk.frame.segment++;
    const motion_results *results = walk_to(&walk, 0.04, 1);
    assert_true(results->pose.is_keyframe && results->tracks.id[0] > first_id && results->tracks.age[0] == 0);
    assert_near(results->pose.position[0], 0, 0);
    walk_close(&walk);
}

static void an_urgent_pose_changes_no_result(void **state) {
    (void)state;
    walk walks[2] = {walk_open(), walk_open()};
    walks[1].frame.is_pose_urgent = true;
    for (int frame = 0; frame <= 10; frame++) {
        const motion_results *plain = walk_to(&walks[0], 0.03 * frame, 1),
                             *urgent = walk_to(&walks[1], 0.03 * frame, 1);
        assert_memory_equal(plain->pose.position, urgent->pose.position, sizeof plain->pose.position);
        assert_int_equal(plain->tracks.count, urgent->tracks.count);
        assert_memory_equal(plain->tracks.uvu, urgent->tracks.uvu,
                            plain->tracks.count * sizeof *plain->tracks.uvu);
    }
    walk_close(&walks[0]);
    walk_close(&walks[1]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_urgent_pose_changes_no_result),
        cmocka_unit_test(most_tracks_outlast_several_keyframes),
        cmocka_unit_test(a_prediction_that_misses_by_a_few_pixels_takes_one_pass),
        cmocka_unit_test(a_jolt_beyond_the_reach_of_one_pass_is_still_followed),
        cmocka_unit_test(a_dark_frame_is_predicted_and_the_same_tracks_go_on),
        cmocka_unit_test(the_right_image_is_matched_in_two_dimensions),
        cmocka_unit_test(a_new_segment_starts_at_the_origin_with_new_tracks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
