/* A source of one session's messages, in the order sent. Each status but SLAMD_OK and SLAMD_TIMEOUT comes
 * with its explanation in `error`. The thread that uses the client calls it. */
#pragma once

#include <stdint.h>

#include "base/byte_view.h"
#include "base/error.h"
#include "slamd/client.h"
#include "wire/topics.h"

typedef struct feed_message {
    topic_id topic;
    byte_view body;        /* valid until the next receive */
    topic_set offered;     /* if not 0, it takes the place of Session.topics */
    bool is_last_keyframe; /* the answer to our request, which is part of no frame */
} feed_message;

typedef struct feed_kind {
    bool is_live;
    size_t state_bytes; /* the caller gives each function the same block of this size, zeroed at first */

    /* `source` outlives the feed. Close it even if this fails. */
    slamd_status (*open)(void *state, const char *source, const slamd_options *options, error *error);
    void (*close)(void *state);

    /* Adds to the topics that come, or is NULL if all come. */
    void (*subscribe)(void *state, topic_set topics);

    /* The deadline is on feed_now_ms's clock. With `follows_restarts`, more may follow SLAMD_DISCONNECTED. */
    slamd_status (*receive)(void *state, int64_t deadline_ms, feed_message *message, error *error);
} feed_kind;

extern const feed_kind SOCKET_FEED, LATEST_FEED, FILE_FEED;

#define NO_DEADLINE INT64_MAX

int64_t feed_now_ms(void);

/* What slamd_connect_sized and slamd_open_recording_sized do, for any kind of feed. */
slamd_status client_open(const feed_kind *kind, const char *source, const slamd_options *options,
                         size_t options_bytes, slamd_client **client);
