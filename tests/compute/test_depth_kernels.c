/* Dense depth on every device against plain C, on seeded random sizes, ranges, scenes, masks and maps. */
#include "random_cases.h"

#include "stages/depth/maths.h"
#include "stages/depth/stage.h"

static config *settings;

/* Slanted patches all over the range, and some that match nothing, which leave speckles of all sizes. */
static void scene_make(uint64_t *seed, const image pair[SIDES], int max_disparity) {
    int width = pair[LEFT].width, height = pair[LEFT].height;
    for (int patch = 0; patch < 4 + width * height / 800; patch++) {
        int reach = patch == 0 ? width + height : test_random(seed, 4, 40);
        int left = patch ? test_random(seed, 0, width - 1) : 0,
            top = patch ? test_random(seed, 0, height - 1) : 0;
        int disparity = test_random(seed, 0, int_min(left + 20, max_disparity + 8));
        bool is_noise = patch % 4 == 3;
        for (int y = top; y < int_min(top + reach, height); y++) {
            for (int x = left; x < int_min(left + reach, width); x++) {
                int match = int_max(x - disparity - (y - top) % 64 / 8, 0);
                int grey = is_noise ? test_random(seed, 0, 255) : pair[RIGHT].pixels[y * width + match];
                pair[LEFT].pixels[y * width + x] = (uint8_t)(grey * 3 / 4 + test_random(seed, 20, 22));
            }
        }
    }
}

static disparity_map session_match(session *session, const plan *plan, const image pair[SIDES]) {
    disparity_map map;
    session_compute(session, plan, pair);
    session_call(session, &depth_call, &map);
    return map;
}

/* The device first gets the sides swapped, so that anything left over would show. Returns how many pixels are
 * known. */
static int assert_same_depth(const char *selector, const plan *plan, const image pair[SIDES]) {
    struct plan alone = *plan;
    alone.config.threads = 1;
    session tested = session_open(selector, plan), plain = session_open("cpu:scalar", &alone);
    session_match(&tested, plan, (image[]){pair[RIGHT], pair[LEFT]});
    disparity_map found = session_match(&tested, plan, pair), expected = session_match(&plain, plan, pair);
    int known = 0;
    for (int i = 0; i < plan->width * plan->height; i++) {
        if (found.values[i] != expected.values[i])
            fail_because("%s has %d, not %d, at (%d, %d) of %dx%d with %d disparities", selector,
                         found.values[i], expected.values[i], i % plan->width, i / plan->width, plan->width,
                         plan->height, plan->config.depth.max_disparity);
        known += expected.values[i] != DISPARITY_UNKNOWN;
    }
    session_close(&tested);
    session_close(&plain);
    return known;
}

/* One case in two is on the smallest GPU, with short launches. */
static int check_case(const char *selector, uint64_t *seed, int width, int height, int max_disparity) {
    device_or_skip(selector);
    config config = *settings;
    config.threads = test_random(seed, 1, 5);
    config.depth = (depth_settings){true, max_disparity};
    bool is_small = test_random(seed, 0, 1);
    if (is_small)
        config.limits = (limit_settings){.block_threads = 64, .shared_kib = 16, .compute_capability = 5};
    plan plan = plan_for(&config, width, height);
    plan.has_short_launches = is_small;
    image pair[SIDES];
    bool is_raw = test_random(seed, 0, 3) == 0 && width > 1 && height > 1;
    rectify_entry *map = is_raw ? random_map(seed, width, height) : NULL;
    for (int side = 0; side < SIDES; side++) {
        pair[side] = random_picture(seed, width, height);
        plan.geometry.maps[side] = map;
        uint8_t *mask = plan.geometry.masks[side] =
            test_random(seed, 0, 2) ? NULL : random_picture(seed, width, height).pixels;
        for (int i = 0; mask && i < width * height; i++)
            mask[i] = mask[i] < 235;
    }
    scene_make(seed, pair, max_disparity);
    int known = assert_same_depth(selector, &plan, pair);
    for (int side = 0; side < SIDES; side++) {
        free(pair[side].pixels);
        free(plan.geometry.masks[side]);
    }
    free(map);
    return known;
}

static void every_range(void **selector) {
    static const int ranges[] = {32, 64, 64, 65, 128, 128, 128, 160, 256, 256, 300, 384, 448, 512};
    uint64_t seed = 1;
    for (size_t i = 0; i < COUNT_OF(ranges); i++) {
        int width = ranges[i] + test_random(&seed, 20, 90),
            height = ranges[i] > 256 ? 20 : test_random(&seed, 30, 170) * 128 / int_max(ranges[i], 128);
        assert_true(check_case(*selector, &seed, width, height, ranges[i]) > width * height / 5);
    }
}

static void extreme_shapes(void **selector) {
    static const int shapes[][2] = {{1, 1},   {2, 1},   {1, 2},    {3, 5},    {32, 32}, {37, 33},
                                    {69, 80}, {641, 9}, {1290, 6}, {8192, 1}, {1, 8192}};
    uint64_t seed = 2;
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        check_case(*selector, &seed, shapes[i][0], shapes[i][1], i % 2 ? 128 : 64);
}

static void a_blank_pair_has_no_depth(void **selector) {
    static uint8_t pixels[100 * 50];
    config config = *settings;
    plan plan = plan_for(&config, 100, 50);
    image blank = {100, 50, .pixels = memset(pixels, 200, sizeof pixels)};
    assert_int_equal(assert_same_depth(*selector, &plan, (image[]){blank, blank}), 0);
}

static void what_does_not_fit_is_refused(void **selector) {
    config config = *settings;
    config.limits.memory_mib = 100;
    plan plan = plan_for(&config, 1226, 370);
    error error;
    assert_null(engine_open(device_or_skip(*selector), &plan, 1, &error));
    assert_non_null(strstr(error.message, "MiB of its memory"));
    assert_non_null(strstr(error.message, "lower depth.max_disparity"));
}

static int compare_disparities(const void *a, const void *b) {
    return *(const uint16_t *)a - *(const uint16_t *)b;
}

static void the_median_is_of_the_known(void **state) {
    (void)state;
    uint64_t seed = 3;
    for (int trial = 0; trial < 20000; trial++) {
        neighbours around;
        int known = 0;
        for (int i = 0; i < 9; i++) {
            bool is_known = test_random(&seed, 0, 8) > trial % 9 - 1;
            around.values[i] = (uint16_t)(is_known ? test_random(&seed, 0, 32767) : DISPARITY_UNKNOWN);
            known += is_known;
        }
        neighbours sorted = around;
        qsort(sorted.values, 9, sizeof *sorted.values, compare_disparities);
        bool has_median = known >= 3 || around.values[4] != DISPARITY_UNKNOWN;
        assert_int_equal(depth_median(around),
                         has_median ? sorted.values[(known - 1) / 2] : DISPARITY_UNKNOWN);
    }
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        ON_EVERY_DEVICE(every_range),
        ON_EVERY_DEVICE(extreme_shapes),
        ON_EVERY_DEVICE(a_blank_pair_has_no_depth),
        ON_EVERY_GPU(what_does_not_fit_is_refused),
        cmocka_unit_test(the_median_is_of_the_known),
    };
    settings = default_config();
    settings->surf.enabled = settings->tracking.enabled = false;
    settings->depth.enabled = true;
    arguments_ask_for_times(argc, argv);
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    config_free(settings);
    return failed;
}
