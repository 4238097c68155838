#include "compute/self_test.h"

#include <stdlib.h>

#include "base/memory.h"
#include "device/list.h"
#include "stages/engine.h"
#include "stages/table.h"

/* Odd, so that every kernel has a ragged edge, and large enough for keypoints in three octaves. */
enum { TEST_WIDTH = 181, TEST_HEIGHT = 133, TEST_PIXELS = TEST_WIDTH * TEST_HEIGHT };

plan self_test_plan(const config *config) {
    plan plan = plan_make(config, &(rig){TEST_WIDTH, TEST_HEIGHT, 150, 151, 90, 66, .baseline_m = 0.1});
    plan.config.surf.threshold = 10;
    plan.config.surf.max_features = plan.config.binary.max_features = 100;
    plan.config.threads = 1;
    /* What the real images need is the figure to give a user whose limit is too low. */
    plan.config.limits.memory_mib = 0;
    plan.has_short_launches = true;
    return plan;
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

/* Both sides are raw. Only one has a mask, so that kernels run with one and without. */
static geometry geometry_invent(void) {
    geometry geometry = {.masks[RIGHT] = memory_zeroed(TEST_PIXELS, 1)};
    for (int side = 0; side < SIDES; side++)
        geometry.maps[side] = memory_zeroed(TEST_PIXELS, sizeof(rectify_entry));
    for (int i = 0; i < TEST_PIXELS; i++) {
        int x = i % TEST_WIDTH, y = i / TEST_WIDTH;
        geometry.masks[RIGHT][i] = x < 60 || x > 100 || y > 70;
        for (int side = 0; side < SIDES; side++)
            geometry.maps[side][i] =
                rectify_entry_make(x + 0.03 * y - 0.3 * side, 1.02 * y - 0.01 * x, TEST_WIDTH, TEST_HEIGHT);
    }
    return geometry;
}

/* Fills one half of the comparison. */
static bool pattern_compute(comparison *comparison, int half, device_context *context) {
    const plan *plan = comparison->plan;
    engine *engine = comparison->engines[half] = engine_open(context, plan, 1, comparison->error);
    uint8_t *pair = engine ? engine_allocate_pair(engine, comparison->error) : NULL;
    if (!pair)
        return false;
    for (int side = 0; side < SIDES; side++) {
        uint8_t *pixels = pair + (size_t)side * plan_image_pitch(plan);
        for (int i = 0; i < TEST_PIXELS; i++)
            pixels[i] = pattern_at(i % TEST_WIDTH + 7 * side, i / TEST_WIDTH);
    }
    return engine_start(engine, 0, pair, plan->outputs, comparison->error) &&
           (comparison->results[half] = engine_finish(engine, 0, comparison->error));
}

static device_context *plain_open(error *error) {
    device_list *list = memory_zeroed(1, sizeof *list);
    devices_select("cpu:scalar", list, error);
    device_context *context = cpu_family.open(&list->devices[0], NULL, error);
    free(list);
    return context;
}

bool self_test_run(device_context *context, const plan *plan, device_info *device, error *error) {
    struct plan raw = *plan;
    raw.geometry = geometry_invent();
    device_context *plain = plain_open(error);
    comparison comparison = {&raw, .error = error};
    bool has_run = pattern_compute(&comparison, 0, context) && pattern_compute(&comparison, 1, plain);
    const char *difference = has_run ? comparison_run(&comparison, true) : NULL;
    if (has_run)
        engine_list_kernels(comparison.engines[0], device);
    engine_close(comparison.engines[0]);
    engine_close(comparison.engines[1]);
    cpu_family.close(plain);
    geometry_free(&raw.geometry);
    if (difference)
        return error_set(
            error, ERROR_DEVICE,
            "it failed the self-test: it computes other %s than plain C does. Update its driver, rebuild "
            "without extra compiler flags, and report it if that does not help",
            difference);
    return has_run && !comparison.has_failed;
}
