/* What a pipeline plays: frames that are computed now (live.h), or read from a recording (replay.h). */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "frontend/frontend.h"
#include "source/grabber.h"
#include "wire/publisher/publisher.h"

/* A frame in flight. */
typedef struct job {
    /* The producer calls this for each started job, in order and from any thread, when all of it can be sent.
     * Before that, it may call it once without `is_whole`, when only the pose can. */
    void (*hand_over)(struct job *job, bool is_whole);
    void *pipeline;
    bool is_handed_over;
    atomic_bool is_whole;

    /* Set by the producer. */
    int64_t index;           /* Frame.index */
    int64_t start_ns;        /* when the playback let it go */
    unsigned outputs;        /* the OUTPUT_ flags that it has been computed for */
    frontend_result *result; /* in a live run */
} job;

typedef struct producer_status {
    const char *device; /* NULL if there is none */
    reader_status input;
    frontend_status frontend;
} producer_status;

/* Each function gets `self`. Those that are marked optional may be NULL. */
typedef struct producer {
    void *self;
    const config *config;
    publisher *publisher;
    playback_control *playback;
    int job_count; /* the most in flight */
    const char *input, *session_id;
    int64_t frame_count; /* 0 if it is endless or not known */
    bool is_tracking;    /* it computes poses */

    /* The starting thread's. `start` waits for the playback, and is false after a failure, or at the end,
     * where it leaves `error` alone. `end` (optional) comes last, and returns once every job is handed over.
     */
    bool (*start)(void *self, job *job, error *error);
    void (*end)(void *self);

    /* The publishing thread's, in this order for each job. `check` (optional) is false if it could not be
     * computed. `await_room` is as publisher_await_room, and comes again after a pause. `add_outputs` serves
     * those who subscribed during a pause, and is not called if `outputs` has every flag. A seek, a stop or a
     * failure leaves out `send`, but never `release` (optional). Only `await_room` and `send_pose` get a job
     * that is not whole; `send_pose` gets no other, and is followed by `check`. */
    bool (*check)(void *self, const job *job, error *error);
    bool (*await_room)(void *self, const job *job);
    bool (*add_outputs)(void *self, job *job, unsigned outputs, error *error);
    bool (*send_pose)(void *self, const job *job, error *error);
    bool (*send)(void *self, const job *job, error *error);
    void (*release)(void *self, const job *job);

    /* The publishing thread's, after the last job (optional). `is_whole` unless the run was cut short. */
    bool (*finish_outputs)(void *self, bool is_whole, error *error);

    /* Any thread's. After `halt`, `start` waits no more. */
    void (*halt)(void *self);
    producer_status (*read_status)(void *self);
} producer;
