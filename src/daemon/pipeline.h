/* The threads of a run. A job is a compute lane and the pair in it, and goes round through two queues:
 *
 *   compute thread:    a free job, grabber_take, compute_start
 *   publishing thread: compute_finish, tracker_step, hand back the pair, encode and send, write the
 *                      trajectory, hand back the job
 *
 * So neighbouring frames overlap, and a stage that falls behind holds back those before it. After each of
 * the few frames that the diagnosis picks, the compute thread lets the jobs run dry and examines it. The
 * thread that starts the pipeline calls the rest. */
#pragma once

#include <stdint.h>
#include <uv.h>

#include "daemon/stages.h"

typedef struct pipeline pipeline;

typedef struct pipeline_status {
    publisher_status publisher;
    uint64_t frames_skipped;
    int64_t elapsed_ns; /* from the end of the wait for subscribers, to now or the last frame */
} pipeline_status;

/* `ended` is sent once the last Session is out. On failure returns NULL and fills `error`. */
pipeline *pipeline_start(stages *stages, uv_async_t *ended, error *error);
void pipeline_close(pipeline *pipeline); /* after pipeline_join */

/* Ends the run early, without waiting. Safe to repeat. */
void pipeline_stop(pipeline *pipeline);

/* Waits for the threads, and says how the run ended. Fills `error` for SESSION_FAILED. */
session_state pipeline_join(pipeline *pipeline, error *error);

pipeline_status pipeline_read_status(pipeline *pipeline);
