/* Runs one pair on a device and on plain C, and asserts the same bytes. For the tests in this folder. */
#pragma once

#include "support/test.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "compute/backend.h"
#include "compute/match.h"
#include "compute/self_test.h"

typedef struct session {
    const backend *backend;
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

/* Skips the test, saying why, if this machine cannot run the device. A failed self-test is not such a reason.
 */
static inline device_info device_or_skip(const char *selector, const plan *plan) {
    static device_list list;
    error error;
    list.count = 0;
    assert_true(devices_select(selector, &list, &error));
    if (list.count > 0 && !list.devices[0].problem[0])
        list.devices[0].backend->match(&list.devices[0], plan);
    if (list.count == 0 || list.devices[0].problem[0]) {
        print_message("skipped: %s: %s\n", selector,
                      list.count ? list.devices[0].problem : "not on this machine");
        skip();
    }
    return list.devices[0];
}

static inline void session_compute(session *session, const plan *plan, const image pair[SIDES]) {
    error error;
    for (int side = 0; side < SIDES; side++)
        memcpy(session->pair + side * plan_image_pitch(plan), pair[side].pixels, image_bytes(&pair[side]));
    if (!session->backend->start(session->engine, 0, session->pair, plan->outputs, &error) ||
        !(session->results = session->backend->finish(session->engine, 0, &error)))
        fail_msg("%s", error.message);
}

static inline session session_open(const char *selector, const plan *plan) {
    device_info device = device_or_skip(selector, plan);
    session session = {.backend = device.backend};
    error error;
    if (!(session.engine = device.backend->open(&device, plan, 1, &error)) ||
        !(session.pair = device.backend->allocate_pair(session.engine, &error)))
        fail_msg("%s", error.message);
    return session;
}

static inline void session_close(session *session) {
    session->backend->free_pair(session->engine, session->pair);
    session->backend->close(session->engine);
}

static inline void assert_same_matches(const session *tested, const session *plain) {
    const keypoint_set *sets = plain->results->keypoints;
    keypoint_match *found = memory_zeroed(sets[LEFT].count, sizeof *found),
                   *expected = memory_zeroed(sets[LEFT].count, sizeof *found);
    error error;
    int count =
        match_keypoints(plain->backend, plain->engine, &sets[LEFT], &sets[RIGHT], 0.95F, expected, &error);
    assert_int_equal(
        match_keypoints(tested->backend, tested->engine, &sets[LEFT], &sets[RIGHT], 0.95F, found, &error),
        count);
    assert_memory_equal(found, expected, (size_t)count * sizeof *found);
    free(found);
    free(expected);
}

/* The device first gets the pair with its sides swapped, so that anything left over from a frame would show.
 * Returns the number of keypoints. */
static inline int assert_same_as_plain(const char *selector, const plan *plan, const image pair[SIDES]) {
    struct plan alone = *plan;
    alone.threads = 1;
    session tested = session_open(selector, plan), plain = session_open("cpu:scalar", &alone);
    session_compute(&tested, plan, (image[]){pair[RIGHT], pair[LEFT]});
    session_compute(&tested, plan, pair);
    session_compute(&plain, plan, pair);
    const char *difference = results_difference(tested.results, plain.results);
    if (difference)
        fail_msg("%s differs in its %s at %dx%d, %d layers, length %d", selector, difference, plan->width,
                 plan->height, plan->surf.layers[0], plan->surf.length);
    assert_same_matches(&tested, &plain);
    int count = (int)(plain.results->keypoints[LEFT].count + plain.results->keypoints[RIGHT].count);
    session_close(&tested);
    session_close(&plain);
    return count;
}

/* One cmocka test for each device, whose selector is the state. */
#define ON_DEVICE(test, selector)                                                                            \
    { #test " on " selector, test, NULL, NULL, selector }
#define ON_EVERY_DEVICE(test)                                                                                \
    ON_DEVICE(test, "cpu:scalar"), ON_DEVICE(test, "cpu:avx2"), ON_DEVICE(test, "cpu:avx512"),               \
        ON_DEVICE(test, "cuda")
