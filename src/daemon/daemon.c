#include "daemon/daemon.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>
#include <uv.h>

#include "base/log.h"
#include "daemon/pipeline.h"
#include "daemon/progress.h"
#include "daemon/stop.h"

#define PROGRESS_PERIOD_MS 250

typedef struct event_loop {
    uv_loop_t loop;
    uv_signal_t signals[STOP_MAX_SIGNALS];
    uv_timer_t progress_timer;
    uv_async_t ended;
    pipeline *pipeline;
    progress progress;
} event_loop;

static void on_signal(uv_signal_t *handle, int number) {
    (void)number;
    event_loop *events = handle->loop->data;
    pipeline_stop(events->pipeline);
}

static void on_progress_due(uv_timer_t *handle) {
    event_loop *events = handle->loop->data;
    pipeline_status status = pipeline_read_status(events->pipeline);
    progress_draw(&events->progress, &status);
}

static void on_ended(uv_async_t *handle) {
    uv_stop(handle->loop);
}

static void event_loop_serve(event_loop *events) {
    int numbers[STOP_MAX_SIGNALS];
    for (int i = 0, count = stop_list_signals(numbers); i < count; i++) {
        uv_signal_init(&events->loop, &events->signals[i]);
        uv_signal_start(&events->signals[i], on_signal, numbers[i]);
    }
    if (isatty(STDERR_FILENO)) {
        uv_timer_init(&events->loop, &events->progress_timer);
        uv_timer_start(&events->progress_timer, on_progress_due, PROGRESS_PERIOD_MS, PROGRESS_PERIOD_MS);
    }
    stop_hold(false);
    uv_run(&events->loop, UV_RUN_DEFAULT);
    stop_hold(true);
}

static void handle_close(uv_handle_t *handle, void *unused) {
    (void)unused;
    uv_close(handle, NULL);
}

static bool event_loop_play(event_loop *events, stages *stages, error *error) {
    events->pipeline = pipeline_start(stages, &events->ended, error);
    if (!events->pipeline)
        return false;
    event_loop_serve(events);
    session_state outcome = pipeline_join(events->pipeline, error);
    pipeline_status status = pipeline_read_status(events->pipeline);
    progress_summarize(&status, outcome);
    pipeline_close(events->pipeline);
    return outcome != SESSION_FAILED;
}

static bool stages_play(stages *stages, error *error) {
    event_loop events = {.progress.stages = stages};
    int status = uv_loop_init(&events.loop);
    if (status != 0)
        return error_set(error, ERROR_OUTPUT, "cannot start: %s; check `ulimit -n`", uv_strerror(status));
    events.loop.data = &events;
    uv_async_init(&events.loop, &events.ended, on_ended);
    bool played = event_loop_play(&events, stages, error);
    uv_walk(&events.loop, handle_close, NULL);
    uv_run(&events.loop, UV_RUN_DEFAULT);
    uv_loop_close(&events.loop);
    return played;
}

static void stages_announce(const stages *stages) {
    char *description = publisher_describe(stages->publisher);
    log_info("publishing %s", description);
    free(description);
    int wait_for = stages->config->publish.wait_for;
    if (wait_for > 0)
        log_info("waiting for %d subscriber%s", wait_for, wait_for == 1 ? "" : "s");
}

bool daemon_run(const config *config, error *error) {
    stop_hold(true);          /* only the loop is ever interrupted; a signal during start-up waits for it */
    signal(SIGPIPE, SIG_IGN); /* the run outlives whoever reads its log */
    signal(SIGXFSZ, SIG_IGN); /* a trajectory past `ulimit -f` is a failed write, with a message */
    stages *stages = stages_open(config, error);
    if (!stages)
        return false;
    stages_announce(stages);
    bool played = stages_play(stages, error);
    stages_close(stages);
    return played;
}
