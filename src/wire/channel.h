/* A ZeroMQ socket, with an I/O thread of its own and a record of its connections' comings and goings. One
 * thread at a time uses it. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

typedef struct channel {
    void *context, *socket;
    void *monitor; /* a socket that is readable while there is an event */
} channel;

typedef struct channel_event {
    bool accepted; /* or else disconnected */
    int fd;        /* the connection's, which ZeroMQ owns and closes after it reports the disconnection */
} channel_event;

/* `type` is a ZeroMQ socket type. Close the channel even if this fails. */
bool channel_open(channel *channel, int type, error *error);
void channel_close(channel *channel); /* discards what is still queued; safe to repeat */

void channel_set(channel *channel, int option, int value);

/* False if no event is waiting. */
bool channel_next_event(channel *channel, channel_event *event);
