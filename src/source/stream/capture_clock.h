/* Makes rising times of a camera's stamps. It reads no clock, and starts zeroed but for the period. One
 * thread at a time. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct capture_clock {
    int64_t period_ns;
    bool has_stepped_back;
    int64_t time_ns, seen_ns; /* the last frame's, as given out and by the host's clock */
    int64_t offset_ns;        /* added to the stamps */
} capture_clock;

/* The stamp itself, which is positive, until that steps back. Times then go on from the last, with the
 * stamps' spacing. */
int64_t capture_clock_read(capture_clock *clock, int64_t stamp_ns, int64_t now_ns);
