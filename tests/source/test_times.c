#include "support/test.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "source/times.h"
#include "support/scratch.h"

static int64_t seconds(const char *text) {
    int64_t time_ns = 0;
    assert_true(time_parse(text, strlen(text), UNIT_S, &time_ns));
    return time_ns;
}

static void decimals_become_exact_nanoseconds(void **state) {
    (void)state;
    assert_int_equal(seconds("1.044989e-01"), 104498900);
    assert_int_equal(seconds("0.000000e+00"), 0);
    assert_int_equal(seconds("1225719884.662058"), 1225719884662058000);
    assert_int_equal(seconds("1.403636579763555584E+09"), 1403636579763555584);
    assert_int_equal(seconds("0.29999999999999999"), 300000000);
    assert_int_equal(seconds("-.5"), -500000000);
    assert_int_equal(seconds("5e-10"), 1);
    assert_int_equal(seconds("9e-300"), 0);
}

static void any_time_survives_printing_and_parsing(void **state) {
    (void)state;
    uint64_t seed = 1;
    for (int i = 0; i < 2000; i++) {
        int whole = test_random(&seed, 0, 2000000000), fraction = test_random(&seed, 0, 999999999);
        char text[64];
        sprintf(text, i % 2 ? "%d.%09d" : "%d%09de-9", whole, fraction);
        assert_int_equal(seconds(text), whole * NS_PER_S + fraction);
    }
}

static void what_is_no_time_is_refused(void **state) {
    (void)state;
    static const char *const texts[] = {"",    "-",   ".",    "1e",   "1e+",    "1.2.3",
                                        "1 2", "nan", "0x10", "1e10", "1e99999"};
    int64_t time_ns;
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_false(time_parse(texts[i], strlen(texts[i]), UNIT_S, &time_ns));
}

static void files_as_users_save_them_give_the_same_times(void **state) {
    (void)state;
    static const char *const texts[] = {
        "0\n0.1\n0.25\n",
        "\357\273\2770\r\n0.1\r\n0.25",
        "Times (s)\n\n 0 \n\n\t0.1 # second\n0.25\n\n\n",
        "nanoseconds would not fit\n\"0\";\n0,1;\n2,5E-01;\n",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        scratch_write_text("times.txt", texts[i]);
        time_list list;
        error error;
        assert_true(times_read("times.txt", &list, &error));
        assert_int_equal(list.count, 3);
        assert_memory_equal(list.times_ns, ((int64_t[]){0, 100000000, 250000000}), 3 * sizeof(int64_t));
        free(list.times_ns);
    }
}

static void a_damaged_line_is_named_and_never_taken_for_a_title(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"0\n\nabc\n", "times.txt:3: 'abc'"}, {"nan\n0.1\n", "times.txt:1:"},
        {"0.0x\n0.1\n", "times.txt:1:"},      {"0 0.0\n1 0.1\n", "times.txt:1:"},
        {"-0.1x\n0\n", "times.txt:1:"},       {"1403636579763555584\n", "in seconds"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        scratch_write_text("times.txt", cases[i][0]);
        time_list list;
        error error;
        assert_false(times_read("times.txt", &list, &error));
        assert_int_equal(error.code, ERROR_INPUT);
        assert_contains(error.message, cases[i][1]);
        free(list.times_ns);
    }
}

static void dates_become_exact_nanoseconds_of_utc(void **state) {
    (void)state;
    static const char *const texts[] = {
        "2011-09-26 13:02:25.967790592\n2011-09-26 13:02:26\n",
        "\xEF\xBB\xBFTime\r\n\"2011-09-26T13:02:25.967790592Z\"\r\n\r\n2011-09-26 15:02:26.000+02:00",
        "2011/9/26 13:02:25,967790592;\n2011-09-26\t13:02:26.0 # second\n",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        scratch_write_text("timestamps.txt", texts[i]);
        time_list list;
        error error;
        assert_true(times_read_dates("timestamps.txt", &list, &error));
        assert_int_equal(list.count, 2);
        assert_int_equal(list.times_ns[0], 1317042145967790592);
        assert_int_equal(list.times_ns[1], 1317042146000000000);
        free(list.times_ns);
    }
}

static void dates_that_are_damaged_or_ambiguous_are_refused(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"2011-09-31 13:02:25.9\n", "timestamps.txt:1:"},
        {"11/09/12 13:02:25.9\n", "timestamps.txt:1:"},
        {"02:26.0\n", "timestamps.txt:1:"},
        {"2011-09-26 1:02:25.9 PM\n", "timestamps.txt:1:"},
        {"9999-09-26 13:02:25.9\n", "timestamps.txt:1:"},
        {"2011-09-26 13:02:26\n2011-09-26 13:02:26\n", "rounded"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        scratch_write_text("timestamps.txt", cases[i][0]);
        time_list list;
        error error;
        assert_false(times_read_dates("timestamps.txt", &list, &error));
        assert_contains(error.message, cases[i][1]);
        free(list.times_ns);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(decimals_become_exact_nanoseconds),
        cmocka_unit_test(any_time_survives_printing_and_parsing),
        cmocka_unit_test(what_is_no_time_is_refused),
        scratch_test(files_as_users_save_them_give_the_same_times),
        scratch_test(a_damaged_line_is_named_and_never_taken_for_a_title),
        scratch_test(dates_become_exact_nanoseconds_of_utc),
        scratch_test(dates_that_are_damaged_or_ambiguous_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
