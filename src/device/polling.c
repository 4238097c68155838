#include "device/polling.h"

#include <time.h>

#include "base/clock.h"

/* Waking takes some tens of microseconds. A sleep is a share of the wait so far, which bounds what it adds.
 */
enum { SPIN_NS = 500000, SLEEPS_A_WAIT = 16, LONGEST_SLEEP_NS = 1000000 };

/* Enough for the short waits of several frames to lie between two long ones. */
enum { SLEEPY_WAITS = 64 };

void wait_history_add(wait_history *history, int64_t waited_ns) {
    history->sleepy_waits =
        waited_ns > SPIN_NS ? SLEEPY_WAITS : history->sleepy_waits - wait_may_be_long(history);
}

bool polling_spin(work_poll *has_ended, void *context) {
    for (int64_t end_ns = clock_now_ns() + SPIN_NS; !has_ended(context);) {
        if (clock_now_ns() > end_ns)
            return false;
    }
    return true;
}

void polling_wait(work_poll *has_ended, void *context) {
    int64_t start_ns = clock_now_ns();
    for (bool is_over = polling_spin(has_ended, context); !is_over; is_over = has_ended(context)) {
        int64_t sleep_ns = (clock_now_ns() - start_ns) / SLEEPS_A_WAIT;
        nanosleep(&(struct timespec){.tv_nsec = sleep_ns < LONGEST_SLEEP_NS ? sleep_ns : LONGEST_SLEEP_NS},
                  NULL);
    }
}
