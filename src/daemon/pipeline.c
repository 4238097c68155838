#include "daemon/pipeline.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/queue.h"
#include "daemon/diagnosis/watch.h"

typedef struct job {
    int lane;
    stereo_pair *pair;
    unsigned outputs;
    bool is_examined; /* so the compute thread hands back the pair, once it has read the results */
    const pair_results *results;
} job;

struct pipeline {
    stages *stages;
    grabber *grabber;
    job *jobs;
    queue *free_jobs, *started_jobs;
    atomic_int handed_count; /* pops of `started_jobs` that would not block, its end included */
    uv_thread_t compute_thread, publishing_thread;
    uv_async_t *ended;
    atomic_bool stopped, failed;
    error failure; /* the first; written by the thread that set `failed` */
    session_state outcome;
    _Atomic int64_t start_ns, end_ns; /* 0 until then */
};

/* No more pairs are started. Those that were are still finished, so that no device is left writing. */
static void pipeline_halt(pipeline *pipeline) {
    grabber_stop(pipeline->grabber);
    queue_end(pipeline->free_jobs);
}

static void pipeline_fail(pipeline *pipeline, const error *error) {
    if (!atomic_exchange(&pipeline->failed, true))
        pipeline->failure = *error;
    pipeline_halt(pipeline);
}

static void pipeline_announce(pipeline *pipeline) {
    pipeline->handed_count++;
    publisher_wake(pipeline->stages->publisher);
}

static bool pipeline_start_job(pipeline *pipeline, job *job, watch *watch) {
    error error;
    job->pair = grabber_take(pipeline->grabber);
    if (!job->pair) {
        if (grabber_failed(pipeline->grabber, &error))
            pipeline_fail(pipeline, &error);
        return false;
    }
    job->is_examined = watch_picks(watch, job->pair);
    job->outputs = publisher_wanted_outputs(pipeline->stages->publisher) |
                   (pipeline->stages->tracker ? OUTPUT_TRACKING : 0) |
                   (job->is_examined ? DIAGNOSIS_OUTPUTS : 0);
    if (compute_start(pipeline->stages->compute, job->lane, job->pair->images, job->outputs, &error))
        return true;
    pipeline_fail(pipeline, &error);
    return false;
}

/* Collects every job first: the frame has then been published, and the device is free for the matcher. A halt
 * cuts that short. */
static void pipeline_examine(pipeline *pipeline, const job *job, watch *watch) {
    int lane_count = compute_lane_count(pipeline->stages->compute);
    for (int i = 0; i < lane_count; i++)
        if (!queue_pop(pipeline->free_jobs))
            return;
    error error;
    if (!watch_examine(watch, job->pair, job->results, &error))
        pipeline_fail(pipeline, &error);
    grabber_return(pipeline->grabber, job->pair);
    for (int lane = 0; lane < lane_count; lane++)
        queue_push(pipeline->free_jobs, &pipeline->jobs[lane]);
}

static void compute_thread_run(void *argument) {
    pipeline *pipeline = argument;
    watch watch = watch_start(pipeline->stages->compute, &source_describe(pipeline->stages->source)->rig);
    for (job *job; (job = queue_pop(pipeline->free_jobs)) && pipeline_start_job(pipeline, job, &watch);) {
        queue_push(pipeline->started_jobs, job);
        pipeline_announce(pipeline);
        if (job->is_examined)
            pipeline_examine(pipeline, job, &watch);
    }
    watch_end(&watch);
    queue_end(pipeline->started_jobs);
    pipeline_announce(pipeline);
}

/* Waits in the publisher rather than in the queue, so that a subscriber who joins between frames is greeted.
 */
static job *pipeline_next_started_job(pipeline *pipeline) {
    while (pipeline->handed_count == 0)
        publisher_idle(pipeline->stages->publisher);
    pipeline->handed_count--;
    return queue_pop(pipeline->started_jobs);
}

static const motion_results *job_track(const job *job, const stages *stages, error *error) {
    tracker_frame frame = {
        .lane = job->lane,
        .pair = job->pair->images,
        .results = job->results,
        .index = job->pair->index,
        .time_ns = job->pair->time_ns,
        .segment = job->pair->segment,
    };
    return tracker_step(stages->tracker, &frame, error);
}

/* After a stop, the publisher may pass over a frame. The trajectory then does too. */
static bool pipeline_send(pipeline *pipeline, const frame_report *frame, error *error) {
    const stages *stages = pipeline->stages;
    uint64_t count = publisher_read_status(stages->publisher).frames_published;
    if (!publisher_send(stages->publisher, frame, grabber_skipped(pipeline->grabber), error))
        return false;
    bool is_published = publisher_read_status(stages->publisher).frames_published > count;
    return !is_published || !stages->trajectory || trajectory_write(stages->trajectory, frame, error);
}

static void pipeline_publish_jobs(pipeline *pipeline) {
    const stages *stages = pipeline->stages;
    bool intact = true; /* no frame has been lost, so the next would not follow a gap */
    for (job *job; (job = pipeline_next_started_job(pipeline));) {
        error error;
        job->results = compute_finish(stages->compute, job->lane, &error);
        frame_report frame = {job->pair->index, job->pair->time_ns, job->outputs, job->results, NULL};
        if (intact && frame.results && stages->tracker)
            frame.motion = job_track(job, stages, &error);
        bool lends_pixels = job->outputs & OUTPUT_IMAGES;
        if (!job->is_examined && !lends_pixels)
            grabber_return(pipeline->grabber, job->pair);
        if (intact) {
            intact = frame.results && (frame.motion || !stages->tracker) &&
                     pipeline_send(pipeline, &frame, &error);
            if (!intact)
                pipeline_fail(pipeline, &error);
        }
        if (!job->is_examined && lends_pixels)
            grabber_return(pipeline->grabber, job->pair);
        queue_push(pipeline->free_jobs, job);
    }
}

static void publishing_thread_run(void *argument) {
    pipeline *pipeline = argument;
    publisher *publisher = pipeline->stages->publisher;
    publisher_await_subscribers(publisher);
    pipeline->start_ns = clock_now_ns();
    for (int lane = 0; lane < compute_lane_count(pipeline->stages->compute); lane++) {
        pipeline->jobs[lane].lane = lane;
        queue_push(pipeline->free_jobs, &pipeline->jobs[lane]);
    }
    pipeline_publish_jobs(pipeline);
    pipeline->end_ns = clock_now_ns();
    pipeline->outcome = pipeline->failed    ? SESSION_FAILED
                        : pipeline->stopped ? SESSION_STOPPED
                                            : SESSION_FINISHED;
    publisher_finish(publisher, pipeline->outcome, grabber_skipped(pipeline->grabber),
                     pipeline->failed ? pipeline->failure.message : NULL);
    uv_async_send(pipeline->ended);
}

static bool pipeline_start_threads(pipeline *pipeline, error *error) {
    int status = uv_thread_create(&pipeline->compute_thread, compute_thread_run, pipeline);
    if (status == 0) {
        status = uv_thread_create(&pipeline->publishing_thread, publishing_thread_run, pipeline);
        if (status == 0)
            return true;
        pipeline_halt(pipeline);
        uv_thread_join(&pipeline->compute_thread);
    }
    return error_set(error, ERROR_DEVICE, "cannot start a thread: %s; lower `threads`, or raise `ulimit -u`",
                     uv_strerror(status));
}

pipeline *pipeline_start(stages *stages, uv_async_t *ended, error *error) {
    int lane_count = compute_lane_count(stages->compute);
    pipeline *pipeline = memory_zeroed(1, sizeof *pipeline);
    pipeline->stages = stages;
    pipeline->ended = ended;
    pipeline->jobs = memory_zeroed(lane_count, sizeof(job));
    pipeline->free_jobs = queue_open(lane_count);
    pipeline->started_jobs = queue_open(lane_count);
    pipeline->grabber =
        grabber_open(stages->config, stages->source, stages->pairs, stages->pair_count, error);
    if (pipeline->grabber && pipeline_start_threads(pipeline, error))
        return pipeline;
    pipeline_close(pipeline);
    return NULL;
}

void pipeline_close(pipeline *pipeline) {
    grabber_close(pipeline->grabber);
    queue_close(pipeline->started_jobs);
    queue_close(pipeline->free_jobs);
    free(pipeline->jobs);
    free(pipeline);
}

void pipeline_stop(pipeline *pipeline) {
    pipeline->stopped = true;
    pipeline_halt(pipeline);
    publisher_stop(pipeline->stages->publisher);
}

session_state pipeline_join(pipeline *pipeline, error *error) {
    uv_thread_join(&pipeline->compute_thread);
    uv_thread_join(&pipeline->publishing_thread);
    if (pipeline->outcome == SESSION_FAILED)
        *error = pipeline->failure;
    return pipeline->outcome;
}

pipeline_status pipeline_read_status(pipeline *pipeline) {
    int64_t start_ns = pipeline->start_ns, end_ns = pipeline->end_ns;
    return (pipeline_status){
        .publisher = publisher_read_status(pipeline->stages->publisher),
        .frames_skipped = grabber_skipped(pipeline->grabber),
        .elapsed_ns = start_ns ? (end_ns ? end_ns : clock_now_ns()) - start_ns : 0,
    };
}
