/* Who is connected to a publish socket, and which topics each takes. XPUB reports subscriptions, not
 * subscribers, so this keeps them by connection. A zeroed struct is empty. The publishing thread alone uses
 * it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/clock.h"
#include "wire/topics.h"

/* What a peer may send. ZeroMQ keeps every prefix, at about 50 bytes a character, and queues every message.
 */
#define PEER_MAX_UNKNOWN_TOPIC_BYTES (32 << 10)
#define PEER_MAX_MESSAGES_A_SECOND 5000

/* How long a peer's connection must have been full for it to count as stalled. */
#define PEER_STALL_NS (2 * NS_PER_S)

typedef struct peer {
    int fd;
    bool subscribed;                /* to anything, at any time */
    uint32_t prefixes[TOPIC_COUNT]; /* bit N: it subscribes to the first N letters of the topic's name */
    size_t unknown_topic_bytes; /* of all the prefixes that it has subscribed to and that match no topic */
    int64_t second_start_ns;
    int second_message_count;
    int64_t full_since_ns; /* 0 if its connection had room at the last check */
    int backlog;           /* messages offered to it since then */
    bool is_behind, is_stalled;
    char request[LAST_KEYFRAME_MAX_NAME_BYTES]; /* its first for the last keyframe; no other is answered */
    size_t request_bytes;
    bool awaits_keyframe;
} peer;

typedef struct subscriptions {
    peer *peers;
    int peer_count;
} subscriptions;

void subscriptions_free(subscriptions *subscriptions);

void subscriptions_add_peer(subscriptions *subscriptions, int fd);
void subscriptions_remove_peer(subscriptions *subscriptions, int fd);

/* Records a subscription or its cancellation; a connection that is gone is ignored. True if a Session is due:
 * the peer has just become a subscriber, or asks for that topic. */
bool subscriptions_change(subscriptions *subscriptions, int fd, bool wanted, const void *prefix,
                          size_t length);

/* Counts a message of any kind from the peer. False if it has sent more than it may. */
bool subscriptions_count_message(subscriptions *subscriptions, int fd, int64_t now_ns);

/* A peer is behind from when its connection has stayed full while a queue's worth of messages was offered,
 * until it has room again. After PEER_STALL_NS it is stalled too: what is made for it would only be dropped.
 */
void subscriptions_note_offer(subscriptions *subscriptions, topic_id topic);
void peer_note_room(peer *peer, bool has_room, int queue_depth, int64_t now_ns);

bool peer_takes_bulk(const peer *peer);
bool subscriptions_any_keeps_up(const subscriptions *subscriptions,
                                topic_id topic); /* some peer takes it and is not behind */

bool subscriptions_await_keyframe(const subscriptions *subscriptions); /* any peer does */
bool subscriptions_has_peer(const subscriptions *subscriptions, int fd);
int subscriptions_subscriber_count(const subscriptions *subscriptions);
topic_set subscriptions_topics(const subscriptions *subscriptions); /* of the peers that are not stalled */
