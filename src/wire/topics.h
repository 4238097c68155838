/* The topics, numbered as the bits of slamd/client.h. A new per-frame topic is a row of TOPICS, a place in
 * SENDING_ORDER, and a row of encode.c's ENCODERS, which clients do not link. */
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
    TOPIC_IMAGES,
    TOPIC_IMU,
    TOPIC_DEPTH,
    TOPIC_COUNT
} topic_id;

typedef unsigned topic_set;

static inline bool topic_in(topic_set set, topic_id topic) {
    return set >> topic & 1;
}

typedef struct topic {
    const char *name;
    const char *type; /* its message's full name */
    unsigned outputs; /* the OUTPUT_ flags that it is made from */
    bool bulky;       /* so large that only a few of its messages may be queued */
} topic;

extern const topic TOPICS[TOPIC_COUNT];

/* A subscription that starts like this asks for the last keyframe, which comes under the subscription's whole
 * name. So a name of its own gets a subscriber a message that no other does. */
#define LAST_KEYFRAME_PREFIX "last_keyframe"
#define LAST_KEYFRAME_MAX_NAME_BYTES 64

/* TOPIC_COUNT if none has that name. */
topic_id topic_find(const char *name);
topic_id topic_find_bytes(const void *name, size_t length);

/* The order of a frame's messages: every topic once, and `session` first. A reader takes it from the Session,
 * with unpack_order, since releases differ in it. */
typedef struct topic_order {
    topic_id topics[TOPIC_COUNT];
} topic_order;

extern const topic_order SENDING_ORDER;

topic_set topics_after(const topic_order *order, topic_id topic);

/* TOPIC_COUNT if the set is empty. */
topic_id topics_first(const topic_order *order, topic_set topics);

/* The names, with commas between them: in `text`, which is returned, or in a string that the caller frees. */
#define TOPICS_TEXT_BYTES 256
const char *topics_format(topic_set topics, char text[TOPICS_TEXT_BYTES]);
char *topics_join(topic_set topics);

/* The topics that a run with these OUTPUT_ flags can make, and the flags that these topics need. */
topic_set topics_from_outputs(unsigned outputs, bool has_imu);
unsigned topics_outputs(topic_set topics);

/* The topics that this frame may have a message for, which is known with its pose, and those that it has. */
topic_set topics_from_request(const frame_report *frame);
topic_set topics_from_frame(const frame_report *frame);

/* Releases those that are not NULL. */
void packets_release(packet *const packets[TOPIC_COUNT]);
