#include <math.h>
#include <stdlib.h>

#include "base/maths.h"
#include "base/memory.h"
#include "source/sample/mover.h"
#include "source/sample/path.h"
#include "source/sample/sample.h"
#include "support/test.h"

#define SIDE 128
#define PIXELS (SIDE * SIDE)

static image recorded(sensor sensor, int grey, int64_t index, int side) {
    image image = {SIDE, SIDE, .pixels = memory_zeroed(SIDE, SIDE)};
    for (int i = 0; i < PIXELS; i++)
        image.pixels[i] = (uint8_t)grey;
    sensor_record(&sensor, index, side, &image);
    return image;
}

/* Of `a` and `b`, about `mean`, with `b` read `lag` pixels on. */
static double covariance(const image *a, const image *b, int lag, double mean) {
    double sum = 0;
    for (int i = 0; i < PIXELS; i++)
        sum += (a->pixels[i] - mean) * (b->pixels[(i + lag) % PIXELS] - mean);
    return sum / PIXELS;
}

static void noise_has_the_stated_size_and_grows_with_the_light(void **state) {
    (void)state;
    const int greys[] = {32, 128, 224};
    for (size_t i = 0; i < COUNT_OF(greys); i++) {
        image image = recorded((sensor){.noise_greys = 4}, greys[i], 7, LEFT);
        double expected = 16 * (0.25 + 0.75 * greys[i] / 128) + 1.0 / 12; /* the last is the rounding's */
        assert_near(covariance(&image, &image, 0, greys[i]) / expected, 1, 0.04);
        free(image.pixels);
    }
}

static void noise_is_new_for_each_pixel_side_frame_and_lap(void **state) {
    (void)state;
    sensor sensor = {.noise_greys = 4};
    image first = recorded(sensor, 128, 0, LEFT), again = recorded(sensor, 128, 0, LEFT);
    assert_memory_equal(first.pixels, again.pixels, image_bytes(&first));
    assert_near(covariance(&first, &first, 1, 128), 0, 0.5);
    assert_near(covariance(&first, &first, SIDE, 128), 0, 0.5);
    image others[] = {recorded(sensor, 128, 0, RIGHT), recorded(sensor, 128, 1, LEFT),
                      recorded(sensor, 128, PATH_LAP_FRAMES, LEFT)};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        assert_near(covariance(&first, &others[i], 0, 128), 0, 0.5);
        free(others[i].pixels);
    }
    free(first.pixels);
    free(again.pixels);
}

static int exposed(int64_t index, int side) {
    uint8_t grey = 100;
    sensor_record(&(sensor){.changes_exposure = true}, index, side, &(image){1, 1, .pixels = &grey});
    return grey;
}

static void exposure_swings_widely_but_smoothly_and_the_sides_differ(void **state) {
    (void)state;
    double darkest = 255, brightest = 0, widest_gap = 0;
    for (int index = 0; index < PATH_LAP_FRAMES; index++) {
        int grey = exposed(index, LEFT);
        assert_near(exposed(index + 1, LEFT), grey, 3.5);
        darkest = fmin(darkest, grey);
        brightest = fmax(brightest, grey);
        widest_gap = fmax(widest_gap, abs(exposed(index, RIGHT) - grey));
    }
    assert_near(darkest, 60, 3);
    assert_near(brightest, 130, 3);
    assert_near(widest_gap, 6, 2);
}

static bool block_holds(const block *block, double x, double y) {
    double sine = maths_sin(block->turn_rad), cosine = maths_cos(block->turn_rad);
    double dx = x - block->x, dy = y - block->y;
    return fabs(cosine * dx + sine * dy) < block->width / 2 &&
           fabs(cosine * dy - sine * dx) < block->depth / 2;
}

/* The mover is drawn first, which is right only if no block is in it or between it and a camera. */
static void assert_walls_are_clear(const block *obstacle, const block *mover, const double eye[2]) {
    for (int which = 0; which < MOVER_WALLS; which++) {
        face wall = block_face(mover, which);
        for (int along = 0; along < 4; along++) {
            double x = wall.origin[0] + wall.across[0] * wall.texture.width_m * along / 4;
            double y = wall.origin[1] + wall.across[1] * wall.texture.width_m * along / 4;
            for (int step = 0; step < 12; step++)
                assert_false(
                    block_holds(obstacle, x + (eye[0] - x) * step / 12, y + (eye[1] - y) * step / 12));
        }
    }
}

static void nothing_comes_between_the_mover_and_the_cameras(void **state) {
    (void)state;
    block blocks[COURTYARD_MAX_BLOCKS];
    int count = courtyard_plan(blocks);
    for (int index = 0; index < PATH_LAP_FRAMES; index++) {
        viewpoint view = path_viewpoint(index);
        block mover = mover_block(path_time_ns(index));
        double right_eye[2] = {view.position[0] + 0.4 * view.axes[0][0],
                               view.position[1] + 0.4 * view.axes[0][1]};
        assert_true(view.position[2] < mover.top);
        for (int i = 0; i < count; i++) {
            if (blocks[i].bottom > mover.top || hypot(blocks[i].x - mover.x, blocks[i].y - mover.y) > 8)
                continue;
            assert_walls_are_clear(&blocks[i], &mover, view.position);
            assert_walls_are_clear(&blocks[i], &mover, right_eye);
        }
    }
}

static void the_mover_covers_over_a_quarter_of_the_image(void **state) {
    (void)state;
    enum { WIDTH = 128, HEIGHT = 96, STEP = 10 };
    rig rig = {
        .width = WIDTH, .height = HEIGHT, .fx = 97.5, .fy = 97.5, .cx = 63.7, .cy = 50.5, .baseline_m = 0.12};
    error error;
    sample *plain = sample_open(&rig, &error);
    sample *busy = sample_open_with(&rig, (sample_effects){.has_mover = true}, &error);
    uint8_t without[WIDTH * HEIGHT], with[WIDTH * HEIGHT];
    double mean = 0;
    for (int index = 0; index < PATH_LAP_FRAMES; index += STEP) {
        sample_render(plain, index, LEFT, &(image){WIDTH, HEIGHT, .pixels = without});
        sample_render(busy, index, LEFT, &(image){WIDTH, HEIGHT, .pixels = with});
        double share = 0;
        for (size_t i = 0; i < sizeof with; i++)
            share += (abs(with[i] - without[i]) > 1) / (double)sizeof with;
        assert_near(share, 0.32, 0.12);
        mean += share * STEP / PATH_LAP_FRAMES;
    }
    assert_near(mean, 0.29, 0.03);
    sample_close(plain);
    sample_close(busy);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(noise_has_the_stated_size_and_grows_with_the_light),
        cmocka_unit_test(noise_is_new_for_each_pixel_side_frame_and_lap),
        cmocka_unit_test(exposure_swings_widely_but_smoothly_and_the_sides_differ),
        cmocka_unit_test(nothing_comes_between_the_mover_and_the_cameras),
        cmocka_unit_test(the_mover_covers_over_a_quarter_of_the_image),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
