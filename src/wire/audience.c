#include "wire/audience.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

void audience_free(audience *audience) {
    free(audience->peers);
    *audience = (struct audience){0};
}

static peer *audience_find(const audience *audience, int fd) {
    for (int i = 0; i < audience->peer_count; i++)
        if (audience->peers[i].fd == fd)
            return &audience->peers[i];
    return NULL;
}

void audience_connect(audience *audience, int fd) {
    audience_disconnect(audience, fd);
    audience->peers = memory_resize(audience->peers, audience->peer_count + 1, sizeof(peer));
    audience->peers[audience->peer_count++] = (peer){.fd = fd};
}

void audience_disconnect(audience *audience, int fd) {
    peer *peer = audience_find(audience, fd);
    if (peer)
        *peer = audience->peers[--audience->peer_count];
}

bool audience_subscribe(audience *audience, int fd, bool wanted, const void *prefix, size_t length) {
    peer *peer = audience_find(audience, fd);
    if (!peer)
        return false;
    bool session_due = !peer->subscribed;
    bool is_stray = true;
    peer->subscribed |= wanted;
    for (topic_id topic = 0; topic < TOPIC_COUNT; topic++) {
        if (length > strlen(TOPICS[topic].name) || memcmp(TOPICS[topic].name, prefix, length) != 0)
            continue;
        if (wanted)
            peer->prefixes[topic] |= 1U << length;
        else
            peer->prefixes[topic] &= ~(1U << length);
        session_due |= topic == TOPIC_SESSION;
        is_stray = false;
    }
    /* Cancelling gives nothing back: ZeroMQ also reports the cancellation of what was never subscribed to. */
    if (wanted && is_stray)
        peer->stray_bytes += length;
    return wanted && session_due;
}

bool audience_tolerates(audience *audience, int fd, int64_t now_ns) {
    peer *peer = audience_find(audience, fd);
    if (!peer)
        return true;
    if (now_ns - peer->second_start_ns >= NS_PER_S) {
        peer->second_start_ns = now_ns;
        peer->second_message_count = 0;
    }
    return ++peer->second_message_count <= PEER_MAX_MESSAGES_A_SECOND &&
           peer->stray_bytes <= PEER_MAX_STRAY_BYTES;
}

void audience_note_offer(audience *audience, topic_id topic) {
    for (int i = 0; i < audience->peer_count; i++) {
        peer *peer = &audience->peers[i];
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

bool audience_keeps_up(const audience *audience, topic_id topic) {
    for (int i = 0; i < audience->peer_count; i++)
        if (audience->peers[i].prefixes[topic] && !audience->peers[i].is_behind)
            return true;
    return false;
}

bool audience_has(const audience *audience, int fd) {
    return audience_find(audience, fd) != NULL;
}

int audience_subscriber_count(const audience *audience) {
    int count = 0;
    for (int i = 0; i < audience->peer_count; i++)
        count += audience->peers[i].subscribed;
    return count;
}

topic_set audience_topics(const audience *audience) {
    topic_set topics = 0;
    for (int i = 0; i < audience->peer_count; i++)
        for (topic_id topic = 0; topic < TOPIC_COUNT; topic++)
            if (audience->peers[i].prefixes[topic] && !audience->peers[i].is_stalled)
                topics |= 1U << topic;
    return topics;
}
