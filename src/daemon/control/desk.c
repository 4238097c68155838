#include "daemon/control/desk.h"

#include <stdlib.h>

#include "daemon/control/reply.h"
#include "daemon/control/request.h"

static bool desk_carry_out(desk *desk, const request *request, error *error) {
    deck *deck = desk->producer->deck;
    switch (request->kind) {
    case REQUEST_PAUSE:
        return deck_pause(deck, error);
    case REQUEST_PLAY:
        return deck_play(deck, error);
    case REQUEST_STEP:
        return deck_step(deck, request->number, error);
    case REQUEST_SEEK:
        return deck_seek(deck, request->number, error);
    case REQUEST_SPEED:
        return deck_set_speed(deck, request->speed, error);
    case REQUEST_STOP:
        desk->stop(desk->backlog.loop);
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

static char *desk_answer(desk *desk, const control_message *message) {
    request request;
    error error;
    if (!message_parse(message, &request, &error) || !desk_carry_out(desk, &request, &error))
        return reply_refusal(&error);
    if (request.kind != REQUEST_STATUS)
        publisher_wake(desk->producer->publisher); /* it may be holding a frame */
    pipeline_status status = pipeline_read_status(desk->pipeline);
    return reply_status(desk->producer, &status);
}

/* One request a turn of the loop, so that a stream of them keeps no signal or timer waiting. */
static void on_backlog(uv_idle_t *handle) {
    desk *desk = handle->data;
    control_message message;
    if (!control_server_receive(desk->server, &message)) {
        uv_idle_stop(handle);
        return;
    }
    char *reply = desk_answer(desk, &message);
    control_server_reply(desk->server, reply ? reply : "{\"ok\": false, \"error\": \"out of memory\"}");
    free(reply);
}

static void on_edge(uv_poll_t *handle, int status, int events) {
    (void)status;
    (void)events;
    desk *desk = handle->data;
    uv_idle_start(&desk->backlog, on_backlog);
}

void desk_start(desk *desk, uv_loop_t *loop) {
    int fds[CONTROL_FD_COUNT];
    control_server_list_fds(desk->server, fds);
    for (int i = 0; i < CONTROL_FD_COUNT; i++) {
        uv_poll_init(loop, &desk->polls[i], fds[i]);
        desk->polls[i].data = desk;
        uv_poll_start(&desk->polls[i], UV_READABLE, on_edge);
    }
    uv_idle_init(loop, &desk->backlog);
    desk->backlog.data = desk;
    uv_idle_start(&desk->backlog, on_backlog);
}
