/* Every faster device against plain C on real images. */
#include "conformance.h"

#include "image/decode.h"

static config *settings;

static const char *const scenes[][SIDES] = {
    {"kitti/sequences/06/image_0/000000.png", "kitti/sequences/06/image_1/000000.png"},
    {"euroc/V1_01_easy/mav0/cam0/data/1403715274312143104.png",
     "euroc/V1_01_easy/mav0/cam1/data/1403715274312143104.png"},
    {"oxford/graf/img1.ppm", "oxford/graf/img2.ppm"},
    {"oxford/boat/img1.pgm", "oxford/boat/img3.pgm"},
};

static void layers_1_2_4_and_19(void **selector) {
    static const int layers[] = {1, 2, 4, 19};
    device_or_skip(*selector);
    for (size_t scene = 0; scene < COUNT_OF(scenes); scene++) {
        image pair[SIDES];
        error error;
        for (int side = 0; side < SIDES; side++)
            assert_true(image_load(test_data_path(scenes[scene][side]), 0, &pair[side], &error));
        for (size_t i = 0; i < COUNT_OF(layers); i++) {
            config config = *settings;
            config.surf.layers = layers[i];
            plan plan = plan_for(&config, pair[LEFT].width, pair[LEFT].height);
            assert_true(assert_same_as_plain(*selector, &plan, pair) > 1000);
        }
        free(pair[LEFT].pixels);
        free(pair[RIGHT].pixels);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_DEVICE(layers_1_2_4_and_19, "cpu:avx2"),
        ON_DEVICE(layers_1_2_4_and_19, "cpu:avx512"),
        ON_DEVICE(layers_1_2_4_and_19, "cpu:neon"),
        ON_EVERY_GPU(layers_1_2_4_and_19),
    };
    settings = default_config();
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    config_free(settings);
    return failed;
}
