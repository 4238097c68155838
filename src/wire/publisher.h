/* Publishes a run over ZeroMQ: on `publish.endpoint` as `when_slow` says, and on `publish.viewer_endpoint`
 * without ever waiting. One thread at a time calls it, except where a function says "any thread". That thread
 * must have signals blocked, and wait only in here, so that subscribers are greeted while nothing is sent. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "wire/reports.h"

typedef struct publisher publisher;

typedef struct publisher_status {
    uint64_t frames_published;
    int subscriber_count, viewer_count;
} publisher_status;

/* Binds every endpoint. What `run` points to must outlive the result. On failure returns NULL and fills
 * `error`. */
publisher *publisher_open(const run_report *run, error *error);
void publisher_close(publisher *publisher); /* accepts NULL */

/* The topics and the bound endpoints, in a line for the user. The caller frees it. */
char *publisher_describe(const publisher *publisher);

/* Waits until `publish.wait_for` subscribers are there and their topics have settled, or publisher_stop. */
void publisher_await_subscribers(publisher *publisher);

/* Waits until publisher_wake is called or the audience changes. */
void publisher_idle(publisher *publisher);

/* Sends each topic that has a subscriber and is among the frame's results. With `when_slow: wait`, first
 * waits for room; once publisher_stop has cut such a wait short, no more frames are sent. */
bool publisher_send(publisher *publisher, const frame_report *frame, uint64_t frames_skipped, error *error);

/* Sends the last Session, gives subscribers time to take what is queued, and unbinds. `failure` is NULL
 * unless the state is SESSION_FAILED. */
void publisher_finish(publisher *publisher, session_state state, uint64_t frames_skipped,
                      const char *failure);

/* Any thread: the OUTPUT_ flags that the present subscribers need. */
unsigned publisher_wanted_outputs(const publisher *publisher);

publisher_status publisher_read_status(const publisher *publisher); /* any thread */
void publisher_wake(publisher *publisher);                          /* any thread */

/* Any thread: from now on, no wait for a subscriber lasts more than a moment. Safe to repeat. */
void publisher_stop(publisher *publisher);
