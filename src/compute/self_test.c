#include "compute/self_test.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "compute/backend.h"
#include "compute/match.h"

/* Odd, so that every kernel has a ragged edge, and large enough for keypoints in three octaves. */
enum { TEST_WIDTH = 181, TEST_HEIGHT = 133, TEST_KEYPOINTS = 100, TEST_CELLS = 24 };

static bool differs(const void *a, const void *b, size_t bytes) {
    return !a != !b || (a && memcmp(a, b, bytes) != 0);
}

static const char *keypoints_difference(const keypoint_set *a, const keypoint_set *b) {
    size_t count = a->count, floats = count * sizeof(float);
    if (a->count != b->count || a->descriptor_length != b->descriptor_length)
        return "keypoint count";
    if (differs(a->xy, b->xy, 2 * floats) || differs(a->size, b->size, floats) ||
        differs(a->response, b->response, floats) || differs(a->octave, b->octave, count) ||
        differs(a->laplacian, b->laplacian, count))
        return "keypoints";
    if (differs(a->angle, b->angle, floats))
        return "angles";
    if (differs(a->descriptors, b->descriptors, floats * a->descriptor_length) ||
        differs(a->descriptors_i8, b->descriptors_i8, count * a->descriptor_length))
        return "descriptors";
    return NULL;
}

static const char *level_difference(const pyramid_level *a, const pyramid_level *b) {
    size_t bytes = (size_t)a->width * (size_t)a->height * sizeof(float);
    if (a->width != b->width || a->height != b->height || differs(a->intensity, b->intensity, bytes))
        return "pyramid";
    return differs(a->dx, b->dx, bytes) || differs(a->dy, b->dy, bytes) ? "gradients" : NULL;
}

static bool stereo_differs(const stereo_set *a, const stereo_set *b) {
    size_t words = a->count * sizeof(uint32_t);
    return a->count != b->count || differs(a->left_index, b->left_index, words) ||
           differs(a->uvu, b->uvu, 3 * words) || differs(a->xyz, b->xyz, 3 * words);
}

const char *results_difference(const pair_results *a, const pair_results *b) {
    const char *found = a->outputs != b->outputs || a->level_count != b->level_count ? "outputs" : NULL;
    for (int side = 0; side < SIDES; side++) {
        if (!found && a->outputs & OUTPUT_IMAGES &&
            differs(a->images[side].pixels, b->images[side].pixels, image_bytes(&a->images[side])))
            found = "rectified images";
        for (int i = 0; !found && a->outputs & OUTPUT_PYRAMID && i < a->level_count; i++)
            found = level_difference(&a->levels[side][i], &b->levels[side][i]);
        if (!found && a->outputs & OUTPUT_FEATURES)
            found = keypoints_difference(&a->keypoints[side], &b->keypoints[side]);
    }
    if (!found && a->outputs & OUTPUT_STEREO && stereo_differs(&a->stereo, &b->stereo))
        found = "stereo points";
    return found;
}

/* Random squares of five sizes, added up. */
static uint8_t pattern_at(int x, int y) {
    uint32_t sum = 0;
    for (uint32_t side = 2; side <= 32; side *= 2) {
        uint32_t hash =
            ((uint32_t)x / side * 73856093U) ^ ((uint32_t)y / side * 19349663U) ^ (side * 83492791U);
        hash = (hash ^ (hash >> 15)) * 2246822519U;
        sum += hash >> 24;
    }
    return (uint8_t)(sum / 5);
}

typedef struct trial {
    const backend *backend;
    engine *engine;
    uint8_t *pair;
    int match_count;
    keypoint_match matches[TEST_KEYPOINTS];
    track_result tracked[2][TEST_CELLS];
} trial;

/* Starts tracks, and follows them into the same image from a wrong guess. */
static bool trial_track(trial *trial, const plan *plan, error *error) {
    corner_cell cells[TEST_CELLS];
    track_request requests[TEST_CELLS];
    for (int i = 0; i < TEST_CELLS; i++) {
        int16_t left = (int16_t)(CORNER_MARGIN + i % 6 * 13), top = (int16_t)(CORNER_MARGIN + i / 6 * 14);
        cells[i] = (corner_cell){left, top, (int16_t)(left + 13), (int16_t)(top + 14)};
    }
    const backend *backend = trial->backend;
    if (!backend->track(trial->engine, 0, &(track_task){NULL, cells, TEST_CELLS, trial->tracked[0]}, error) ||
        !backend->keep_reference(trial->engine, 0, error))
        return false;
    for (int i = 0; i < TEST_CELLS; i++) {
        const track_result *start = &trial->tracked[0][i];
        requests[i] = (track_request){
            start->at,        {start->at.x + 2.3F, start->at.y - 1.1F}, {1.02F, 0.03F, -0.03F, 0.99F},
            start->disparity, .top_level = i % plan->track_levels,      .is_rough = i % 5 == 0};
    }
    return backend->track(trial->engine, 0, &(track_task){requests, NULL, TEST_CELLS, trial->tracked[1]},
                          error);
}

static const pair_results *trial_run(trial *trial, device_info *device, const plan *plan, error *error) {
    trial->backend = device->backend;
    trial->backend->match(device, plan);
    /* What is needed for the real images is the figure to give a user whose limit is too low. */
    struct plan unlimited = *plan;
    unlimited.limits.memory_mib = 0;
    if (device->problem[0] || !(trial->engine = trial->backend->open(device, &unlimited, 1, error)) ||
        !(trial->pair = trial->backend->allocate_pair(trial->engine, error)))
        return NULL;
    for (int side = 0; side < SIDES; side++) {
        uint8_t *pixels = trial->pair + (size_t)side * plan_image_pitch(plan);
        for (int i = 0; i < TEST_WIDTH * TEST_HEIGHT; i++)
            pixels[i] = pattern_at(i % TEST_WIDTH + 7 * side, i / TEST_WIDTH);
    }
    if (!trial->backend->start(trial->engine, 0, trial->pair, plan->outputs, error))
        return NULL;
    const pair_results *results = trial->backend->finish(trial->engine, 0, error);
    if (results)
        trial->match_count = match_keypoints(trial->backend, trial->engine, &results->keypoints[LEFT],
                                             &results->keypoints[RIGHT], 0.9F, trial->matches, error);
    bool ok = results && trial->match_count >= 0 && (!plan->track_levels || trial_track(trial, plan, error));
    return ok ? results : NULL;
}

static void trial_close(trial *trial) {
    if (trial->pair)
        trial->backend->free_pair(trial->engine, trial->pair);
    if (trial->engine)
        trial->backend->close(trial->engine);
}

/* The user's settings choose the kernels. The changes only make sure that all of them have work. */
static plan trial_plan(const config *config) {
    plan plan = plan_make(config, &(rig){TEST_WIDTH, TEST_HEIGHT, 150, 151, 90, 66, .baseline_m = 0.1});
    plan.surf.threshold = 10;
    plan.surf.capacity = TEST_KEYPOINTS;
    plan.threads = 1;
    plan.has_short_launches = true;
    for (int side = 0; side < SIDES; side++) {
        rectify_entry *map = memory_zeroed((size_t)TEST_WIDTH * TEST_HEIGHT, sizeof *map);
        plan.geometry.maps[side] = map;
        for (int y = 0; y < TEST_HEIGHT; y++) {
            for (int x = 0; x < TEST_WIDTH; x++)
                *map++ = rectify_entry_make(x + 0.03 * y - 0.3 * side, 1.02 * y - 0.01 * x, TEST_WIDTH,
                                            TEST_HEIGHT);
        }
    }
    return plan;
}

bool self_test_run(device_info *device, const config *config, error *error) {
    plan plan = trial_plan(config);
    device_list *plain = memory_zeroed(1, sizeof *plain);
    trial tested = {0}, reference = {0};
    const pair_results *results = trial_run(&tested, device, &plan, error), *expected = NULL;
    if (results && devices_select("cpu:scalar", plain, error))
        expected = trial_run(&reference, &plain->devices[0], &plan, error);
    const char *difference = expected ? results_difference(results, expected) : NULL;
    if (expected && !difference &&
        (tested.match_count != reference.match_count ||
         differs(tested.matches, reference.matches, (size_t)tested.match_count * sizeof(keypoint_match))))
        difference = "matches";
    if (expected && !difference && differs(tested.tracked, reference.tracked, sizeof tested.tracked))
        difference = "tracks";
    if (difference)
        device_reject(
            device,
            "it failed the self-test: it computes other %s than plain C does. Update its driver, rebuild "
            "without extra compiler flags, and report it if that does not help",
            difference);
    trial_close(&tested);
    trial_close(&reference);
    free(plain);
    geometry_free(&plan.geometry);
    return expected && !difference;
}
