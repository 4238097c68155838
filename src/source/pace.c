#include "source/pace.h"

#include <math.h>

#include "base/clock.h"

/* Lateness up to a period, or this much, is the scheduler's: making it up keeps the long-run rate exact. */
#define JITTER_NS (20.0 * NS_PER_MS)

/* A pause is longer than both of these, such as that between two separate parts of a download. */
#define PAUSE_NS (10.0 * NS_PER_S)
#define PAUSE_PERIODS 10

#define LONGEST_WAIT_NS (86400.0 * NS_PER_S)

pace pace_make(double speed, double rate_hz) {
    return (pace){.speed = speed, .period_ns = NS_PER_S / rate_hz};
}

static double span_ns(int64_t from_ns, int64_t to_ns) {
    return (double)(int64_t)((uint64_t)to_ns - (uint64_t)from_ns);
}

/* A clock that stepped back and then leaps to where it was has not paused for that long. */
static double elapsed_ns(const pace *pace, int64_t time_ns) {
    double elapsed_ns = span_ns(pace->last_time_ns, time_ns);
    if (pace->last_time_ns < pace->top_time_ns && time_ns >= pace->top_time_ns)
        return fmin(elapsed_ns, fmax(span_ns(pace->top_time_ns, time_ns), pace->period_ns));
    return elapsed_ns;
}

bool pace_skips_pause(const pace *pace, int64_t time_ns) {
    return pace->speed > 0 && pace->started &&
           elapsed_ns(pace, time_ns) > fmax(PAUSE_NS, PAUSE_PERIODS * pace->period_ns);
}

static double step_ns(const pace *pace, int64_t time_ns) {
    double step_ns = elapsed_ns(pace, time_ns);
    return step_ns < 0 || pace_skips_pause(pace, time_ns) ? pace->period_ns : step_ns;
}

/* Negative once the pair is overdue. */
static double until_due_ns(const pace *pace, int64_t time_ns, int64_t now_ns) {
    return (pace->played_ns + step_ns(pace, time_ns)) / pace->speed - (double)(now_ns - pace->anchor_ns);
}

int64_t pace_wait_ns(const pace *pace, int64_t time_ns, int64_t now_ns) {
    if (pace->speed == 0 || !pace->started)
        return 0;
    return (int64_t)fmin(fmax(until_due_ns(pace, time_ns, now_ns), 0), LONGEST_WAIT_NS);
}

void pace_advance(pace *pace, int64_t time_ns, int64_t now_ns) {
    if (pace->speed > 0 && pace->started && !pace->is_adrift &&
        -until_due_ns(pace, time_ns, now_ns) <= fmax(JITTER_NS, pace->period_ns / pace->speed)) {
        pace->played_ns += step_ns(pace, time_ns);
    } else {
        pace->anchor_ns = now_ns;
        pace->played_ns = 0;
    }
    if (!pace->started)
        pace->top_time_ns = INT64_MIN;
    else if (time_ns < pace->last_time_ns)
        pace->top_time_ns = pace->last_time_ns;
    pace->started = true;
    pace->is_adrift = false;
    pace->last_time_ns = time_ns;
    pace->last_left_ns = now_ns;
}

void pace_resume(pace *pace, double speed) {
    pace->speed = speed;
    pace->anchor_ns = pace->last_left_ns;
    pace->played_ns = 0;
    pace->is_adrift = true;
}

void pace_restart(pace *pace) {
    pace->started = false;
}
