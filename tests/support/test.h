/* What every unit test includes: cmocka, seeded random numbers, and the real data where there is any. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* cmocka 1.1 does not say that a failure leaves the test. */
#define fail_because(...)                                                                                    \
    (print_error(__VA_ARGS__), print_error("\n"), _fail(__FILE__, __LINE__), __builtin_unreachable())

/* cmocka's own assert_float_equal passes on NaN. */
#define assert_near(actual, expected, tolerance)                                                             \
    test_assert_near(actual, expected, tolerance, __FILE__, __LINE__)
void test_assert_near(double actual, double expected, double tolerance, const char *file, int line);

#define assert_contains(text, part) test_assert_contains(text, part, __FILE__, __LINE__)
void test_assert_contains(const char *text, const char *part, const char *file, int line);

/* A whole number in low..high, both included. */
int test_random(uint64_t *seed, int low, int high);

/* The path of `name` under $SLAMD_TEST_DATA, or else ../shared/data beside the checkout; valid until the next
 * call. Skips the test, saying why, if it is not there. */
const char *test_data_path(const char *name);
