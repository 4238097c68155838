#include "wire/subscriptions.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

void subscriptions_free(subscriptions *subscriptions) {
    free(subscriptions->peers);
    *subscriptions = (struct subscriptions){0};
}

static peer *subscriptions_find(const subscriptions *subscriptions, int fd) {
    for (int i = 0; i < subscriptions->peer_count; i++)
        if (subscriptions->peers[i].fd == fd)
            return &subscriptions->peers[i];
    return NULL;
}

void subscriptions_add_peer(subscriptions *subscriptions, int fd) {
    subscriptions_remove_peer(subscriptions, fd);
    subscriptions->peers = memory_resize(subscriptions->peers, subscriptions->peer_count + 1, sizeof(peer));
    subscriptions->peers[subscriptions->peer_count++] = (peer){.fd = fd};
}

void subscriptions_remove_peer(subscriptions *subscriptions, int fd) {
    peer *peer = subscriptions_find(subscriptions, fd);
    if (peer)
        *peer = subscriptions->peers[--subscriptions->peer_count];
}

static void peer_note_request(peer *peer, const void *name, size_t length) {
    if (peer->request_bytes || length < strlen(LAST_KEYFRAME_PREFIX) || length > sizeof peer->request ||
        memcmp(name, LAST_KEYFRAME_PREFIX, strlen(LAST_KEYFRAME_PREFIX)) != 0)
        return;
    memcpy(peer->request, name, length);
    peer->request_bytes = length;
    peer->awaits_keyframe = true;
}

bool subscriptions_change(subscriptions *subscriptions, int fd, bool wanted, const void *prefix,
                          size_t length) {
    peer *peer = subscriptions_find(subscriptions, fd);
    if (!peer)
        return false;
    bool session_due = !peer->subscribed;
    bool is_unknown = true;
    peer->subscribed |= wanted;
    if (wanted)
        peer_note_request(peer, prefix, length);
    for (topic_id topic = 0; topic < TOPIC_COUNT; topic++) {
        if (length > strlen(TOPICS[topic].name) || memcmp(TOPICS[topic].name, prefix, length) != 0)
            continue;
        if (wanted)
            peer->prefixes[topic] |= 1U << length;
        else
            peer->prefixes[topic] &= ~(1U << length);
        session_due |= topic == TOPIC_SESSION;
        is_unknown = false;
    }
    /* Cancelling does not lower the count: ZeroMQ also reports the cancellation of what was never subscribed
     * to. */
    if (wanted && is_unknown)
        peer->unknown_topic_bytes += length;
    return wanted && session_due;
}

bool subscriptions_count_message(subscriptions *subscriptions, int fd, int64_t now_ns) {
    peer *peer = subscriptions_find(subscriptions, fd);
    if (!peer)
        return true;
    if (now_ns - peer->second_start_ns >= NS_PER_S) {
        peer->second_start_ns = now_ns;
        peer->second_message_count = 0;
    }
    return ++peer->second_message_count <= PEER_MAX_MESSAGES_A_SECOND &&
           peer->unknown_topic_bytes <= PEER_MAX_UNKNOWN_TOPIC_BYTES;
}

void subscriptions_note_offer(subscriptions *subscriptions, topic_id topic) {
    for (int i = 0; i < subscriptions->peer_count; i++) {
        peer *peer = &subscriptions->peers[i];
        peer->backlog += peer->full_since_ns && !peer->is_stalled && peer->prefixes[topic];
    }
}

void peer_note_room(peer *peer, bool has_room, int queue_depth, int64_t now_ns) {
    if (has_room) {
        peer->full_since_ns = 0;
        peer->backlog = 0;
    } else if (!peer->full_since_ns) {
        peer->full_since_ns = now_ns;
    }
    peer->is_behind = !has_room && peer->backlog >= queue_depth;
    peer->is_stalled = peer->is_behind && now_ns - peer->full_since_ns >= PEER_STALL_NS;
}

bool peer_takes_bulk(const peer *peer) {
    for (topic_id topic = 0; topic < TOPIC_COUNT; topic++)
        if (TOPICS[topic].bulky && peer->prefixes[topic])
            return true;
    return false;
}

bool subscriptions_any_keeps_up(const subscriptions *subscriptions, topic_id topic) {
    for (int i = 0; i < subscriptions->peer_count; i++)
        if (subscriptions->peers[i].prefixes[topic] && !subscriptions->peers[i].is_behind)
            return true;
    return false;
}

bool subscriptions_await_keyframe(const subscriptions *subscriptions) {
    for (int i = 0; i < subscriptions->peer_count; i++)
        if (subscriptions->peers[i].awaits_keyframe)
            return true;
    return false;
}

bool subscriptions_has_peer(const subscriptions *subscriptions, int fd) {
    return subscriptions_find(subscriptions, fd) != NULL;
}

int subscriptions_subscriber_count(const subscriptions *subscriptions) {
    int count = 0;
    for (int i = 0; i < subscriptions->peer_count; i++)
        count += subscriptions->peers[i].subscribed;
    return count;
}

topic_set subscriptions_topics(const subscriptions *subscriptions) {
    topic_set topics = 0;
    for (int i = 0; i < subscriptions->peer_count; i++)
        for (topic_id topic = 0; topic < TOPIC_COUNT; topic++)
            if (subscriptions->peers[i].prefixes[topic] && !subscriptions->peers[i].is_stalled)
                topics |= 1U << topic;
    return topics;
}
