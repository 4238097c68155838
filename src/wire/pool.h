/* One topic's message buffers. A message is packed once and lent to ZeroMQ, for one socket or several, which
 * hands it back from its own thread when every subscriber's copy is written or discarded. Counting the loans
 * is what bounds queued bytes: ZeroMQ itself counts only messages.
 *
 * The pool grows to the most buffers ever out at once, and allocates nothing after that. The publishing
 * thread calls everything, but any thread may call pool_release and pool_end_loan. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum socket_kind { SOCKET_MAIN, SOCKET_VIEWER, SOCKET_KINDS } socket_kind;

typedef struct pool pool;

typedef struct packet {
    uint8_t *bytes;
    size_t size;
} packet;

/* `wake_fd` is an eventfd; see pool_has_room. */
pool *pool_open(int wake_fd);
void pool_close(pool *pool); /* accepts NULL; every loan must have ended */

/* A packet of `size` bytes, held by the caller until pool_release. NULL if memory is out. */
packet *pool_take(pool *pool, size_t size);
void pool_release(packet *packet);

/* Returns the packet, which then needs one more pool_release. */
packet *pool_hold(packet *packet);

/* Returns the `loan` for pool_end_loan, which has the form of a zmq_free_fn. */
void *pool_lend(packet *packet, socket_kind socket);
void pool_end_loan(void *bytes, void *loan);

int pool_loan_count(pool *pool, socket_kind socket);

/* Whether the socket has fewer than `limit` loans. If not, `wake_fd` is signalled when one of them ends. */
bool pool_has_room(pool *pool, socket_kind socket, int limit);
