/* The monotonic clock, and deadlines on it. Any thread. */
#pragma once

#include <stdint.h>
#include <uv.h>

#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S INT64_C(1000000000)
#define NO_DEADLINE INT64_MAX

static inline int64_t clock_now_ns(void) {
    return (int64_t)uv_hrtime();
}

/* The time left, rounded up, as poll takes it. */
static inline int deadline_timeout_ms(int64_t deadline_ns) {
    if (deadline_ns == NO_DEADLINE)
        return -1;
    int64_t left_ms = (deadline_ns - clock_now_ns() + NS_PER_MS - 1) / NS_PER_MS;
    return (int)(left_ms < 0 ? 0 : left_ms > INT32_MAX ? INT32_MAX : left_ms);
}
