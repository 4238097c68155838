#include "daemon/control/handler.h"

#include <stdlib.h>

#include "daemon/control/reply.h"
#include "daemon/control/request.h"

static bool control_handler_carry_out(control_handler *handler, const request *request, error *error) {
    playback_control *playback = handler->producer->playback;
    switch (request->kind) {
    case REQUEST_PAUSE:
        return playback_pause(playback, error);
    case REQUEST_PLAY:
        return playback_play(playback, error);
    case REQUEST_STEP:
        return playback_step(playback, request->number, error);
    case REQUEST_SEEK:
        return playback_seek(playback, request->number, error);
    case REQUEST_RESET:
        if (!handler->producer->is_tracking)
            return error_set(error, ERROR_CONFIG,
                             "there is no odometry to reset in a replay, or without tracking.enabled");
        return playback_reset(playback, error);
    case REQUEST_SPEED:
        return playback_set_speed(playback, request->speed, error);
    case REQUEST_STOP:
        handler->stop(handler->backlog.loop);
        return true;
    default:
        return true;
    }
}

static bool message_parse(const control_message *message, request *request, error *error) {
    if (message->is_multipart)
        return error_set(error, ERROR_CONFIG, "the request has several message parts; send one");
    if (message->size > sizeof message->bytes)
        return error_set(error, ERROR_CONFIG, "the request has %zu bytes, and may have at most %zu",
                         message->size, sizeof message->bytes);
    return request_parse(message->bytes, message->size, request, error);
}

static char *control_handler_answer(control_handler *handler, const control_message *message) {
    request request;
    error error;
    if (!message_parse(message, &request, &error) || !control_handler_carry_out(handler, &request, &error))
        return reply_refusal(&error);
    if (request.kind != REQUEST_STATUS)
        publisher_wake(handler->producer->publisher); /* it may be holding a frame */
    pipeline_status status = request.kind == REQUEST_STATUS || request.kind == REQUEST_STOP
                                 ? pipeline_read_status(handler->pipeline)
                                 : pipeline_read_status_after_command(handler->pipeline);
    return reply_status(handler->producer, &status);
}

/* One request a turn of the loop, so that a stream of them keeps no signal or timer waiting. */
static void on_backlog(uv_idle_t *handle) {
    control_handler *handler = handle->data;
    control_message message;
    if (!control_server_receive(handler->server, &message)) {
        uv_idle_stop(handle);
        return;
    }
    char *reply = control_handler_answer(handler, &message);
    control_server_reply(handler->server, reply ? reply : "{\"ok\": false, \"error\": \"out of memory\"}");
    free(reply);
}

static void on_edge(uv_poll_t *handle, int status, int events) {
    (void)status;
    (void)events;
    control_handler *handler = handle->data;
    uv_idle_start(&handler->backlog, on_backlog);
}

void control_handler_start(control_handler *handler, uv_loop_t *loop) {
    int fds[CONTROL_FD_COUNT];
    control_server_list_fds(handler->server, fds);
    for (int i = 0; i < CONTROL_FD_COUNT; i++) {
        uv_poll_init(loop, &handler->polls[i], fds[i]);
        handler->polls[i].data = handler;
        uv_poll_start(&handler->polls[i], UV_READABLE, on_edge);
    }
    uv_idle_init(loop, &handler->backlog);
    handler->backlog.data = handler;
    uv_idle_start(&handler->backlog, on_backlog);
}
