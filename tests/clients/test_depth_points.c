/* The C client's metres and points from a disparity map. */
#include "support/test.h"

#include "slamd/client.h"

static const uint16_t disparities[] = {640, 0, SLAMD_DISPARITY_UNKNOWN, 32};
static const slamd_depth depth = {2, 2, disparities};
static const slamd_rig rig = {.width = 2, .height = 2, .fx = 100, .fy = 50, .cx = 0.5, .baseline = 0.2};

static void metres_mark_the_unknown_and_the_infinite(void **state) {
    (void)state;
    float metres[4];
    slamd_depth_metres(&depth, &rig, metres);
    assert_true(metres[0] == 2 && isinf(metres[1]) && isnan(metres[2]) && metres[3] == 40);
}

static void points_leave_both_out(void **state) {
    (void)state;
    float xyz[4 * 3];
    uint32_t pixels[4];
    assert_int_equal(slamd_depth_points(&depth, &rig, xyz, NULL), 2);
    assert_int_equal(slamd_depth_points(&depth, &rig, xyz, pixels), 2);
    assert_memory_equal(xyz, ((float[]){-0.01F, 0, 2, 0.2F, 0.8F, 40}), 6 * sizeof(float));
    assert_true(pixels[0] == 0 && pixels[1] == 3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(metres_mark_the_unknown_and_the_infinite),
        cmocka_unit_test(points_leave_both_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
