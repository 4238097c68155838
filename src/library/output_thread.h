/* The thread that publishes, records and writes the trajectory, for a config that asks for any of those. Each
 * result passes through it on its way to the program, so a slow output holds back the pushes. */
#pragma once

#include "frontend/run_outputs.h"
#include "library/result_queue.h"

typedef struct output_thread output_thread;

typedef struct output_thread_setup {
    run_outputs *outputs;
    frontend *frontend;
    result_queue *results; /* it is ended if an output fails */
    int queue_length, wait_for;
    void (*pass_on)(void *context,
                    frontend_result *result); /* gets each result, whether it was sent or not */
    void *context;
} output_thread_setup;

/* On failure returns NULL and fills `error`. */
output_thread *output_thread_start(const output_thread_setup *setup, error *error);

/* In order, as the front end delivers them; the first is optional. The result's tag is its queued_result. */
void output_thread_add_pose(output_thread *thread, frontend_result *result);
void output_thread_add(output_thread *thread, frontend_result *result);

/* Any thread: whether it still waits for `publish.wait_for` subscribers. */
bool output_thread_awaits_subscribers(const output_thread *thread);

/* After the last result: ends the session in this state, or as failed if `results` has ended. Waits for that.
 */
void output_thread_finish(output_thread *thread, session_state state, uint64_t skipped_count);

/* In place of that, before the first frame: ends the thread, and publishes and writes nothing. */
void output_thread_abandon(output_thread *thread);

void output_thread_close(output_thread *thread); /* accepts NULL; after the finish */
