/* What can go wrong in the CPU's vector kernels alone. */
#include "conformance.h"

#include "compute/cpu/engine.h"

/* Kernels share a scratch, and vectors read past a row's end. The stereo search leaves negative integers
 * there, which are NaNs to the detector. */
static void leftovers_lose_no_keypoint(void **selector) {
    enum { WIDTH = 150, HEIGHT = 200 };
    static uint8_t pixels[WIDTH * HEIGHT];
    uint64_t seed = 1;
    for (int i = 0; i < WIDTH * HEIGHT; i++)
        pixels[i] = (uint8_t)test_random(&seed, 0, 255);
    config *config = default_config();
    config->threads = 1;
    plan plan = plan_for(config, WIDTH, HEIGHT);
    plan.outputs &= OUTPUT_FEATURES;
    config_free(config);
    image pair[SIDES] = {{WIDTH, HEIGHT, pixels}, {WIDTH, HEIGHT, pixels}};
    session tested = session_open(*selector, &plan), plain = session_open("cpu:scalar", &plan);
    const cpu_engine *engine = tested.engine;
    memset(engine->scratch, 0xFF, engine->scratch_pitch * sizeof *engine->scratch);
    session_compute(&tested, &plan, pair);
    session_compute(&plain, &plan, pair);
    assert_true(plain.results->keypoints[LEFT].count > 100 || !SLAMD_SURF);
    assert_int_equal(tested.results->keypoints[LEFT].count, plain.results->keypoints[LEFT].count);
    assert_null(results_difference(tested.results, plain.results));
    session_close(&tested);
    session_close(&plain);
}

static void every_grey_has_its_intensity(void **selector) {
    enum { COUNT = 256 + 7 };
    config *config = default_config();
    plan plan = plan_for(config, 16, 16);
    config_free(config);
    session session = session_open(*selector, &plan);
    uint8_t greys[COUNT];
    float found[COUNT], expected[COUNT];
    for (int i = 0; i < COUNT; i++) {
        greys[i] = (uint8_t)i;
        expected[i] = (float)greys[i] / 255;
    }
    ((const cpu_engine *)session.engine)->kernels.convert(greys, found, COUNT);
    assert_memory_equal(found, expected, sizeof found);
    session_close(&session);
}

#define ON_VECTORS(test)                                                                                     \
    ON_DEVICE(test, "cpu:avx2"), ON_DEVICE(test, "cpu:avx512"), ON_DEVICE(test, "cpu:neon")

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_VECTORS(leftovers_lose_no_keypoint),
        ON_VECTORS(every_grey_has_its_intensity),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
