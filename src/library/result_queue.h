/* The frames in flight, from their push until the program takes them, and the status that ends them. Any
 * thread may call these, but one at a time pushes, one at a time completes and one at a time takes. */
#pragma once

#include "base/error.h"
#include "library/frame_view.h"

typedef struct result_queue result_queue;

typedef struct queued_result {
    /* Set at the push. */
    topic_set topics;
    uint32_t segment;
    uint64_t skipped_count; /* of the session so far */
    bool borrows;           /* as for frame_view_fill */

    /* Set when it is completed. */
    bool is_lost; /* so it is passed over */
    const char *device;
    frame_view view;
} queued_result;

typedef struct result_counts {
    int unfinished, in_flight; /* of those that are pushed: not completed, and not taken */
} result_counts;

result_queue *result_queue_open(int length);
void result_queue_close(result_queue *queue); /* accepts NULL */

result_counts result_queue_count(result_queue *queue);

/* Fewer than the queue's length must be in flight. */
queued_result *result_queue_push(result_queue *queue);

/* The oldest unfinished result can now be taken. */
void result_queue_complete(result_queue *queue);

/* Waits until none is unfinished. */
void result_queue_await_completion(result_queue *queue);

/* The first call counts. */
void result_queue_end(result_queue *queue, slamd_status status, const error *cause);

/* SLAMD_OK until the end; then its status, with `cause` filled. */
slamd_status result_queue_status(result_queue *queue, error *cause);

/* The oldest result, which lasts until the next call; else SLAMD_TIMEOUT, or the end's status once none is in
 * flight. It does not wait for a push that only the calling thread is likely to make. */
slamd_status result_queue_take(result_queue *queue, int timeout_ms, queued_result **result, error *error);
