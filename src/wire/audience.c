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
    peer->subscribed |= wanted;
    for (topic_id topic = 0; topic < TOPIC_COUNT; topic++) {
        if (length > strlen(TOPICS[topic].name) || memcmp(TOPICS[topic].name, prefix, length) != 0)
            continue;
        if (wanted)
            peer->prefixes[topic] |= 1U << length;
        else
            peer->prefixes[topic] &= ~(1U << length);
        session_due |= topic == TOPIC_SESSION;
    }
    return wanted && session_due;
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
            if (audience->peers[i].prefixes[topic])
                topics |= 1U << topic;
    return topics;
}
