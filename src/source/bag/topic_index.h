/* The topics of a bag that slamd can use, and where each of their messages lies. It starts zeroed. The
 * thread that opens the bag fills it; after topic_index_finish, any thread may read it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "source/bag/message.h"

#define TOPIC_INDEX_MAX_TOPICS 1024

typedef enum topic_kind {
    KIND_IMAGE,
    KIND_COMPRESSED_IMAGE,
    KIND_CAMERA_INFO,
    KIND_IMU,
    KIND_TRANSFORM,
    KIND_SESSION, /* from here on, they are of slamd's own recordings */
    KIND_RECORDED_PAIR,
    KIND_RECORDED_POSE,
    KIND_RECORDED_IMU,
    KIND_RECORDED_DEPTH,
} topic_kind;

/* Messages of one `block` of a file are read together; what the numbers mean depends on the container. */
typedef struct bag_location {
    uint64_t block;
    uint32_t offset;
    int file;
    int64_t arrival_ns; /* when the recorder got the message, as the file claims */
} bag_location;

typedef struct bag_topic {
    char *name;
    topic_kind kind;
    serialisation serialisation; /* of a ROS type */
    size_t count, capacity;
    bag_location *locations;
} bag_topic;

typedef struct topic_index {
    int count;
    bag_topic *topics[TOPIC_INDEX_MAX_TOPICS];
    bool is_out_of_memory; /* some messages were left out */
} topic_index;

void topic_index_free(topic_index *topic_index);

/* Finds or adds the topic. NULL for a type or an `encoding` ("ros1", "cdr", ...) that slamd cannot use. */
bag_topic *topic_index_topic(topic_index *topic_index, byte_view name, byte_view type, const char *encoding);

/* Does nothing for a NULL topic. */
void topic_index_add(topic_index *topic_index, bag_topic *topic, bag_location location);

/* Drops topics without messages, and puts topics in order of name and messages in order of location. */
void topic_index_finish(topic_index *topic_index);

/* The first of that kind, or NULL. */
const bag_topic *topic_index_find_kind(const topic_index *topic_index, topic_kind kind);

int bag_location_compare(const bag_location *a, const bag_location *b);

static inline bool bag_location_shares_block(const bag_location *a, const bag_location *b) {
    return a->file == b->file && a->block == b->block;
}
