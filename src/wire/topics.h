/* The topics, in the order of slamd.proto, which is the order in which a frame's messages are sent. A new
 * per-frame topic is a row of TOPICS and an encoder. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "wire/pool.h"
#include "wire/reports.h"

typedef enum topic_id {
    TOPIC_SESSION,
    TOPIC_FEATURES,
    TOPIC_PYRAMID,
    TOPIC_STEREO,
    TOPIC_TRACKS,
    TOPIC_POSE,
    TOPIC_KEYFRAME,
    TOPIC_COUNT
} topic_id;

typedef unsigned topic_set;

static inline bool topic_in(topic_set set, topic_id topic) {
    return set >> topic & 1;
}

typedef struct topic {
    const char *name;
    unsigned outputs; /* the OUTPUT_ flags that it is made from */
    bool bulky;       /* so large that only a few of its messages may be queued */

    /* Both are NULL for `session`. The size is an estimate, for sizing queues; see encode.h for the encoder.
     */
    size_t (*typical_bytes)(const run_report *run);
    packet *(*encode)(const frame_report *frame, pool *pool);
} topic;

extern const topic TOPICS[TOPIC_COUNT];

/* The topics that can be made from these OUTPUT_ flags, and the flags that these topics need. */
topic_set topics_from_outputs(unsigned outputs);
unsigned topics_outputs(topic_set topics);

/* The topics that this frame has a message for. */
topic_set topics_from_frame(const frame_report *frame);
