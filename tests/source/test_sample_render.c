#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "source/sample/render.h"
#include "source/sample/sample.h"
#include "support/test.h"

static int scene_set_up(void **state) {
    error error;
    *state = scene_open(&error);
    return *state ? 0 : -1;
}

static int scene_tear_down(void **state) {
    scene_close(*state);
    return 0;
}

static image image_filled(const rig *rig, int grey) {
    image image = {rig->width, rig->height, .pixels = memory_zeroed((size_t)rig->width, (size_t)rig->height)};
    memset(image.pixels, grey, image_bytes(&image));
    return image;
}

static image rendered(const scene *scene, const rig *rig, int64_t index, int former_grey) {
    image image = image_filled(rig, former_grey);
    viewpoint view = path_viewpoint(index);
    const face *faces[SCENE_MAX_FACING];
    render_faces(faces, scene_list_facing(scene, view.position, faces), &view, rig, 1, &image);
    return image;
}

static void any_rig_has_every_pixel_drawn(void **state) {
    const int sizes[][2] = {{1, 1}, {2, 3}, {17, 5}, {513, 7}, {IMAGE_MAX_SIDE, 1}, {1, IMAGE_MAX_SIDE}};
    const double focal_lengths[] = {1e-300, 1e-3, 1, 30, 400, 1e5, 1e300}, centres[] = {0, 3.5, -1e4, 1e300};
    uint64_t seed = 1;
    for (size_t i = 0; i < 20 * COUNT_OF(sizes); i++) {
        rig rig = {.width = sizes[i % COUNT_OF(sizes)][0], .height = sizes[i % COUNT_OF(sizes)][1]};
        rig.fx = focal_lengths[test_random(&seed, 0, COUNT_OF(focal_lengths) - 1)];
        rig.fy = i % 5 ? rig.fx : focal_lengths[test_random(&seed, 0, COUNT_OF(focal_lengths) - 1)];
        rig.cx = centres[test_random(&seed, 0, COUNT_OF(centres) - 1)];
        rig.cy = centres[test_random(&seed, 0, COUNT_OF(centres) - 1)];
        int index = test_random(&seed, 0, PATH_LAP_FRAMES);
        image on_black = rendered(*state, &rig, index, 0), on_white = rendered(*state, &rig, index, 255);
        assert_memory_equal(on_black.pixels, on_white.pixels, image_bytes(&on_black));
        free(on_black.pixels);
        free(on_white.pixels);
    }
}

/* The lens that the renderer stands for, a Gaussian of 0.55 pixels: 0.52 here, on the third of that which the
 * image of three times the resolution has already. */
static double supersampled_at(const image *fine, int x, int y) {
    static const double weights[9] = {0.0096, 0.0404, 0.1128, 0.2089, 0.2566, 0.2089, 0.1128, 0.0404, 0.0096};
    double sum = 0;
    for (int row = 0; row < 9; row++)
        for (int column = 0; column < 9; column++)
            sum += weights[row] * weights[column] *
                   fine->pixels[(3 * y - 3 + row) * fine->width + 3 * x - 3 + column];
    return sum;
}

/* At this size every surface is minified, so aliasing, or a mip level that is out of place, would show. */
static void filtering_agrees_with_supersampling(void **state) {
    rig coarse_rig = {.width = 160, .height = 120, .fx = 120, .fy = 120, .cx = 80, .cy = 60};
    rig fine_rig = {.width = 480, .height = 360, .fx = 360, .fy = 360, .cx = 241, .cy = 181};
    for (int index = 30; index < PATH_LAP_FRAMES; index += 140) {
        image coarse = rendered(*state, &coarse_rig, index, 0), fine = rendered(*state, &fine_rig, index, 0);
        double squares = 0, count = 0, shifts[2] = {0}, slopes[2] = {0};
        for (int y = 1; y < coarse.height - 1; y++) {
            for (int x = 1; x < coarse.width - 1; x++) {
                const uint8_t *pixel = &coarse.pixels[y * coarse.width + x];
                double gap = *pixel - supersampled_at(&fine, x, y);
                squares += gap * gap;
                count++;
                for (int axis = 0, step = 1; axis < 2; axis++, step = coarse.width) {
                    double slope = (pixel[step] - pixel[-step]) / 2.0;
                    shifts[axis] += gap * slope;
                    slopes[axis] += slope * slope;
                }
            }
        }
        assert_near(sqrt(squares / count), 0, 3);
        assert_near(shifts[0] / slopes[0], 0, 0.02);
        assert_near(shifts[1] / slopes[1], 0, 0.02);
        free(coarse.pixels);
        free(fine.pixels);
    }
}

static void a_silhouette_has_its_true_area_and_centre(void **state) {
    (void)state;
    face card = {
        .origin = {-0.313, 0.171, 2}, .across = {0.8, 0.6, 0}, .up = {0.6, -0.8, 0}, .normal = {0, 0, -1}};
    assert_true(texture_open(&card.texture, 0.5, 0.25, 0.01, &(random_generator){0}));
    texture_paint_all(&card.texture, brush_shade(0));
    texture_finish(&card.texture);
    rig rig = {.width = 100, .height = 80, .fx = 200, .fy = 200, .cx = 45.25, .cy = 15.5};
    image image = image_filled(&rig, 0);
    render_faces((const face *[]){&card}, 1, &(viewpoint){.axes = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}}, &rig, 1,
                 &image);
    double area = 0, sum_x = 0, sum_y = 0;
    for (int y = 0; y < rig.height; y++) {
        for (int x = 0; x < rig.width; x++) {
            double cover = 1 - image.pixels[y * rig.width + x] / (double)SURFACE_HAZE_GREY;
            area += cover, sum_x += cover * x, sum_y += cover * y;
        }
    }
    assert_near(area, 50 * 25, 0.5);
    assert_near(sum_x / area, 45.25 + 100 * (-0.313 + 0.8 * 0.25 + 0.6 * 0.125), 0.01);
    assert_near(sum_y / area, 15.5 + 100 * (0.171 + 0.6 * 0.25 - 0.8 * 0.125), 0.01);
    texture_close(&card.texture);
    free(image.pixels);
}

/* The digest is whatever the scene renders to. It changes with the scene, never with the machine. */
static void pixels_are_the_same_on_every_machine_and_lap(void **state) {
    rig rig = sample_default_rig();
    uint32_t digest = 0;
    for (int index = 0; index < PATH_LAP_FRAMES; index += 125) {
        image first = rendered(*state, &rig, index, 0);
        image later = rendered(*state, &rig, index + INT64_C(1000000000000) * PATH_LAP_FRAMES, 0);
        assert_memory_equal(first.pixels, later.pixels, image_bytes(&first));
        for (size_t i = 0; i < image_bytes(&first); i++)
            digest = random_hash(digest + first.pixels[i]);
        free(first.pixels);
        free(later.pixels);
    }
    assert_int_equal(digest, 0xcb89d353);
}

static void the_walk_is_smooth_across_the_laps_end(void **state) {
    (void)state;
    for (int index = 0; index <= PATH_LAP_FRAMES; index++) {
        viewpoint before = path_viewpoint(index - 1), now = path_viewpoint(index),
                  after = path_viewpoint(index + 1);
        for (int i = 0; i < 3; i++) {
            assert_near(before.position[i] - 2 * now.position[i] + after.position[i], 0, 0.003);
            for (int axis = 0; axis < 3; axis++)
                assert_near(before.axes[axis][i] - 2 * now.axes[axis][i] + after.axes[axis][i], 0, 0.002);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_rig_has_every_pixel_drawn),
        cmocka_unit_test(filtering_agrees_with_supersampling),
        cmocka_unit_test(a_silhouette_has_its_true_area_and_centre),
        cmocka_unit_test(pixels_are_the_same_on_every_machine_and_lap),
        cmocka_unit_test(the_walk_is_smooth_across_the_laps_end),
    };
    return cmocka_run_group_tests(tests, scene_set_up, scene_tear_down);
}
