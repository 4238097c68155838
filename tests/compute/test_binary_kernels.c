/* Binary features on every device against plain C on one thread, with stereo points and the Hamming matcher.
 */
#include "random_cases.h"

#include "image/decode.h"

static config *settings;

static plan random_plan(uint64_t *seed, int width, int height) {
    static const int features[] = {1, 7, 17, 50, 1000, 0};
    config config = *settings;
    config.threads = test_random(seed, 1, 5);
    config.pyramid.levels = 1;
    config.binary.max_features = features[test_random(seed, 0, 5)];
    return plan_for(&config, width, height);
}

static void random_cases(void **selector) {
    uint64_t seed = 11;
    int keypoints = 0;
    for (int i = 0; i < 16; i++) {
        int width = test_random(&seed, 12, 330), height = test_random(&seed, 12, 280);
        keypoints += check_random_pair(*selector, &seed, random_plan(&seed, width, height));
    }
    assert_true(keypoints > 1000);
}

static void extreme_shapes(void **selector) {
    static const int shapes[][2] = {{1, 1},    {2, 1},    {1, 2},    {3, 5},     {13, 13},  {64, 33},
                                    {128, 64}, {8192, 1}, {1, 8192}, {8192, 20}, {20, 8192}};
    uint64_t seed = 12;
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        check_random_pair(*selector, &seed, random_plan(&seed, shapes[i][0], shapes[i][1]));
}

/* Full contrast takes every 16-bit sum to its limit, and equal responses leave the choice to position. */
static void black_and_white_patterns(void **selector) {
    enum { WIDTH = 260, HEIGHT = 200 };
    config config = *settings;
    config.threads = 3;
    config.binary.max_features = 100;
    plan plan = plan_for(&config, WIDTH, HEIGHT);
    device_or_skip(*selector);
    image pair[SIDES] = {dotted_picture(WIDTH, HEIGHT), dotted_picture(WIDTH, HEIGHT)};
    for (int i = 0; i < WIDTH * HEIGHT; i++) {
        int side = 4 << (i % WIDTH * 3 / WIDTH);
        pair[RIGHT].pixels[i] = (i % WIDTH / side + i / WIDTH / side) % 2 ? 255 : 0;
    }
    assert_int_equal(assert_same_as_plain(*selector, &plan, pair), 200);
    for (int side = 0; side < SIDES; side++)
        memset(pair[side].pixels, 255 * side, image_bytes(&pair[side]));
    assert_int_equal(assert_same_as_plain(*selector, &plan, pair), 0);
    free(pair[LEFT].pixels);
    free(pair[RIGHT].pixels);
}

static void a_small_and_weak_gpu(void **selector) {
    device_or_skip(*selector);
    acts_weakest = true;
    uint64_t seed = 13;
    int keypoints = 0;
    for (int i = 0; i < 4; i++) {
        plan plan = random_plan(&seed, test_random(&seed, 150, 330), test_random(&seed, 150, 280));
        plan.config.binary.max_features = 150;
        plan.config.limits = (limit_settings){.block_threads = 64 << i % 2, .shared_kib = 16};
        plan.has_short_launches = true;
        keypoints += check_random_pair(*selector, &seed, plan);
    }
    acts_weakest = false;
    assert_true(keypoints > 500);
}

static void a_real_pair(void **selector) {
    static const char *const names[] = {"kitti/sequences/06/image_0/000000.png",
                                        "kitti/sequences/06/image_1/000000.png"};
    device_or_skip(*selector);
    image pair[SIDES];
    error error;
    for (int side = 0; side < SIDES; side++)
        assert_true(image_load(test_data_path(names[side]), 0, &pair[side], &error));
    plan plan = plan_for(settings, pair[LEFT].width, pair[LEFT].height);
    assert_int_equal(assert_same_as_plain(*selector, &plan, pair), 2000);
    free(pair[LEFT].pixels);
    free(pair[RIGHT].pixels);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        ON_EVERY_DEVICE(random_cases),
        ON_EVERY_DEVICE(extreme_shapes),
        ON_EVERY_DEVICE(black_and_white_patterns),
        ON_EVERY_GPU(a_small_and_weak_gpu),
        ON_DEVICE(a_real_pair, "cpu:avx2"),
        ON_DEVICE(a_real_pair, "cpu:avx512"),
        ON_EVERY_GPU(a_real_pair),
    };
    settings = default_config();
    settings->binary.enabled = true;
    arguments_ask_for_times(argc, argv);
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    config_free(settings);
    return failed;
}
