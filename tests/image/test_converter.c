#include "support/test.h"

#include <string.h>

#include "base/memory.h"
#include "image/converter.h"

enum { WIDTH = 131, HEIGHT = 99, PIXELS = WIDTH * HEIGHT };

static pair_converter converter;
static uint16_t samples[SIDES][PIXELS];
static uint8_t pixels[SIDES][PIXELS];
static const image images[SIDES] = {{WIDTH, HEIGHT, .pixels = pixels[LEFT]},
                                    {WIDTH, HEIGHT, .pixels = pixels[RIGHT]}};

static int start(void **state) {
    (void)state;
    memset(&converter, 0, sizeof converter);
    return 0;
}

static void fill_ramps(int low, int high) {
    for (int i = 0; i < PIXELS; i++)
        samples[LEFT][i] = samples[RIGHT][i] = (uint16_t)(low + (int64_t)(high - low) * i / (PIXELS - 1));
}

static uint8_t full_range_grey(int sample) {
    return (uint8_t)((sample + 128) / 257);
}

static unsigned convert_16_bit(void) {
    raw_image raws[SIDES];
    for (int side = 0; side < SIDES; side++) {
        raws[side] = (raw_image){.is_16_bit = true, .white = UINT16_MAX, .samples = samples[side]};
        for (int i = 0; i < PIXELS; i++)
            pixels[side][i] = full_range_grey(samples[side][i]);
    }
    return pair_converter_apply(&converter, raws, images);
}

static bool has_full_range(void) {
    for (int i = 0; i < PIXELS; i++)
        if (pixels[LEFT][i] != full_range_grey(samples[LEFT][i]))
            return false;
    return true;
}

static int quartile_contrast(void) {
    return pixels[LEFT][PIXELS * 3 / 4] - pixels[LEFT][PIXELS / 4];
}

static void narrow_scenes_are_stretched_and_others_are_not(void **state) {
    static const int narrow[][2] = {{7800, 8310}, {0, 255},       {0, 1023},     {0, 4095},
                                    {0, 16383},   {29000, 29100}, {65000, 65535}};
    for (size_t i = 0; i < COUNT_OF(narrow); i++) {
        start(state);
        fill_ramps(narrow[i][0], narrow[i][1]);
        assert_int_equal(convert_16_bit(), CONVERTER_FOLLOWS_SCENE);
        assert_in_range(quartile_contrast(), 125, 135);
    }
    static const int kept[][2] = {{0, 65535}, {1500, 20000}, {30000, 45000}, {0, 0}, {9000, 9000}};
    for (size_t i = 0; i < COUNT_OF(kept); i++) {
        start(state);
        fill_ramps(kept[i][0], kept[i][1]);
        assert_int_equal(convert_16_bit(), 0);
        assert_true(has_full_range());
    }
}

static void hot_pixels_and_black_borders_leave_the_contrast(void **state) {
    (void)state;
    fill_ramps(7800, 8310);
    for (int i = 1; i < PIXELS; i += 200)
        samples[LEFT][i] = (uint16_t)(i % 3 ? 60000 : 5);
    memset(samples[LEFT], 0, PIXELS / 8 * sizeof(uint16_t));
    convert_16_bit();
    assert_in_range(quartile_contrast(), 120, 140);

    pair_converter_restart(&converter);
    for (int i = 0; i < PIXELS / 40; i++)
        samples[RIGHT][i] = 50000;
    convert_16_bit();
    assert_in_range(quartile_contrast(), 60, 140);
}

static void both_sides_get_one_mapping(void **state) {
    (void)state;
    fill_ramps(8000, 8400);
    for (int i = 0; i < PIXELS; i++)
        samples[RIGHT][i] += 200;
    convert_16_bit();
    assert_int_equal(samples[LEFT][PIXELS * 3 / 4], samples[RIGHT][PIXELS / 4 + 1]);
    assert_int_equal(pixels[LEFT][PIXELS * 3 / 4], pixels[RIGHT][PIXELS / 4 + 1]);
    assert_in_range(quartile_contrast(), 82, 90);
}

static void the_range_follows_a_drift_and_a_warm_object_smoothly(void **state) {
    (void)state;
    int before = 0;
    for (int n = 0; n < 150; n++) {
        int low = 8000 + 5 * n;
        fill_ramps(low, low + 500);
        for (int i = 0; n >= 50 && n < 70 && i < PIXELS / 10; i++)
            samples[LEFT][PIXELS - 1 - i] = 20000;
        convert_16_bit();
        int middle = pixels[LEFT][PIXELS / 2];
        assert_true(n == 0 || abs(middle - before) <= 10);
        before = middle;
    }
    assert_in_range(before, 128, 155);
    assert_in_range(quartile_contrast(), 120, 135);
}

static void a_jump_of_the_scene_costs_no_frame(void **state) {
    (void)state;
    static const int scenes[][2] = {{8000, 8500}, {9000, 9500}, {0, 65535}, {300, 900}};
    for (size_t i = 0; i < COUNT_OF(scenes); i++) {
        fill_ramps(scenes[i][0], scenes[i][1]);
        convert_16_bit();
        assert_in_range(quartile_contrast(), 125, 135);
        assert_int_equal(has_full_range(), scenes[i][1] == 65535);
    }
}

static void a_scene_that_grows_slowly_arrives_at_the_full_range(void **state) {
    (void)state;
    for (int n = 0; n < 140; n++) {
        fill_ramps(1000, n < 70 ? 8000 + 400 * n : 36000);
        convert_16_bit();
    }
    assert_true(has_full_range());
}

static void a_fixed_range_is_exact(void **state) {
    (void)state;
    converter.fixed_range = (sample_range){1000, 1255};
    fill_ramps(900, 1400);
    assert_int_equal(convert_16_bit(), 0);
    for (int i = 0; i < PIXELS; i++) {
        int above = samples[RIGHT][i] - 1000;
        assert_int_equal(pixels[RIGHT][i], above < 0 ? 0 : above > 255 ? 255 : above);
    }
}

static unsigned convert_8_bit(bayer_pattern label) {
    return pair_converter_apply(&converter, (raw_image[SIDES]){{.pattern = label}, {.pattern = label}},
                                images);
}

static void each_pattern_gives_the_grey_of_bt601_up_to_the_edges(void **state) {
    (void)state;
    static const char *const names[] = {"bayer_rggb8", "bayer_grbg8", "bayer_gbrg8", "bayer_bggr8"};
    for (size_t n = 0; n < COUNT_OF(names); n++) {
        for (int i = 0; i < PIXELS; i++) {
            const char *cell = names[n] + strlen("bayer_");
            char colour = cell[i / WIDTH % 2 * 2 + i % WIDTH % 2];
            pixels[LEFT][i] = colour == 'r' ? 250 : colour == 'g' ? 100 : 20;
        }
        convert_8_bit(bayer_pattern_parse(names[n]));
        for (int i = 0; i < PIXELS; i++)
            assert_int_equal(pixels[LEFT][i], 136);
    }
}

static int scene_at(int x, int y) {
    return 60 + x / 2 + y + (x / 8 + y / 8) % 2 * 20;
}

static void a_mosaic_without_a_label_is_found_on_its_side_alone(void **state) {
    static const int percents[][4] = {{55, 100, 100, 40}, {100, 60, 60, 100}, {90, 70, 100, 90}};
    for (size_t n = 0; n < COUNT_OF(percents); n++) {
        start(state);
        const int *gains = percents[n];
        for (int i = 0; i < PIXELS; i++) {
            pixels[RIGHT][i] = (uint8_t)scene_at(i % WIDTH, i / WIDTH);
            pixels[LEFT][i] = (uint8_t)(pixels[RIGHT][i] * gains[i / WIDTH % 2 * 2 + i % WIDTH % 2] / 100);
        }
        assert_int_equal(convert_8_bit(BAYER_NONE), CONVERTER_FOUND_MOSAIC);
        for (int y = 3; y < HEIGHT; y += 8)
            for (int x = 4; x < WIDTH; x += 8)
                assert_near(pixels[LEFT][y * WIDTH + x],
                            scene_at(x, y) * (gains[0] + gains[1] + gains[2] + gains[3]) / 400.0, 1.5);
        for (int i = 0; i < PIXELS; i++)
            assert_int_equal(pixels[RIGHT][i], scene_at(i % WIDTH, i / WIDTH));
    }
}

static int test_pattern_at(int kind, int size, int x, int y, uint64_t *seed) {
    int noise = (int)test_random(seed, 0, 4);
    switch (kind) {
    case 0:
        return (x / size + y / size) % 2 * 200 + noise;
    case 1:
        return scene_at(x, y) - x / size % 2 * 50;
    case 2:
        return scene_at(x, y) - y / size % 2 * 50;
    case 3:
        return (x % (size + 2) && y % (size + 2) ? scene_at(x, y) : 0) + noise;
    case 4:
        return (x % (size + 2) || y % (size + 2) ? scene_at(x, y) : 250) + noise;
    case 5: /* ordered dither */
        return scene_at(x, y) > 32 + 64 * ((x + y) % 2 * 2 + y % 2) ? 255 : 0;
    case 6: /* a sensor's faint fixed pattern */
        return scene_at(x, y) + (x + y) % 2 * 2;
    default:
        return (int)test_random(seed, 0, 255 / size);
    }
}

static void test_patterns_are_no_mosaics(void **state) {
    (void)state;
    uint64_t seed = 1;
    for (int kind = 0; kind < 8; kind++) {
        for (int size = 1; size <= 6; size++) {
            for (int i = 0; i < PIXELS; i++)
                pixels[LEFT][i] = (uint8_t)test_pattern_at(kind, size, i % WIDTH, i / WIDTH, &seed);
            if (bayer_detect(&(raw_image){0}, &images[LEFT]))
                fail_msg("pattern %d of size %d", kind, size);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(narrow_scenes_are_stretched_and_others_are_not, start),
        cmocka_unit_test_setup(hot_pixels_and_black_borders_leave_the_contrast, start),
        cmocka_unit_test_setup(both_sides_get_one_mapping, start),
        cmocka_unit_test_setup(the_range_follows_a_drift_and_a_warm_object_smoothly, start),
        cmocka_unit_test_setup(a_jump_of_the_scene_costs_no_frame, start),
        cmocka_unit_test_setup(a_scene_that_grows_slowly_arrives_at_the_full_range, start),
        cmocka_unit_test_setup(a_fixed_range_is_exact, start),
        cmocka_unit_test_setup(each_pattern_gives_the_grey_of_bt601_up_to_the_edges, start),
        cmocka_unit_test_setup(a_mosaic_without_a_label_is_found_on_its_side_alone, start),
        cmocka_unit_test_setup(test_patterns_are_no_mosaics, start),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
