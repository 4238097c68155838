#include "wire/channel.h"

#include <errno.h>
#include <stdint.h>
#include <string.h>
#include <zmq.h>

#define MONITOR_ENDPOINT "inproc://monitor"

bool channel_open(channel *channel, int type, error *error) {
    *channel = (struct channel){.context = zmq_ctx_new()};
    if (channel->context) {
        /* No socket lingers: one stalled peer would hang the exit. */
        zmq_ctx_set(channel->context, ZMQ_BLOCKY, 0);
        channel->socket = zmq_socket(channel->context, type);
    }
    if (channel->socket)
        channel->monitor = zmq_socket(channel->context, ZMQ_PAIR);
    /* The monitor's queue has no limit, because a full one would block the I/O thread. */
    if (!channel->monitor || zmq_setsockopt(channel->monitor, ZMQ_RCVHWM, &(int){0}, sizeof(int)) != 0 ||
        zmq_socket_monitor(channel->socket, MONITOR_ENDPOINT, ZMQ_EVENT_ACCEPTED | ZMQ_EVENT_DISCONNECTED) !=
            0 ||
        zmq_connect(channel->monitor, MONITOR_ENDPOINT) != 0)
        return error_set(error, ERROR_OUTPUT, "cannot open a ZeroMQ socket: %s; check `ulimit -n`",
                         zmq_strerror(errno));
    return true;
}

void channel_close(channel *channel) {
    if (channel->socket) {
        zmq_socket_monitor(channel->socket, NULL, 0);
        zmq_close(channel->socket);
    }
    if (channel->monitor)
        zmq_close(channel->monitor);
    if (channel->context)
        zmq_ctx_term(channel->context);
    *channel = (struct channel){0};
}

void channel_set(channel *channel, int option, int value) {
    zmq_setsockopt(channel->socket, option, &value, sizeof value);
}

bool channel_next_event(channel *channel, channel_event *event) {
    /* Two parts: a 16-bit event with a 32-bit value, then the endpoint. */
    uint16_t kind;
    uint8_t head[sizeof kind + sizeof event->fd];
    if (zmq_recv(channel->monitor, head, sizeof head, ZMQ_DONTWAIT) < 0)
        return false;
    zmq_recv(channel->monitor, NULL, 0, ZMQ_DONTWAIT);
    memcpy(&kind, head, sizeof kind);
    memcpy(&event->fd, head + sizeof kind, sizeof event->fd);
    event->accepted = kind == ZMQ_EVENT_ACCEPTED;
    return true;
}
