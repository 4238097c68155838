/* One XPUB socket, its endpoints and its subscriptions. Sending never blocks. The publishing thread alone
 * uses it.
 *
 * A lossless socket's ZeroMQ queues have no limit, so they never drop: the caller waits instead, while the
 * socket holds its limit of a topic's packets. That bounds bytes, and can be interrupted, unlike XPUB_NODROP.
 * A lossy socket leaves it to ZeroMQ to drop what a subscriber's queue has no room for, since only ZeroMQ can
 * skip one subscriber. Those queues have one depth, in messages, which never changes; so bulky messages are
 * also withheld while all who take them are behind. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "wire/channel.h"
#include "wire/endpoint.h"
#include "wire/peer_monitor.h"
#include "wire/pool.h"
#include "wire/subscriptions.h"
#include "wire/topics.h"

typedef struct publish_socket {
    socket_kind kind;
    bool lossless;
    channel channel;
    binding *bindings;
    int binding_count;
    subscriptions subscriptions;
    peer_monitor *peer_monitor; /* NULL unless lossless */
    int64_t quiet_at_ns; /* when the subscriptions will have been unchanged for long enough to be complete */
    int depths[TOPIC_COUNT]; /* how many of each topic's messages make a full queue */
    int bulk_depth;          /* the least of them */
    int queue_depth;         /* at which ZeroMQ drops, if the socket is lossy */
} publish_socket;

/* On failure returns NULL and fills `error`. */
publish_socket *publish_socket_open(socket_kind kind, const run_report *run, error *error);
void publish_socket_close(publish_socket *socket); /* accepts NULL; unbinds */

/* Closes the socket and discards what is still queued, which ends its loans. Safe to repeat. */
void publish_socket_unbind(publish_socket *socket);

/* Takes in connections and subscriptions without waiting. True if a Session is due. */
bool publish_socket_update(publish_socket *socket);

/* How many of the topic's packets the socket may hold at once. */
int publish_socket_loan_limit(const publish_socket *socket, topic_id topic);

void publish_socket_send(publish_socket *socket, topic_id topic, packet *packet);

/* Answers every peer that awaits the last keyframe. With NULL there is none, and they get nothing. */
void publish_socket_send_last_keyframe(publish_socket *socket, packet *keyframe);

/* Frees the room in every queue that has moved, for the last message. */
void publish_socket_reclaim_room(publish_socket *socket);
