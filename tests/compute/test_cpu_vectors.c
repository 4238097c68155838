/* What can go wrong in the CPU's vector kernels alone. */
#include "conformance.h"

#include "stages/surf/stage.h"

/* Vectors read past the end of a row of scratch, where earlier work may have left integers that are NaNs. */
static void leftovers_lose_no_keypoint(void **selector) {
    enum { WIDTH = 150, HEIGHT = 200 };
    static uint8_t pixels[WIDTH * HEIGHT];
    uint64_t seed = 1;
    for (int i = 0; i < WIDTH * HEIGHT; i++)
        pixels[i] = (uint8_t)test_random(&seed, 0, 255);
    config *config = default_config();
    config->threads = 1;
    plan plan = plan_for(config, WIDTH, HEIGHT);
    config_free(config);
    image pair[SIDES] = {{WIDTH, HEIGHT, .pixels = pixels}, {WIDTH, HEIGHT, .pixels = pixels}};
    session tested = session_open(*selector, &plan), plain = session_open("cpu:scalar", &plan);
#if SLAMD_SURF
    const surf_buffers *surf = placement_buffers(engine_placement(tested.engine), &surf_detect_stage);
    memset(surf->scratch.start, 0xFF, surf->scratch.pitch * sizeof(float));
#endif
    session_compute(&tested, &plan, pair);
    session_compute(&plain, &plan, pair);
    assert_true(plain.results->keypoints[LEFT].count > 100);
    assert_int_equal(tested.results->keypoints[LEFT].count, plain.results->keypoints[LEFT].count);
    assert_null(sessions_differ(&tested, &plain, &plan, false));
    session_close(&tested);
    session_close(&plain);
}

static plan plan_by_default(int width, int height, int most_features) {
    config *config = default_config();
    config->surf.max_features = most_features;
    plan plan = plan_for(config, width, height);
    config_free(config);
    return plan;
}

/* Bright spots on black, as large as the second layer's middle lobe, overflow its 16-bit sums. */
static void the_highest_contrast_keeps_its_responses(void **selector) {
    enum { WIDTH = 300, HEIGHT = 120 };
    static uint8_t pixels[WIDTH * HEIGHT];
    uint64_t seed = 1;
    for (int i = 0; i < WIDTH * HEIGHT; i++) {
        bool is_spot = i % WIDTH % 31 < 7 && i / WIDTH % 37 < 11;
        pixels[i] = (uint8_t)(is_spot ? test_random(&seed, 245, 255) : test_random(&seed, 0, 10));
    }
    plan plan = plan_by_default(WIDTH, HEIGHT, 1000);
    image view = {WIDTH, HEIGHT, .pixels = pixels};
    assert_true(assert_same_as_plain(*selector, &plan, (image[]){view, view}) > 0);
}

/* The last pair's responses are a guess at where the selection will end, which is far too high here. */
static void an_image_that_fades_keeps_its_keypoints(void **selector) {
    enum { WIDTH = 200, HEIGHT = 150, MOST = 40 };
    static uint8_t pixels[2][WIDTH * HEIGHT];
    uint64_t seed = 1;
    for (int i = 0; i < WIDTH * HEIGHT; i++) {
        pixels[0][i] = (uint8_t)test_random(&seed, 0, 255);
        pixels[1][i] = pixels[0][i] / 2;
    }
    plan plan = plan_by_default(WIDTH, HEIGHT, MOST);
    image strong = {WIDTH, HEIGHT, .pixels = pixels[0]}, faint = {WIDTH, HEIGHT, .pixels = pixels[1]};
    session tested = session_open(*selector, &plan), fresh = session_open("cpu:scalar", &plan);
    session_compute(&tested, &plan, (image[]){strong, strong});
    session_compute(&tested, &plan, (image[]){strong, faint});
    session_compute(&fresh, &plan, (image[]){strong, faint});
    assert_int_equal(tested.results->keypoints[RIGHT].count,
                     SLAMD_SURF ? MOST : fresh.results->keypoints[RIGHT].count);
    assert_null(sessions_differ(&tested, &fresh, &plan, false));
    session_close(&tested);
    session_close(&fresh);
}

/* The right image's coarse levels are then made when a request first needs them. */
static void tracks_need_no_pyramid_output(void **selector) {
    enum { WIDTH = 240, HEIGHT = 180 };
    static uint8_t pixels[WIDTH * HEIGHT];
    for (int y = 0; y < HEIGHT; y++) {
        for (int x = 0; x < WIDTH; x++)
            pixels[y * WIDTH + x] = (uint8_t)(128 + 60 * sin(0.21 * x + 0.05 * y) + 60 * sin(0.17 * y));
    }
    plan whole = plan_by_default(WIDTH, HEIGHT, 100), tracking = whole;
    tracking.outputs = OUTPUT_TRACKING;
    image view = {WIDTH, HEIGHT, .pixels = pixels};
    session tested = session_open(*selector, &whole), plain = session_open("cpu:scalar", &whole);
    session_compute(&tested, &tracking, (image[]){view, view});
    session_compute(&plain, &whole, (image[]){view, view});
    session_call(&tested, &corners_call, &(track_task){.keeps_reference = true});
    session_call(&plain, &corners_call, &(track_task){.keeps_reference = true});
    assert_same_tracks(&tested, &plain, &whole);
    session_close(&tested);
    session_close(&plain);
}

static void every_grey_has_its_intensity(void **selector) {
    enum { COUNT = 256 + 7 };
    int variant = device_or_skip(*selector)->info.index;
    uint8_t greys[COUNT];
    float found[COUNT], expected[COUNT];
    for (int i = 0; i < COUNT; i++) {
        greys[i] = (uint8_t)i;
        expected[i] = (float)greys[i] / 255;
    }
    CPU_PICK(pyramid_loops, variant)->convert(greys, found, COUNT);
    assert_memory_equal(found, expected, sizeof found);
}

#define ON_VECTORS(test)                                                                                     \
    ON_DEVICE(test, "cpu:avx2"), ON_DEVICE(test, "cpu:avx512"), ON_DEVICE(test, "cpu:neon")

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_VECTORS(leftovers_lose_no_keypoint),
        ON_VECTORS(the_highest_contrast_keeps_its_responses),
        ON_VECTORS(an_image_that_fades_keeps_its_keypoints),
        ON_VECTORS(tracks_need_no_pyramid_output),
        ON_VECTORS(every_grey_has_its_intensity),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
