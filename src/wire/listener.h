/* Follows one session as a subscriber, and boils each frame down to a few numbers. It takes `features` and
 * `stereo`, or `pyramid` from a run that offers no features. One thread uses it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "image/image.h"
#include "wire/reports.h"

typedef struct listener listener;

typedef struct frame_digest {
    const char *topic;
    uint64_t index;
    int64_t time_ns;
    const char *unit; /* what is counted: "keypoints" or "levels" */
    uint32_t counts[SIDES];
    bool has_stereo; /* false if the run has none, or this frame's was missed */
    uint32_t stereo_count;
} frame_digest;

/* The publisher need not be there yet. `endpoint` must outlive the result. On failure returns NULL and fills
 * `error`. */
listener *listener_open(const char *endpoint, error *error);
void listener_close(listener *listener); /* accepts NULL */

/* Waits for a frame, and logs the session's start and end. False when the session is over: `error` then has
 * ERROR_NONE, unless the run failed, its publisher vanished or a message was malformed. */
bool listener_next(listener *listener, frame_digest *frame, error *error);
