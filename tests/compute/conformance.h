/* Runs every kernel on a device and on plain C, and asserts the same bytes and untouched guards around each
 * buffer. For the tests in this folder. */
#pragma once

#include "support/test.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "compute/devices.h"
#include "compute/self_test.h"
#include "device/list.h"
#include "stages/align/stage.h"
#include "stages/engine.h"
#include "stages/pyramid/stage.h"
#include "stages/table.h"

typedef struct gaps {
    int count;
    struct {
        uint8_t *at;
        size_t bytes;
    } list[512];
} gaps;

static gaps gaps_of_last_open;

static inline void gap_note(uint8_t *at, size_t bytes) {
    gaps *gaps = &gaps_of_last_open;
    assert_true(gaps->count < (int)COUNT_OF(gaps->list));
    gaps->list[gaps->count].at = at;
    gaps->list[gaps->count++].bytes = bytes;
}

enum { GUARD_BYTE = 0xA5, MOST_GUARD_BYTES = BLOCK_ALIGNMENT + LEAST_GAP_BYTES, TRACK_CASES = 60 };

typedef struct session {
    gaps gaps;
    engine *engine;
    uint8_t *pair;
    const pair_results *results;
} session;

static inline config *default_config(void) {
    error error;
    config *config = config_load(NULL, NULL, 0, &error);
    assert_non_null(config);
    return config;
}

static inline plan plan_for(const config *config, int width, int height) {
    return plan_make(config, &(rig){width, height, 400, 410, width / 2.0, height / 2.0, .baseline_m = 0.2});
}

/* For the sessions that are opened from now on. */
static bool acts_weakest;

/* Opening a device can take a second, so each stays open. Skips the test, saying why, if this machine has no
 * such device. Kernels that do not build are no such reason. */
static inline device_context *device_or_skip(const char *selector) {
    static struct {
        const char *selector;
        device_context *contexts[2];
    } opened[16];
    int place = 0;
    while (opened[place].selector && strcmp(opened[place].selector, selector) != 0)
        place++;
    opened[place].selector = selector;
    device_context **context = &opened[place].contexts[acts_weakest];
    if (*context)
        return *context;
    static device_list list;
    error error;
    list.count = 0;
    assert_true(devices_select(selector, &list, &error));
    if (list.count == 0 || list.devices[0].problem[0]) {
        print_message("skipped: %s: %s\n", selector,
                      list.count ? list.devices[0].problem : "not on this machine");
        skip();
    }
    *context = list.devices[0].family->open(&list.devices[0], &(device_options){opencl_source, acts_weakest},
                                            &error);
    if (!*context)
        fail_because("%s: %s", selector, error.message);
    return *context;
}

static inline void session_compute(session *session, const plan *plan, const image pair[SIDES]) {
    error error;
    for (int side = 0; side < SIDES; side++)
        memcpy(session->pair + side * plan_image_pitch(plan), pair[side].pixels, image_bytes(&pair[side]));
    if (!engine_start(session->engine, 0, session->pair, plan->outputs, &error) ||
        !(session->results = engine_finish(session->engine, 0, &error)))
        fail_because("%s", error.message);
}

static inline void session_copy(const session *session, void *to, const void *from, size_t bytes) {
    error error;
    if (!engine_copy(session->engine, to, from, bytes, &error))
        fail_because("%s", error.message);
}

static inline session session_open(const char *selector, const plan *plan) {
    device_context *device = device_or_skip(selector);
    session session = {0};
    struct plan watched = *plan;
    watched.watch_gap = gap_note;
    gaps_of_last_open.count = 0;
    error error;
    if (!(session.engine = engine_open(device, &watched, 1, &error)) ||
        !(session.pair = engine_allocate_pair(session.engine, &error)))
        fail_because("%s", error.message);
    session.gaps = gaps_of_last_open;
    uint8_t guard[MOST_GUARD_BYTES];
    memset(guard, GUARD_BYTE, sizeof guard);
    for (int i = 0; i < session.gaps.count; i++)
        session_copy(&session, session.gaps.list[i].at, guard, session.gaps.list[i].bytes);
    return session;
}

static inline int session_count_broken_guards(const session *session) {
    int broken = 0;
    for (int i = 0; i < session->gaps.count; i++) {
        uint8_t guard[MOST_GUARD_BYTES];
        session_copy(session, guard, session->gaps.list[i].at, session->gaps.list[i].bytes);
        for (size_t k = 0; k < session->gaps.list[i].bytes; k++)
            broken += guard[k] != GUARD_BYTE;
    }
    return broken;
}

static inline void session_close(session *session) {
    assert_int_equal(session_count_broken_guards(session), 0);
    engine_close(session->engine);
}

/* Random cells, and random requests that are near the truth for a pair whose sides were swapped in between.
 * False if the image is too small to hold any. */
static inline bool track_cases_make(const plan *plan, corner_cell cells[TRACK_CASES],
                                    track_request requests[TRACK_CASES]) {
    int right = divide_up(plan->width, 2) - CORNER_MARGIN,
        bottom = divide_up(plan->height, 2) - CORNER_MARGIN;
    uint64_t seed = (uint64_t)plan->width;
    for (int i = 0; i < TRACK_CASES && int_min(right, bottom) > CORNER_MARGIN; i++) {
        int x = test_random(&seed, CORNER_MARGIN, right - 1),
            y = test_random(&seed, CORNER_MARGIN, bottom - 1);
        cells[i] = (corner_cell){(int16_t)x,
                                 (int16_t)y,
                                 (int16_t)int_min(x + test_random(&seed, 1, 20), right),
                                 (int16_t)int_min(y + test_random(&seed, 1, 20), bottom),
                                 {(int16_t)(i % 3 ? 0 : test_random(&seed, -90, 90)),
                                  (int16_t)(i % 5 ? 0 : test_random(&seed, -9, 9))},
                                 .reach = (int16_t)(i % 2 * test_random(&seed, 1, 99))};
        float skew = (float)test_random(&seed, -100, 100) / 1000;
        int top_level = test_random(&seed, 0, pyramid_track_levels(plan) - 1);
        requests[i] = (track_request){{2.0F * x - 0.3F, 2.0F * y + skew},
                                      {2.0F * x + 30 * skew, 2.0F * y},
                                      {1 + skew, skew, -skew, 1},
                                      (float)test_random(&seed, 0, 8),
                                      5 * skew,
                                      top_level,
                                      (uint8_t)(i % 3 == 0 ? test_random(&seed, 0, top_level) : 0),
                                      i % 4 == 0,
                                      i % 7 == 0};
    }
    return int_min(right, bottom) > CORNER_MARGIN;
}

static inline void session_call(const session *session, const stage *call, void *task) {
    error error;
    if (!engine_call(session->engine, 0, call, task, CALL_WHOLE, &error))
        fail_because("%s", error.message);
}

static inline void assert_same_tracks(const session *tested, const session *plain, const plan *plan) {
    corner_cell cells[TRACK_CASES];
    track_request requests[TRACK_CASES];
    track_result results[2][2][TRACK_CASES];
    if (!track_cases_make(plan, cells, requests))
        return;
    for (int i = 0; i < 2; i++) {
        session_call(i ? plain : tested, &corners_call,
                     &(track_task){cells, TRACK_CASES, .results = results[i][0]});
        session_call(i ? plain : tested, &follow_call,
                     &(track_task){requests, TRACK_CASES, .results = results[i][1]});
    }
    assert_memory_equal(results[0], results[1], sizeof results[0]);
}

/* The name of the first result that differs, or NULL. */
static inline const char *sessions_differ(const session *tested, const session *plain, const plan *plan,
                                          bool with_calls) {
    error error;
    comparison comparison = {
        plan, {tested->engine, plain->engine}, {tested->results, plain->results}, false, &error};
    const char *difference = comparison_run(&comparison, with_calls);
    if (comparison.has_failed)
        fail_because("%s", error.message);
    return difference;
}

/* The device first gets the pair with its sides swapped, so that anything left over from a frame would show.
 * Returns the number of keypoints. */
static inline int assert_same_as_plain(const char *selector, const plan *plan, const image pair[SIDES]) {
    struct plan alone = *plan;
    alone.config.threads = 1;
    session tested = session_open(selector, plan), plain = session_open("cpu:scalar", &alone);
    for (int i = 0; i < 2; i++) {
        session *each = i ? &plain : &tested;
        session_compute(each, plan, (image[]){pair[RIGHT], pair[LEFT]});
        session_call(each, &corners_call, &(track_task){.keeps_reference = true});
        session_compute(each, plan, pair);
    }
    const char *difference = sessions_differ(&tested, &plain, plan, false);
    if (!difference) {
        assert_same_tracks(&tested, &plain, plan);
        difference = sessions_differ(&tested, &plain, plan, true);
    }
    if (difference)
        fail_because("%s differs in its %s at %dx%d, %d layers, length %d", selector, difference, plan->width,
                     plan->height, plan->config.surf.layers, plan->config.surf.length);
    int count = (int)(plain.results->keypoints[LEFT].count + plain.results->keypoints[RIGHT].count);
    session_close(&tested);
    session_close(&plain);
    return count;
}

/* Reads `[--time] [PATTERN]`, where the pattern picks tests, as "* on cuda" does. True for --time. */
static inline bool arguments_ask_for_times(int argc, char **argv) {
    bool timed = argc > 1 && strcmp(argv[1], "--time") == 0;
    if (argc > 1 + timed)
        cmocka_set_test_filter(argv[1 + timed]);
    return timed;
}

/* One cmocka test for each device, whose selector is the state. */
#define ON_DEVICE(test, selector)                                                                            \
    { #test " on " selector, test, NULL, NULL, selector }
#define ON_EVERY_GPU(test) ON_DEVICE(test, "cuda"), ON_DEVICE(test, "opencl")
#define ON_EVERY_DEVICE(test)                                                                                \
    ON_DEVICE(test, "cpu:scalar"), ON_DEVICE(test, "cpu:avx2"), ON_DEVICE(test, "cpu:avx512"),               \
        ON_DEVICE(test, "cpu:neon"), ON_EVERY_GPU(test)
