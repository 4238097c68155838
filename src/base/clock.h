/* The monotonic clock. */
#pragma once

#include <stdint.h>
#include <uv.h>

#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S INT64_C(1000000000)

static inline int64_t clock_now_ns(void) {
    return (int64_t)uv_hrtime();
}
