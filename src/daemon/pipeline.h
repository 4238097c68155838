/* The threads of a run. A job goes round through two queues:
 *
 *   starting thread:   takes a free job, and has the producer start it
 *   any thread:        hands it over when it has a pose, and when it is whole; live, that is the odometry
 * thread publishing thread: waits for room and for the playback's consent, sends each of those, and frees it
 *
 * So neighbouring frames overlap, and a stage that falls behind holds back those before it. The thread that
 * starts the pipeline calls the rest, and none of those but pipeline_join waits. */
#pragma once

#include <stdint.h>
#include <uv.h>

#include "daemon/producer.h"

typedef struct pipeline pipeline;

typedef struct pipeline_status {
    const char *state; /* "waiting", "playing", "paused" or "ending" */
    const char *device;
    reader_status input;
    playback_status playback;
    publisher_status publisher;
    int64_t elapsed_ns; /* from the end of the wait for subscribers, to now or the last frame */
    int64_t compute_ns, track_ns, publish_ns, total_ns; /* a frame, lately; 0 if not measured */

    /* Of the calls that wait for no subscriber, camera or command, the one that has lasted longest so far. */
    const char *busy_with;
    int64_t busy_ns;
} pipeline_status;

/* `ended` is sent once the last Session is out. On failure returns NULL and fills `error`. */
pipeline *pipeline_start(const producer *producer, uv_async_t *ended, error *error);
void pipeline_close(pipeline *pipeline); /* after pipeline_join */

/* Ends the run early, without waiting. Safe to repeat. */
void pipeline_stop(pipeline *pipeline);

/* Waits for the threads, and says how the run ended. Fills `error` for SESSION_FAILED. */
session_state pipeline_join(pipeline *pipeline, error *error);

pipeline_status pipeline_read_status(pipeline *pipeline);

/* With the playback as its last command left it. */
pipeline_status pipeline_read_status_after_command(pipeline *pipeline);
