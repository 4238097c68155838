/* When a wait for a GPU spins, and when it sleeps. */
#include "base/clock.h"
#include "device/polling.h"
#include "support/test.h"

typedef struct work {
    int64_t start_ns, length_ns;
    int late_polls; /* after the first millisecond */
} work;

static bool work_has_ended(void *context) {
    work *work = context;
    int64_t age_ns = clock_now_ns() - work->start_ns;
    work->late_polls += age_ns > NS_PER_MS;
    return age_ns >= work->length_ns;
}

static void spinning_gives_up_on_long_work(void **state) {
    (void)state;
    assert_true(polling_spin(work_has_ended, &(work){.start_ns = clock_now_ns()}));
    assert_false(polling_spin(work_has_ended, &(work){clock_now_ns(), .length_ns = 600 * NS_PER_S}));
}

/* A busy machine only makes the polls fewer. Spinning would make about a million. */
static void a_long_wait_sleeps_between_polls(void **state) {
    (void)state;
    work work = {clock_now_ns(), .length_ns = 40 * NS_PER_MS};
    polling_wait(work_has_ended, &work);
    assert_true(clock_now_ns() - work.start_ns >= work.length_ns);
    assert_in_range(work.late_polls, 1, 50000);
}

static void one_long_wait_a_frame_keeps_a_queue_sleepy(void **state) {
    (void)state;
    wait_history history = {0};
    for (int i = 0; i < 100; i++) {
        wait_history_add(&history, NS_PER_MS / 5);
        assert_false(wait_may_be_long(&history));
    }
    for (int i = 0; i < 100; i++) {
        wait_history_add(&history, i % 10 ? 0 : 2 * NS_PER_MS);
        assert_true(wait_may_be_long(&history));
    }
    for (int i = 0; i < 100; i++)
        wait_history_add(&history, 0);
    assert_false(wait_may_be_long(&history));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spinning_gives_up_on_long_work),
        cmocka_unit_test(a_long_wait_sleeps_between_polls),
        cmocka_unit_test(one_long_wait_a_frame_keeps_a_queue_sleepy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
