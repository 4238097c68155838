/* When each pair is due: capture time over the speed, counted from one anchor so that nothing drifts. It
 * reads no clock and does not wait. One thread at a time. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct pace {
    double speed;     /* 0: every pair is due at once */
    double period_ns; /* of capture time */
    bool started;
    bool is_adrift;       /* the next pair becomes the anchor, however little it is late */
    int64_t anchor_ns;    /* on the caller's clock */
    double played_ns;     /* capture time from the anchor to the last pair */
    int64_t last_time_ns; /* the last pair's capture time */
    int64_t last_left_ns; /* when it left, on the caller's clock */
    int64_t top_time_ns;  /* the capture time from which the input's clock last stepped back */
} pace;

pace pace_make(double speed, double rate_hz);

/* How long from `now_ns` until the next pair, captured at `time_ns`, is due; 0 if it is. */
int64_t pace_wait_ns(const pace *pace, int64_t time_ns, int64_t now_ns);

/* Whether the recording pauses before `time_ns` for so long that the pause is not played. */
bool pace_skips_pause(const pace *pace, int64_t time_ns);

/* Notes that the pair left at `now_ns`. If that is far too late, the next ones count from here and do not
 * rush to catch up. */
void pace_advance(pace *pace, int64_t time_ns, int64_t now_ns);

/* Counts from when the last pair left, at this speed, and makes up none of the time lost since. */
void pace_resume(pace *pace, double speed);

/* The next pair has nothing to do with the last, so it is due at once. */
void pace_restart(pace *pace);
