#include <errno.h>
#include <string.h>
#include <zmq.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "wire/control/control.h"
#include "wire/control/folder.h"
#include "wire/endpoint.h"

#define MAX_REPLY_BYTES (64 << 10) /* a path is the only long part */

/* ZeroMQ would try again in silence. */
static bool endpoint_check_listener(const char *endpoint, error *error) {
    const char *path = text_after(endpoint, "ipc://");
    int cause = path && path[0] != '@' ? endpoint_probe(path) : 0;
    if (cause == EACCES)
        return error_set(error, ERROR_OUTPUT, "%s is another user's; run `slamd ctl` as that user", endpoint);
    return cause == 0 ||
           error_set(error, ERROR_OUTPUT,
                     "no slamd listens on %s: %s; check that it runs, with this control.endpoint", endpoint,
                     strerror(cause));
}

static char *channel_await_reply(channel *channel, const char *endpoint, int timeout_s, error *error) {
    zmq_pollitem_t items[] = {{.socket = channel->socket, .events = ZMQ_POLLIN},
                              {.socket = channel->monitor, .events = ZMQ_POLLIN}};
    for (int64_t deadline_ns = clock_now_ns() + timeout_s * NS_PER_S; clock_now_ns() < deadline_ns;) {
        zmq_poll(items, COUNT_OF(items), deadline_timeout_ms(deadline_ns));
        char reply[MAX_REPLY_BYTES];
        int size = zmq_recv(channel->socket, reply, sizeof reply, ZMQ_DONTWAIT);
        if (size >= 0)
            return memory_print("%.*s", size < MAX_REPLY_BYTES ? size : MAX_REPLY_BYTES, reply);
        while (channel_next_event(channel, &(channel_event){0}))
            continue;
        if (!security_check_handshake(channel, endpoint, error))
            return NULL;
    }
    error_format(error, ERROR_OUTPUT, "no answer from %s within %d s; %s", endpoint, timeout_s,
                 channel->handshake == HANDSHAKE_DONE
                     ? "slamd may be starting or ending, and may still carry out the command"
                     : "check that slamd runs, and that this is its control.endpoint");
    return NULL;
}

char *control_ask(const char *endpoint, const client_keys *keys, const char *request, int timeout_s,
                  error *error) {
    channel channel;
    char *reply = NULL;
    if (channel_open(&channel, ZMQ_REQ, error) && security_present_keys(&channel, keys, error) &&
        endpoint_check_listener(endpoint, error) && endpoint_connect(channel.socket, endpoint, error)) {
        zmq_send(channel.socket, request, strlen(request), ZMQ_DONTWAIT);
        reply = channel_await_reply(&channel, endpoint, timeout_s, error);
    }
    channel_close(&channel);
    return reply;
}
