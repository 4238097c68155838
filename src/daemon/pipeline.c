#include "daemon/pipeline.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/meter.h"
#include "base/queue.h"
#include "base/thread.h"

struct pipeline {
    const producer *producer;
    job *jobs;
    int64_t held_ns; /* when a pause last held a job, and so all that had started by then */
    queue *free_jobs, *ready_jobs;
    atomic_int ready_count; /* pops of `ready_jobs` that would not block, its end included */
    uv_thread_t starting_thread, publishing_thread;
    uv_async_t *ended;
    atomic_bool stopped, failed;
    error failure; /* the first; written by the thread that set `failed` */
    session_state outcome;
    _Atomic int64_t start_ns, end_ns; /* 0 until then */
    meter publishing, total;
};

/* No more jobs are started. Those that were are still finished, so that no device is left writing. */
static void pipeline_halt(pipeline *pipeline) {
    pipeline->producer->halt(pipeline->producer->self);
    queue_end(pipeline->free_jobs);
}

static void pipeline_fail(pipeline *pipeline, const error *error) {
    if (!atomic_exchange(&pipeline->failed, true))
        pipeline->failure = *error;
    pipeline_halt(pipeline);
}

static void pipeline_announce(pipeline *pipeline) {
    pipeline->ready_count++;
    publisher_wake(pipeline->producer->publisher);
}

static bool pipeline_start_job(pipeline *pipeline, job *job) {
    error error;
    error.code = ERROR_NONE;
    job->is_handed_over = false;
    job->is_whole = false;
    if (pipeline->producer->start(pipeline->producer->self, job, &error))
        return true;
    if (error.code != ERROR_NONE)
        pipeline_fail(pipeline, &error);
    return false;
}

/* Once the job is whole, the publishing thread may free it at any moment. */
static void pipeline_take_job(job *job, bool is_whole) {
    pipeline *pipeline = job->pipeline;
    bool is_queued = job->is_handed_over;
    job->is_handed_over = true;
    job->is_whole = is_whole;
    if (is_queued) {
        publisher_wake(pipeline->producer->publisher);
    } else {
        queue_push(pipeline->ready_jobs, job);
        pipeline_announce(pipeline);
    }
}

static void starting_thread_run(void *argument) {
    pipeline *pipeline = argument;
    for (job *job; (job = queue_pop(pipeline->free_jobs)) && pipeline_start_job(pipeline, job);)
        continue;
    if (pipeline->producer->end)
        pipeline->producer->end(pipeline->producer->self);
    queue_end(pipeline->ready_jobs);
    pipeline_announce(pipeline);
}

static void pipeline_check_recording(pipeline *pipeline) {
    error error;
    if (publisher_failed(pipeline->producer->publisher, &error))
        pipeline_fail(pipeline, &error);
}

static bool pipeline_has_held(const pipeline *pipeline, const job *job) {
    return job->start_ns < pipeline->held_ns;
}

/* Returns how long it waited. */
static int64_t pipeline_await_whole(pipeline *pipeline, const job *job) {
    int64_t start_ns = clock_now_ns();
    while (!job->is_whole)
        publisher_idle(pipeline->producer->publisher);
    return clock_now_ns() - start_ns;
}

/* False if the job is whole, and could not be computed. */
static bool pipeline_check_job(const pipeline *pipeline, const job *job, error *error) {
    const producer *producer = pipeline->producer;
    return !job->is_whole || !producer->check || producer->check(producer->self, job, error);
}

/* The playback is asked last, when nothing else can delay the job, so that a pause or a seek catches every
 * frame that has not begun to leave. There is room for all its topics by then, so that nothing but a failure
 * parts a pose from the rest. False if the job is not to be sent, with `error` filled if that is a failure.
 */
static bool pipeline_await_turn(pipeline *pipeline, job *job, error *error) {
    const producer *producer = pipeline->producer;
    while (pipeline_check_job(pipeline, job, error) && producer->await_room(producer->self, job)) {
        pipeline_check_recording(pipeline);
        unsigned missing = publisher_wanted_outputs(producer->publisher) & ~job->outputs;
        /* Every frame has a pose, and whoever gets that of a keyframe must get the keyframe too. */
        if (missing & OUTPUT_KEYFRAME || (missing && pipeline_has_held(pipeline, job))) {
            pipeline_await_whole(pipeline, job);
            if (!pipeline_check_job(pipeline, job, error) ||
                !producer->add_outputs(producer->self, job, missing, error))
                return false;
            continue;
        }
        playback_decision decision = playback_admit(producer->playback);
        if (decision != PLAYBACK_HOLD)
            return decision == PLAYBACK_SEND;
        pipeline->held_ns = clock_now_ns();
        publisher_idle(producer->publisher);
    }
    return false;
}

/* False after a failure. */
static bool pipeline_publish_job(pipeline *pipeline, job *job, error *error) {
    const producer *producer = pipeline->producer;
    int64_t ready_ns = clock_now_ns();
    error->code = ERROR_NONE;
    if (!pipeline_await_turn(pipeline, job, error))
        return error->code == ERROR_NONE;
    if (!job->is_whole && !producer->send_pose(producer->self, job, error))
        return false;
    int64_t waited_ns = pipeline_await_whole(pipeline, job);
    if (!pipeline_check_job(pipeline, job, error) || !producer->send(producer->self, job, error))
        return false;
    if (!pipeline_has_held(pipeline, job)) {
        int64_t now_ns = clock_now_ns();
        meter_add(&pipeline->publishing, now_ns - ready_ns - waited_ns);
        meter_add(&pipeline->total, now_ns - job->start_ns);
    }
    playback_deliver(producer->playback, job->index);
    return true;
}

/* Waits in the publisher rather than in the queue, so that a subscriber who joins between frames gets the
 * Session.
 */
static job *pipeline_next_ready_job(pipeline *pipeline) {
    while (pipeline->ready_count == 0) {
        pipeline_check_recording(pipeline);
        publisher_idle(pipeline->producer->publisher);
    }
    pipeline->ready_count--;
    return queue_pop(pipeline->ready_jobs);
}

static void pipeline_publish_jobs(pipeline *pipeline) {
    const producer *producer = pipeline->producer;
    bool intact = true; /* no frame has been lost, so the next would not follow a gap */
    for (job *job; (job = pipeline_next_ready_job(pipeline));) {
        error error;
        bool has_failed = intact && !pipeline_publish_job(pipeline, job, &error);
        pipeline_await_whole(pipeline, job);
        /* A job that is not sent may have failed since. */
        if (has_failed || (intact && !pipeline_check_job(pipeline, job, &error))) {
            intact = false;
            pipeline_fail(pipeline, &error);
        }
        if (producer->release)
            producer->release(producer->self, job);
        queue_push(pipeline->free_jobs, job);
    }
}

static void pipeline_finish(pipeline *pipeline) {
    const producer *producer = pipeline->producer;
    error error;
    if (!pipeline->failed && producer->finish_outputs &&
        !producer->finish_outputs(producer->self, !pipeline->stopped, &error))
        pipeline_fail(pipeline, &error);
    pipeline->outcome = pipeline->failed    ? SESSION_FAILED
                        : pipeline->stopped ? SESSION_STOPPED
                                            : SESSION_FINISHED;
    uint64_t skipped = producer->read_status(producer->self).input.skipped;
    publisher_finish(producer->publisher, pipeline->outcome, skipped,
                     pipeline->failed ? pipeline->failure.message : NULL);
    if (!pipeline->failed && publisher_failed(producer->publisher, &pipeline->failure))
        pipeline->outcome = SESSION_FAILED;
}

static void publishing_thread_run(void *argument) {
    pipeline *pipeline = argument;
    publisher_await_subscribers(pipeline->producer->publisher);
    pipeline->start_ns = clock_now_ns();
    for (int i = 0; i < pipeline->producer->job_count; i++) {
        pipeline->jobs[i] = (job){.hand_over = pipeline_take_job, .pipeline = pipeline};
        queue_push(pipeline->free_jobs, &pipeline->jobs[i]);
    }
    pipeline_publish_jobs(pipeline);
    pipeline->end_ns = clock_now_ns();
    pipeline_finish(pipeline);
    uv_async_send(pipeline->ended);
}

static bool pipeline_start_threads(pipeline *pipeline, error *error) {
    int status = thread_start(&pipeline->starting_thread, starting_thread_run, pipeline);
    if (status == 0) {
        status = thread_start(&pipeline->publishing_thread, publishing_thread_run, pipeline);
        if (status == 0)
            return true;
        pipeline_halt(pipeline);
        uv_thread_join(&pipeline->starting_thread);
    }
    return thread_refuse(status, error);
}

pipeline *pipeline_start(const producer *producer, uv_async_t *ended, error *error) {
    pipeline *pipeline = memory_zeroed(1, sizeof *pipeline);
    pipeline->producer = producer;
    pipeline->ended = ended;
    pipeline->jobs = memory_zeroed(producer->job_count, sizeof(job));
    pipeline->free_jobs = queue_open(producer->job_count);
    pipeline->ready_jobs = queue_open(producer->job_count);
    playback_expect_deliveries(producer->playback);
    if ((!producer->config->control.starts_paused || playback_pause(producer->playback, error)) &&
        pipeline_start_threads(pipeline, error))
        return pipeline;
    pipeline_close(pipeline);
    return NULL;
}

void pipeline_close(pipeline *pipeline) {
    queue_close(pipeline->ready_jobs);
    queue_close(pipeline->free_jobs);
    free(pipeline->jobs);
    free(pipeline);
}

void pipeline_stop(pipeline *pipeline) {
    pipeline->stopped = true;
    pipeline_halt(pipeline);
    publisher_stop(pipeline->producer->publisher);
}

session_state pipeline_join(pipeline *pipeline, error *error) {
    uv_thread_join(&pipeline->starting_thread);
    uv_thread_join(&pipeline->publishing_thread);
    if (pipeline->outcome == SESSION_FAILED)
        *error = pipeline->failure;
    return pipeline->outcome;
}

static pipeline_status pipeline_make_status(pipeline *pipeline, playback_status playback) {
    const producer *producer = pipeline->producer;
    producer_status produced = producer->read_status(producer->self);
    int64_t start_ns = pipeline->start_ns, end_ns = pipeline->end_ns, now_ns = clock_now_ns();
    pipeline_status status = {
        .playback = playback,
        .publisher = publisher_read_status(producer->publisher),
        .elapsed_ns = start_ns ? (end_ns ? end_ns : now_ns) - start_ns : 0,
        .device = produced.device,
        .input = produced.input,
        .compute_ns = produced.frontend.compute_ns,
        .track_ns = produced.frontend.odometry_ns,
        .publish_ns = meter_mean_ns(&pipeline->publishing),
        .total_ns = meter_mean_ns(&pipeline->total),
    };
    bool is_waiting = !start_ns && producer->config->publish.wait_for > 0;
    status.state = status.playback.has_ended   ? "ending"
                   : status.playback.is_paused ? "paused"
                   : is_waiting                ? "waiting"
                                               : "playing";
    bool is_computing = produced.frontend.busy_ns > produced.input.busy_ns;
    status.busy_with = is_computing ? produced.frontend.busy_with : "reading the input";
    status.busy_ns = is_computing ? produced.frontend.busy_ns : produced.input.busy_ns;
    return status;
}

pipeline_status pipeline_read_status(pipeline *pipeline) {
    bool has_ended = pipeline->end_ns != 0;
    playback_status playback = playback_read_status(pipeline->producer->playback);
    if (has_ended)
        playback.in_flight = playback.pending = 0; /* a stop or a failure has passed over them */
    return pipeline_make_status(pipeline, playback);
}

pipeline_status pipeline_read_status_after_command(pipeline *pipeline) {
    return pipeline_make_status(pipeline, playback_read_status_after_command(pipeline->producer->playback));
}
