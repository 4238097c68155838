#include "support/test.h"

#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "source/natural.h"

static int sign(int value) {
    return (value > 0) - (value < 0);
}

static void names_sort_as_people_count(void **state) {
    (void)state;
    static const char *const names[] = {
        "",     "01.png", "1.png", "2.png", "10.png", "99999999999999999999998", "99999999999999999999999",
        "a2_9", "A2_10",  "a10_1", "B"};
    for (int i = 0; i < (int)COUNT_OF(names); i++)
        for (int j = 0; j < (int)COUNT_OF(names); j++)
            assert_int_equal(sign(natural_compare(names[i], names[j])), sign(i - j));
}

static void numbers_compare_by_value_whatever_their_padding(void **state) {
    (void)state;
    uint64_t seed = 2;
    for (int i = 0; i < 2000; i++) {
        int first = test_random(&seed, 0, 1200), second = first + test_random(&seed, 1, 1200);
        char a[32], b[32];
        sprintf(a, "frame%0*d.png", test_random(&seed, 1, 8), first);
        sprintf(b, "Frame%0*d.png", test_random(&seed, 1, 8), second);
        assert_true(natural_compare(a, b) < 0);
    }
}

static void the_order_is_total(void **state) {
    (void)state;
    uint64_t seed = 3;
    for (int round = 0; round < 20000; round++) {
        char names[3][6] = {{0}};
        for (int i = 0; i < 3; i++)
            for (int length = test_random(&seed, 0, 5); length--;)
                names[i][length] = "0019aA_.\xE9"[test_random(&seed, 0, 8)];
        int ab = sign(natural_compare(names[0], names[1])), bc = sign(natural_compare(names[1], names[2]));
        assert_int_equal(ab, -sign(natural_compare(names[1], names[0])));
        assert_int_equal(ab == 0, strcmp(names[0], names[1]) == 0);
        if (ab == bc)
            assert_int_equal(sign(natural_compare(names[0], names[2])), ab);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_sort_as_people_count),
        cmocka_unit_test(numbers_compare_by_value_whatever_their_padding),
        cmocka_unit_test(the_order_is_total),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
