#include "daemon/daemon.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>
#include <uv.h>

#include "base/log.h"
#include "daemon/control/handler.h"
#include "daemon/input.h"
#include "daemon/live.h"
#include "daemon/progress.h"
#include "daemon/replay.h"
#include "daemon/service.h"
#include "daemon/stop.h"

#define PROGRESS_PERIOD_MS 250

typedef struct event_loop {
    uv_loop_t loop;
    uv_signal_t signals[STOP_MAX_SIGNALS];
    uv_timer_t progress_timer;
    uv_async_t ended;
    pipeline *pipeline;
    progress progress;
    control_handler handler;
    service *service;
} event_loop;

static void event_loop_stop(uv_loop_t *loop) {
    event_loop *events = loop->data;
    service_tell_stopping(events->service);
    pipeline_stop(events->pipeline);
}

static void on_signal(uv_signal_t *handle, int number) {
    (void)number;
    event_loop_stop(handle->loop);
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

static bool event_loop_play(event_loop *events, const producer *producer, control_server *server,
                            error *error) {
    events->pipeline = pipeline_start(producer, &events->ended, error);
    if (!events->pipeline)
        return false;
    events->handler = (control_handler){
        .server = server, .producer = producer, .pipeline = events->pipeline, .stop = event_loop_stop};
    if (server)
        control_handler_start(&events->handler, &events->loop);
    service_start(events->service, &events->loop, events->pipeline);
    event_loop_serve(events);
    service_tell_stopping(events->service);
    session_state outcome = pipeline_join(events->pipeline, error);
    pipeline_status status = pipeline_read_status(events->pipeline);
    progress_summarize(&status, outcome);
    pipeline_close(events->pipeline);
    return outcome != SESSION_FAILED;
}

static void producer_announce(const producer *producer, const control_server *server) {
    const config *config = producer->config;
    if (server && config->control.endpoint)
        log_info("taking commands on %s", control_server_address(server));
    char *description = publisher_describe(producer->publisher);
    log_info("publishing %s", description);
    free(description);
    int wait_for = config->publish.wait_for;
    if (wait_for > 0)
        log_info("waiting for %d subscriber%s", wait_for, wait_for == 1 ? "" : "s");
    if (config->control.starts_paused)
        log_info("paused until `slamd ctl play` or `slamd ctl step`");
}

static bool producer_play(const producer *producer, control_server *server, service *service, error *error) {
    producer_announce(producer, server);
    event_loop events = {.progress.producer = producer, .service = service};
    int status = uv_loop_init(&events.loop);
    if (status != 0)
        return error_set(error, ERROR_OUTPUT, "cannot start: %s; check `ulimit -n`", uv_strerror(status));
    events.loop.data = &events;
    uv_async_init(&events.loop, &events.ended, on_ended);
    bool played = event_loop_play(&events, producer, server, error);
    uv_walk(&events.loop, handle_close, NULL);
    uv_run(&events.loop, UV_RUN_DEFAULT);
    uv_loop_close(&events.loop);
    return played;
}

static producer *producer_open(const config *config, const char *recording, service *service, error *error) {
    if (recording)
        return replay_open(config, recording, error);
    source *source = input_open(config, error);
    service_note_open_input(service);
    return source ? live_open(config, source, error) : NULL;
}

/* The control socket comes first, so that a command which is sent during start-up waits for the loop. */
static bool daemon_play(const config *config, const char *recording, error *error) {
    stop_hold(true);          /* only the loop is ever interrupted; a signal during start-up waits for it */
    signal(SIGPIPE, SIG_IGN); /* the run outlives whoever reads its log */
    signal(SIGXFSZ, SIG_IGN); /* a file past `ulimit -f` is a failed write, with a message */
    control_server *server;
    if (!control_server_open(config, &server, error))
        return false;
    service service;
    service_open(&service);
    producer *producer = producer_open(config, recording, &service, error);
    bool played = producer && producer_play(producer, server, &service, error);
    service_close(&service);
    control_server_close(server);
    if (producer)
        (recording ? replay_close : live_close)(producer);
    return played;
}

bool daemon_run(const config *config, error *error) {
    return daemon_play(config, NULL, error);
}

bool daemon_replay(const config *config, const char *path, error *error) {
    return daemon_play(config, path, error);
}
