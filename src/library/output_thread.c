#include "library/output_thread.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/queue.h"
#include "base/thread.h"

struct output_thread {
    output_thread_setup setup;
    publisher *publisher;
    uv_thread_t thread;
    queue *waiting;
    atomic_int waiting_count;     /* pops that would not block, the end included */
    _Atomic uint64_t whole_count; /* of the results ever added */
    uint64_t taken_count;
    bool has_added_pose; /* the adding thread's: of a result that is not whole yet */
    atomic_bool has_subscribers;
    bool has_failed;

    /* Set before `waiting` is ended. */
    bool is_abandoned;
    session_state last_state;
    uint64_t skipped_count;
};

static void output_thread_fail(output_thread *thread, const error *error) {
    thread->has_failed = true;
    result_queue_end(thread->setup.results, error->code == ERROR_DEVICE ? SLAMD_NO_DEVICE : SLAMD_BAD_OUTPUT,
                     error);
}

static void output_thread_check_recording(output_thread *thread) {
    error error;
    if (publisher_failed(thread->publisher, &error))
        output_thread_fail(thread, &error);
}

/* Waits in the publisher, so that a subscriber who joins between frames gets the Session. */
static frontend_result *output_thread_next(output_thread *thread) {
    while (thread->waiting_count == 0) {
        output_thread_check_recording(thread);
        publisher_idle(thread->publisher);
    }
    thread->waiting_count--;
    return queue_pop(thread->waiting);
}

static bool output_thread_has_whole(const output_thread *thread) {
    return thread->whole_count >= thread->taken_count;
}

/* A frame that lacks a wanted topic waits until it is whole, since there may be no room for that. */
static bool output_thread_send_pose(output_thread *thread, const frontend_result *result, error *error) {
    const queued_result *queued = result->tag;
    return output_thread_has_whole(thread) ||
           !run_outputs_await_room(thread->setup.outputs, &result->report) ||
           publisher_wanted_outputs(thread->publisher) & ~result->report.outputs ||
           run_outputs_send_pose(thread->setup.outputs, &result->report, queued->skipped_count, error);
}

/* Those who have subscribed since the push, as for `publish.wait_for`, get their topics of this frame too. */
static bool output_thread_send(output_thread *thread, frontend_result *result, error *error) {
    const output_thread_setup *setup = &thread->setup;
    const queued_result *queued = result->tag;
    while (setup->outputs->has_sent_pose || run_outputs_await_room(setup->outputs, &result->report)) {
        if (!result->report.results) /* the last device has failed meanwhile */
            break;
        unsigned missing = publisher_wanted_outputs(thread->publisher) & ~result->report.outputs;
        if (!missing || setup->outputs->has_sent_pose)
            return run_outputs_send(setup->outputs, result, &result->report, queued->skipped_count, error);
        if (!frontend_add_outputs(setup->frontend, result, missing, error)) {
            result->report.results = NULL;
            return false;
        }
    }
    return true;
}

static void output_thread_end_session(output_thread *thread) {
    trajectory *trajectory = thread->setup.outputs->trajectory;
    error error;
    bool is_whole = thread->last_state == SESSION_FINISHED;
    if (!thread->has_failed && trajectory &&
        !trajectory_finish(trajectory, is_whole ? thread->skipped_count : 0, &error))
        output_thread_fail(thread, &error);
    bool has_failed = result_queue_status(thread->setup.results, &error) != SLAMD_OK;
    publisher_finish(thread->publisher, has_failed ? SESSION_FAILED : thread->last_state,
                     thread->skipped_count, has_failed ? error.message : NULL);
    output_thread_check_recording(thread);
}

static void output_thread_run(void *argument) {
    output_thread *thread = argument;
    publisher_await_subscribers(thread->publisher);
    thread->has_subscribers = true;
    for (frontend_result *result; (result = output_thread_next(thread));) {
        error error;
        thread->taken_count++;
        if (!thread->has_failed && !output_thread_send_pose(thread, result, &error))
            output_thread_fail(thread, &error);
        while (!output_thread_has_whole(thread))
            publisher_idle(thread->publisher);
        if (!thread->has_failed && result->report.results && !output_thread_send(thread, result, &error))
            output_thread_fail(thread, &error);
        thread->setup.pass_on(thread->setup.context, result);
    }
    if (!thread->is_abandoned)
        output_thread_end_session(thread);
}

output_thread *output_thread_start(const output_thread_setup *setup, error *error) {
    output_thread *thread = memory_zeroed(1, sizeof *thread);
    thread->setup = *setup;
    thread->publisher = setup->outputs->publisher;
    thread->has_subscribers = setup->wait_for == 0;
    thread->waiting = queue_open(setup->queue_length);
    int status = thread_start(&thread->thread, output_thread_run, thread);
    if (status == 0 || thread_refuse(status, error))
        return thread;
    output_thread_close(thread);
    return NULL;
}

static void output_thread_wake(output_thread *thread) {
    thread->waiting_count++;
    publisher_wake(thread->publisher);
}

void output_thread_add_pose(output_thread *thread, frontend_result *result) {
    thread->has_added_pose = true;
    queue_push(thread->waiting, result);
    output_thread_wake(thread);
}

void output_thread_add(output_thread *thread, frontend_result *result) {
    thread->whole_count++;
    if (!thread->has_added_pose)
        output_thread_add_pose(thread, result);
    else
        publisher_wake(thread->publisher);
    thread->has_added_pose = false;
}

bool output_thread_awaits_subscribers(const output_thread *thread) {
    return !thread->has_subscribers;
}

void output_thread_finish(output_thread *thread, session_state state, uint64_t skipped_count) {
    thread->last_state = state;
    thread->skipped_count = skipped_count;
    queue_end(thread->waiting);
    output_thread_wake(thread);
    uv_thread_join(&thread->thread);
}

void output_thread_abandon(output_thread *thread) {
    thread->is_abandoned = true;
    publisher_stop(thread->publisher);
    output_thread_finish(thread, SESSION_STOPPED, 0);
}

void output_thread_close(output_thread *thread) {
    if (thread)
        queue_close(thread->waiting);
    free(thread);
}
