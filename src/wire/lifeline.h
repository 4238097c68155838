/* Disconnects TCP peers whose host has vanished with data on its way, and would else hold up a lossless
 * outlet for a quarter of an hour. The ready-made means do not serve: keepalive covers idle connections only,
 * and both ZeroMQ's heartbeats and TCP_USER_TIMEOUT also drop a peer that is alive but not reading. So a
 * thread asks the kernel now and then, while there are peers. The publishing thread calls the functions. */
#pragma once

#include <netinet/tcp.h>
#include <stdbool.h>

#include "base/error.h"

typedef struct lifeline lifeline;

/* On failure returns NULL and fills `error`. */
lifeline *lifeline_open(error *error);
void lifeline_close(lifeline *lifeline); /* accepts NULL */

/* The descriptors stay ZeroMQ's. Those that are not TCP are passed over. */
void lifeline_watch(lifeline *lifeline, int fd);
void lifeline_forget(lifeline *lifeline, int fd);

bool lifeline_is_cut(const struct tcp_info *info);
