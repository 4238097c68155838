/* Every kernel under the limits of a small GPU. With --time, it also prints each kernel's longest launch on
 * the largest image. */
#include "random_cases.h"

#include <stdio.h>

#include "stages/surf/stage.h"

static config *settings;

static void assert_kernels_within(const char *selector, const plan *plan) {
    session session = session_open(selector, plan);
    device_info device = {0};
    engine_list_kernels(session.engine, &device);
    session_close(&session);
    assert_true(device.kernel_count > 0);
    for (int i = 0; i < device.kernel_count; i++) {
        assert_in_range(device.kernels[i].threads, 1, plan->config.limits.block_threads);
        assert_in_range(device.kernels[i].shared_bytes, 0, plan->config.limits.shared_kib << 10);
    }
}

static void every_layer_count_at_64_256_and_512_threads_and_16_kib(void **selector) {
    static const int threads[] = {64, 256, 512};
    uint64_t seed = 6;
    int keypoints = 0;
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        for (int layers = 1; layers <= SURF_MAX_LAYERS; layers++) {
            config config = random_settings(settings, &seed);
            config.surf.layers = layers;
            config.limits = (limit_settings){.block_threads = threads[i], .shared_kib = 16};
            int least = 2 * surf_candidate_margin(layers) + 20;
            plan plan =
                plan_for(&config, least + test_random(&seed, 0, 150), least + test_random(&seed, 0, 40));
#if SLAMD_SURF
            assert_int_equal(surf_plan_make(&plan).layers[0], layers);
#endif
            assert_kernels_within(*selector, &plan);
            keypoints += check_random_pair(*selector, &seed, plan);
        }
    }
    assert_true(keypoints > 2000);
}

static void short_launches_and_software_division(void **selector) {
    device_or_skip(*selector);
    acts_weakest = true;
    uint64_t seed = 7;
    int keypoints = 0;
    for (int i = 0; i < 12; i++) {
        config config = random_settings(settings, &seed);
        plan plan = plan_for(&config, test_random(&seed, 100, 330), test_random(&seed, 100, 280));
        plan.has_short_launches = true;
        keypoints += check_random_pair(*selector, &seed, plan);
    }
    assert_true(keypoints > 1000);

    image dots = dotted_picture(400, 300);
    plan plan = plan_for(settings, dots.width, dots.height);
    plan.has_short_launches = true;
    plan.config.surf.max_features = plan.config.binary.max_features = 300;
    assert_int_equal(assert_same_as_plain(*selector, &plan, (image[]){dots, dots}), 600);
    free(dots.pixels);
    acts_weakest = false;
}

static void limits_that_are_too_low_are_named(void **selector) {
    plan plan = plan_for(settings, 752, 480);
    device_context *device = device_or_skip(*selector);
    error error;
    plan.config.limits.memory_mib = 3;
    assert_null(engine_open(device, &plan, 1, &error));
    assert_contains(error.message, "752x480 images need ");
    assert_contains(error.message, "3 MiB are available. Raise limits.memory_mib");
    plan.config.limits.memory_mib = 0;
    size_t real_bytes = device->limits.memory_bytes;
    device->limits.memory_bytes = 2 << 20;
    assert_null(engine_open(device, &plan, 1, &error));
    device->limits.memory_bytes = real_bytes;
    assert_contains(error.message, "2 MiB are available. Use another device");
    plan.config.limits = (limit_settings){.block_threads = 16};
    assert_null(engine_open(device, &plan, 1, &error));
    assert_contains(error.message, "does not fit its limits");
}

static void print_longest_launches(const char *selector, const char *name, const config *config,
                                   image picture) {
    plan plan = plan_for(config, picture.width, picture.height);
    session session = session_open(selector, &plan);
    session_compute(&session, &plan, (image[]){picture, picture});
    profile times = {0};
    error error;
    assert_true(engine_profile(session.engine, session.pair, plan.outputs, &times, &error));
    for (int i = 0; i < times.count; i++)
        printf("%-7s %-17s %-17s longest launch %8.2f ms of %8.2f\n", selector, name, times.kernels[i].name,
               times.kernels[i].longest_ms, times.kernels[i].time_ms);
    session_close(&session);
}

static void time_the_largest_image(void **selector) {
    config config = *settings;
    config.surf = (surf_settings){true, 0, SURF_MAX_OCTAVES, .max_features = 0, .length = SURF_MAX_LENGTH};
    device_or_skip(*selector);
    uint64_t seed = 8;
    image pictures[] = {random_picture(&seed, IMAGE_MAX_SIDE, IMAGE_MAX_SIDE),
                        dotted_picture(IMAGE_MAX_SIDE, IMAGE_MAX_SIDE)};
    config.surf.layers = SURF_MAX_LAYERS;
    print_longest_launches(*selector, "random, 19 layers", &config, pictures[0]);
    config.surf.layers = 2;
    print_longest_launches(*selector, "dots, 2 layers", &config, pictures[1]);
    free(pictures[0].pixels);
    free(pictures[1].pixels);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        ON_EVERY_GPU(every_layer_count_at_64_256_and_512_threads_and_16_kib),
        ON_EVERY_GPU(short_launches_and_software_division),
        ON_EVERY_GPU(limits_that_are_too_low_are_named),
    };
    const struct CMUnitTest timings[] = {ON_EVERY_GPU(time_the_largest_image)};
    settings = default_config();
    bool timed = arguments_ask_for_times(argc, argv);
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    if (timed)
        failed += cmocka_run_group_tests(timings, NULL, NULL);
    config_free(settings);
    return failed;
}
