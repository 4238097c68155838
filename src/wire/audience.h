/* Who is connected to an outlet, and which topics each takes. XPUB reports subscriptions, not subscribers, so
 * this keeps them by connection. A zeroed struct is empty. The publishing thread alone uses it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "wire/topics.h"

typedef struct peer {
    int fd;
    bool subscribed;                /* to anything, at any time */
    uint32_t prefixes[TOPIC_COUNT]; /* bit N: it subscribes to the first N letters of the topic's name */
} peer;

typedef struct audience {
    peer *peers;
    int peer_count;
} audience;

void audience_free(audience *audience);

void audience_connect(audience *audience, int fd);
void audience_disconnect(audience *audience, int fd);

/* Records a subscription or its cancellation; a connection that is gone is ignored. True if a Session is due:
 * the peer has just become a subscriber, or asks for that topic. */
bool audience_subscribe(audience *audience, int fd, bool wanted, const void *prefix, size_t length);

bool audience_has(const audience *audience, int fd);
int audience_subscriber_count(const audience *audience);
topic_set audience_topics(const audience *audience);
