/* Every device against plain C on one thread, on seeded random sizes, settings and pictures. With --time, it
 * also prints what each kernel of each device takes. */
#include "random_cases.h"

#include <stdio.h>

#include "base/clock.h"
#include "stages/match/stage.h"

static config *settings;

static int check_random_case(const char *selector, uint64_t *seed, int width, int height) {
    config config = random_settings(settings, seed);
    return check_random_pair(selector, seed, plan_for(&config, width, height));
}

static void random_cases(void **selector) {
    uint64_t seed = 1;
    int keypoints = 0;
    for (int i = 0; i < 40; i++) {
        int width = test_random(&seed, 20, 330), height = test_random(&seed, 20, 280);
        keypoints += check_random_case(*selector, &seed, width, height);
    }
    assert_true(keypoints > 2000);
}

/* Sizes at which an octave's last tile, or the last strip of one, has a single row or column of candidates.
 */
static void tiles_at_the_edges(void **selector) {
    uint64_t seed = 3;
    config config = *settings;
    config.surf.threshold = 0;
    config.surf.max_features = 0;
    static const int sides[] = {53, 68, 106, 148, 232};
    for (size_t i = 0; i < COUNT_OF(sides); i++)
        assert_true(check_random_pair(*selector, &seed,
                                      plan_for(&config, sides[COUNT_OF(sides) - 1 - i], sides[i])) > 0);
}

static void extreme_shapes(void **selector) {
    static const int shapes[][2] = {{1, 1},   {2, 1},   {1, 2},    {2, 2},    {3, 5},     {22, 22},  {23, 23},
                                    {31, 32}, {64, 33}, {8192, 1}, {1, 8192}, {8192, 40}, {40, 8192}};
    uint64_t seed = 2;
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        check_random_case(*selector, &seed, shapes[i][0], shapes[i][1]);
}

static void a_repeating_pattern(void **selector) {
    config config = *settings;
    config.threads = 3;
    config.surf.max_features = config.binary.max_features = 300;
    plan plan = plan_for(&config, 400, 300);
    device_or_skip(*selector);
    image picture = dotted_picture(plan.width, plan.height);
    assert_int_equal(assert_same_as_plain(*selector, &plan, (image[]){picture, picture}), 600);
    free(picture.pixels);
}

static void a_black_pair_has_no_keypoints(void **selector) {
    static uint8_t pixels[100 * 80];
    config config = *settings;
    config.surf.threshold = 0;
    plan plan = plan_for(&config, 100, 80);
    image black = {100, 80, .pixels = pixels};
    assert_int_equal(assert_same_as_plain(*selector, &plan, (image[]){black, black}), 0);
}

static void a_stray_write_breaks_a_guard(void **selector) {
    plan plan = plan_for(settings, 30, 30);
    session session = session_open(*selector, &plan);
    assert_int_equal(session_count_broken_guards(&session), 0);
    uint8_t *after_last_buffer = session.gaps.list[session.gaps.count - 1].at;
    session_copy(&session, after_last_buffer, &(uint8_t){0}, 1);
    assert_int_equal(session_count_broken_guards(&session), 1);
    session_copy(&session, after_last_buffer, &(uint8_t){GUARD_BYTE}, 1);
    session_close(&session);
}

/* Those that run on demand are timed by the host's clock. */
static void time_on_demand(const session *session, const plan *plan, profile *profile) {
    static keypoint_match matches[MAX_KEYPOINTS];
    corner_cell cells[TRACK_CASES];
    track_request requests[TRACK_CASES];
    track_result results[TRACK_CASES];
    const keypoint_set *sets = session->results->keypoints;
    assert_true(track_cases_make(plan, cells, requests));
    int64_t times_ns[4] = {clock_now_ns()};
    session_call(session, &corners_call, &(track_task){cells, TRACK_CASES, .results = results});
    times_ns[1] = clock_now_ns();
    session_call(session, &follow_call, &(track_task){requests, TRACK_CASES, .results = results});
    times_ns[2] = clock_now_ns();
    session_call(session, plan->matcher, &(match_task){{&sets[LEFT], &sets[RIGHT]}, 1, matches, 0});
    times_ns[3] = clock_now_ns();
    static const char *const names[] = {"60 corners", "60 follows", "nearest"};
    for (int i = 0; i < 3; i++)
        profile_add(profile, names[i], (double)(times_ns[i + 1] - times_ns[i]) / NS_PER_MS);
}

static void print_times(void **selector) {
    enum { WIDTH = 752, HEIGHT = 480, RUNS = 9 };
    uint64_t seed = 5;
    plan plan = plan_for(settings, WIDTH, HEIGHT);
    plan.config.threads = 1;
    device_or_skip(*selector);
    image pair[SIDES] = {random_picture(&seed, WIDTH, HEIGHT), random_picture(&seed, WIDTH, HEIGHT)};
    plan.geometry.maps[LEFT] = plan.geometry.maps[RIGHT] = random_map(&seed, WIDTH, HEIGHT);
    make_stereo(&seed, pair);
    session session = session_open(*selector, &plan);
    session_compute(&session, &plan, pair);
    error error;
    session_call(&session, &corners_call, &(track_task){.keeps_reference = true});
    profile best = {0};
    for (int run = 0; run < RUNS; run++) {
        profile times = {0};
        assert_true(engine_profile(session.engine, session.pair, plan.outputs, &times, &error));
        time_on_demand(&session, &plan, &times);
        for (int i = 0; i < times.count && run > 0; i++)
            times.kernels[i].time_ms = fmin(times.kernels[i].time_ms, best.kernels[i].time_ms);
        best = times;
    }
    for (int i = 0; i < best.count; i++)
        printf("%-11s %-17s %9.1f us\n", (const char *)*selector, best.kernels[i].name,
               1000 * best.kernels[i].time_ms);
    session_close(&session);
    free(plan.geometry.maps[LEFT]);
    free(pair[LEFT].pixels);
    free(pair[RIGHT].pixels);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        ON_EVERY_DEVICE(random_cases),
        ON_EVERY_DEVICE(tiles_at_the_edges),
        ON_EVERY_DEVICE(extreme_shapes),
        ON_EVERY_DEVICE(a_repeating_pattern),
        ON_EVERY_DEVICE(a_black_pair_has_no_keypoints),
        ON_EVERY_DEVICE(a_stray_write_breaks_a_guard),
    };
    const struct CMUnitTest timings[] = {ON_EVERY_DEVICE(print_times)};
    settings = default_config();
    bool timed = arguments_ask_for_times(argc, argv);
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    if (timed)
        failed += cmocka_run_group_tests(timings, NULL, NULL);
    config_free(settings);
    return failed;
}
