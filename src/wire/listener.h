/* Follows one session as a subscriber, and hands out a digest of each frame. It takes `features`, `stereo`,
 * `tracks` and `pose`, or `pyramid` from a run that offers none of those. One thread uses it. */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "wire/digest.h"
#include "wire/security.h"

typedef struct listener listener;

/* The publisher need not be there yet. `endpoint` must outlive the result. On failure returns NULL and fills
 * `error`. */
listener *listener_open(const char *endpoint, const client_keys *keys, error *error);
void listener_close(listener *listener); /* accepts NULL */

/* Waits for a frame, and logs the session's start and end. False when the session is over: `error` then has
 * ERROR_NONE, unless the run failed, its publisher refused us or vanished, or a message was malformed. */
bool listener_next(listener *listener, frame_digest *frame, error *error);
