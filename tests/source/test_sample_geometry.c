/* Checks the pixels against the poses as odometry would, knowing nothing of the scene: a patch is matched
 * into the right image, triangulated, moved by the true motion, and looked for in a later frame. */
#include <math.h>
#include <stdlib.h>

#include "base/maths.h"
#include "base/memory.h"
#include "source/sample/sample.h"
#include "support/test.h"

#define RADIUS 5
#define MAX_POINTS 4096

typedef struct point {
    double x, y;
} point;

static image rendered(const sample *sample, const rig *rig, int64_t index, int side) {
    image image = {rig->width, rig->height, .pixels = memory_zeroed((size_t)rig->width, (size_t)rig->height)};
    sample_render(sample, index, side, &image);
    return image;
}

static double grey_at(const image *image, double x, double y) {
    const uint8_t *p = image->pixels + (size_t)y * (size_t)image->width + (size_t)x, *q = p + image->width;
    double right = x - (int)x, upper = p[0] + right * (p[1] - p[0]), lower = q[0] + right * (q[1] - q[0]);
    return upper + (y - (int)y) * (lower - upper);
}

static bool is_inside(const image *image, point at) {
    return at.x > RADIUS && at.y > RADIUS && at.x < image->width - RADIUS - 2 &&
           at.y < image->height - RADIUS - 2;
}

static int coarse_disparity(const image *left, const image *right, int x, int y) {
    int best = 0, best_cost = INT32_MAX;
    for (int disparity = 0; disparity < 100 && disparity < x - RADIUS; disparity++) {
        int cost = 0;
        for (int row = y - RADIUS; row <= y + RADIUS; row += 2)
            for (int at = row * left->width + x - RADIUS, end = at + 2 * RADIUS; at <= end; at++)
                cost += abs(left->pixels[at] - right->pixels[at - disparity]);
        best = cost < best_cost ? disparity : best;
        best_cost = cost < best_cost ? cost : best_cost;
    }
    return best;
}

/* Lucas-Kanade, from the guess in `found`. False unless the patch has a corner and ends up fitting. */
static bool patch_align(const image *from, int x, int y, const image *to, point *found) {
    double xx = 0, xy = 0, yy = 0, squared_error = 0;
    for (int iteration = 0; iteration < 6; iteration++) {
        if (!is_inside(to, *found))
            return false;
        double along_x = 0, along_y = 0;
        xx = xy = yy = squared_error = 0;
        for (int row = -RADIUS; row <= RADIUS; row++) {
            for (int column = -RADIUS; column <= RADIUS; column++) {
                const uint8_t *p = &from->pixels[(y + row) * from->width + x + column];
                double dx = (p[1] - p[-1]) / 2.0, dy = (p[from->width] - p[-from->width]) / 2.0;
                double gap = *p - grey_at(to, found->x + column, found->y + row);
                xx += dx * dx, xy += dx * dy, yy += dy * dy;
                along_x += dx * gap, along_y += dy * gap, squared_error += gap * gap;
            }
        }
        found->x += (yy * along_x - xy * along_y) / (xx * yy - xy * xy);
        found->y += (xx * along_y - xy * along_x) / (xx * yy - xy * xy);
    }
    return (xx * yy - xy * xy) / (xx + yy) > 1500 && squared_error < 0.1 * (xx + yy);
}

/* Where the point that `from` sees at (x, y) with this disparity appears in `to`. */
static point reproject(const rig *rig, const double from[12], const double to[12], int x, int y,
                       double disparity) {
    double depth = rig->fx * rig->baseline_m / disparity;
    double before[3] = {(x - rig->cx) * depth / rig->fx, (y - rig->cy) * depth / rig->fy, depth},
           after[3] = {0};
    for (size_t row = 0; row < 3; row++) {
        double offset = maths_dot(&from[4 * row], before) + from[4 * row + 3] - to[4 * row + 3];
        for (size_t column = 0; column < 3; column++)
            after[column] += to[4 * row + column] * offset;
    }
    return (point){rig->cx + rig->fx * after[0] / after[2], rig->cy + rig->fy * after[1] / after[2]};
}

static int double_compare(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *values, int count) {
    qsort(values, (size_t)count, sizeof *values, double_compare);
    return values[count / 2];
}

static void check_step(const sample *sample, const rig *rig, int64_t index) {
    image left = rendered(sample, rig, index, LEFT), right = rendered(sample, rig, index, RIGHT);
    image next = rendered(sample, rig, index + 1, LEFT);
    double from[12], to[12];
    sample_pose(sample, index, from);
    sample_pose(sample, index + 1, to);
    static double disparities[MAX_POINTS], row_gaps[MAX_POINTS], misses[3][MAX_POINTS];
    int count = 0;
    for (int y = 16; y < rig->height - 16; y += 16) {
        for (int x = 64; x < rig->width - 16; x += 16) {
            point matched = {x - coarse_disparity(&left, &right, x, y), y};
            if (!patch_align(&left, x, y, &right, &matched))
                continue;
            point predicted = reproject(rig, from, to, x, y, x - matched.x), found = predicted;
            if (!patch_align(&left, x, y, &next, &found))
                continue;
            disparities[count] = x - matched.x;
            row_gaps[count] = matched.y - y;
            misses[0][count] = found.x - predicted.x;
            misses[1][count] = found.y - predicted.y;
            misses[2][count++] = hypot(found.x - predicted.x, found.y - predicted.y);
        }
    }
    assert_in_range(count, 150, MAX_POINTS);
    assert_in_range((int)median(disparities, count), 4, 60);
    assert_near(median(row_gaps, count), 0, 0.01);
    assert_near(median(misses[0], count), 0, 0.02);
    assert_near(median(misses[1], count), 0, 0.02);
    assert_near(median(misses[2], count), 0, 0.08);
    free(left.pixels);
    free(right.pixels);
    free(next.pixels);
}

/* The last step checked is the one from the lap's end to its start. */
static void check_lap(rig rig) {
    error error;
    sample *sample = sample_open(&rig, &error);
    assert_non_null(sample);
    for (int quarter = 1; quarter <= 4; quarter++)
        check_step(sample, &rig, quarter * sample_lap_frames() / 4 - 1);
    sample_close(sample);
}

static void poses_explain_the_default_rigs_pixels(void **state) {
    (void)state;
    check_lap(sample_default_rig());
}

static void poses_explain_a_wide_lopsided_rigs_pixels(void **state) {
    (void)state;
    check_lap((rig){
        .width = 701, .height = 371, .fx = 520, .fy = 470, .cx = 400.3, .cy = 150.8, .baseline_m = 0.6});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(poses_explain_the_default_rigs_pixels),
        cmocka_unit_test(poses_explain_a_wide_lopsided_rigs_pixels),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
