#include "support/test.h"

#include "base/clock.h"
#include "source/pace.h"

#define PERIOD_NS (50 * NS_PER_MS)

static pace started(double speed) {
    pace pace = pace_make(speed, 20);
    assert_int_equal(pace_wait_ns(&pace, 1000 * NS_PER_S, 0), 0);
    pace_advance(&pace, 1000 * NS_PER_S, 0);
    return pace;
}

static void late_wake_ups_do_not_add_up(void **state) {
    (void)state;
    uint64_t seed = 6;
    pace pace = started(2);
    int64_t now_ns = 0;
    for (int64_t i = 1; i <= 10000; i++) {
        int64_t time_ns = 1000 * NS_PER_S + i * PERIOD_NS;
        now_ns += pace_wait_ns(&pace, time_ns, now_ns);
        assert_int_equal(now_ns, i * PERIOD_NS / 2);
        now_ns += test_random(&seed, 0, 10000000);
        pace_advance(&pace, time_ns, now_ns);
    }
}

static void after_a_hold_up_there_is_no_burst(void **state) {
    (void)state;
    pace pace = started(1);
    pace_advance(&pace, 1000 * NS_PER_S + PERIOD_NS, 3 * NS_PER_S);
    assert_int_equal(pace_wait_ns(&pace, 1000 * NS_PER_S + 2 * PERIOD_NS, 3 * NS_PER_S), PERIOD_NS);
}

static void a_clock_that_steps_back_costs_one_period(void **state) {
    (void)state;
    pace pace = started(1);
    assert_int_equal(pace_wait_ns(&pace, 0, 0), PERIOD_NS);
    pace_advance(&pace, 0, PERIOD_NS);
    assert_int_equal(pace_wait_ns(&pace, 30 * NS_PER_MS, PERIOD_NS), 30 * NS_PER_MS);
}

static void a_clock_that_steps_back_and_returns_is_not_waited_for(void **state) {
    (void)state;
    pace pace = started(1);
    pace_advance(&pace, 993 * NS_PER_S, PERIOD_NS);
    assert_int_equal(pace_wait_ns(&pace, 1000 * NS_PER_S + PERIOD_NS, PERIOD_NS), PERIOD_NS);
}

static void a_new_speed_counts_from_the_last_pair_and_makes_up_nothing(void **state) {
    (void)state;
    pace pace = started(0);
    pace_advance(&pace, 1000 * NS_PER_S + PERIOD_NS, NS_PER_MS);
    pace_resume(&pace, 0.5);
    assert_int_equal(pace_wait_ns(&pace, 1000 * NS_PER_S + 2 * PERIOD_NS, NS_PER_MS), 2 * PERIOD_NS);
    pace_resume(&pace, 2);
    assert_int_equal(pace_wait_ns(&pace, 1000 * NS_PER_S + 2 * PERIOD_NS, 40 * NS_PER_MS), 0);
    pace_advance(&pace, 1000 * NS_PER_S + 2 * PERIOD_NS, 40 * NS_PER_MS);
    assert_int_equal(pace_wait_ns(&pace, 1000 * NS_PER_S + 3 * PERIOD_NS, 40 * NS_PER_MS), PERIOD_NS / 2);
}

static void gaps_are_played_but_long_pauses_are_not(void **state) {
    (void)state;
    pace pace = started(1);
    assert_int_equal(pace_wait_ns(&pace, 1005 * NS_PER_S, 0), 5 * NS_PER_S);
    assert_int_equal(pace_wait_ns(&pace, 1077 * NS_PER_S, 0), PERIOD_NS);
    pace = pace_make(1, 1.0 / 60);
    pace_advance(&pace, 0, 0);
    assert_int_equal(pace_wait_ns(&pace, 60 * NS_PER_S, 0), 60 * NS_PER_S);
}

static void at_full_speed_nothing_waits(void **state) {
    (void)state;
    pace pace = started(0);
    assert_int_equal(pace_wait_ns(&pace, 1001 * NS_PER_S, 0), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(late_wake_ups_do_not_add_up),
        cmocka_unit_test(after_a_hold_up_there_is_no_burst),
        cmocka_unit_test(a_clock_that_steps_back_costs_one_period),
        cmocka_unit_test(a_clock_that_steps_back_and_returns_is_not_waited_for),
        cmocka_unit_test(a_new_speed_counts_from_the_last_pair_and_makes_up_nothing),
        cmocka_unit_test(gaps_are_played_but_long_pauses_are_not),
        cmocka_unit_test(at_full_speed_nothing_waits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
