#include <math.h>

#include "base/maths.h"
#include "support/test.h"

static void sine_and_cosine_agree_with_libm(void **state) {
    (void)state;
    uint64_t seed = 1;
    for (int i = 0; i < 100000; i++) {
        double angle = test_random(&seed, -1000000000, 1000000000) * (i % 2 ? 1e-3 : 1e-8);
        assert_near(maths_sin(angle), sin(angle), 3e-16);
        assert_near(maths_cos(angle), cos(angle), 3e-16);
    }
}

static void the_arc_tangent_agrees_with_libm(void **state) {
    (void)state;
    uint64_t seed = 2;
    for (int i = 0; i < 100000; i++) {
        int range = i % 2 ? 1000000000 : 3;
        double y = test_random(&seed, -range, range), x = test_random(&seed, -range, range);
        assert_near(maths_atan2(y, x), atan2(y, x), 1e-15);
    }
}

static void small_angles_keep_their_precision(void **state) {
    (void)state;
    assert_near(maths_sin(1e-200), 1e-200, 0);
    assert_near(maths_sin(0), 0, 0);
    assert_near(maths_cos(0), 1, 0);
}

static void angles_out_of_range_give_nan(void **state) {
    (void)state;
    assert_true(isnan(maths_sin(INFINITY)));
    assert_true(isnan(maths_cos(NAN)));
    assert_true(isnan(maths_sin(-1e300)));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sine_and_cosine_agree_with_libm),
        cmocka_unit_test(the_arc_tangent_agrees_with_libm),
        cmocka_unit_test(small_angles_keep_their_precision),
        cmocka_unit_test(angles_out_of_range_give_nan),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
