/* Reads the start of every message of a topic or two. A bag's index has only the times of arrival, so this
 * must unpack each compressed chunk, and does that on all of the reader's threads. */
#pragma once

#include "source/bag/bag_reader.h"

typedef struct stamp {
    bag_location location;
    int side;      /* which of the topics it is from */
    size_t number; /* in its topic, from 1 */
    int64_t time_ns;
    uint64_t index; /* a recording's Frame.index */
    bool is_read;
} stamp;

typedef struct stamp_list {
    size_t count;
    stamp *stamps; /* in the bag's order; the caller frees them, after a failure too */
} stamp_list;

/* Fills the stamp's time from the head of its message, or is false. Several threads call it at once. */
typedef bool stamp_parser(const void *context, byte_view head, stamp *stamp);

/* Leaves out unreadable messages, with a warning. Fails if that leaves a topic with none. */
bool stamps_read(bag_reader *reader, const bag_topic *const *topics, int topic_count, stamp_parser *parse,
                 const void *context, stamp_list *list, error *error);

/* When the recorder got the message; 0 if that is no usable time. */
int64_t stamp_arrival_ns(const stamp *stamp);

/* Whether two messages have the same bytes, apart from ROS 1's sequence number. False if either is
 * unreadable. */
bool stamps_are_copies(bag_reader *reader, const stamp *a, const stamp *b);

/* "FILE, TOPIC message NUMBER", which the caller frees. */
char *stamp_name(const bag_reader *reader, const bag_topic *topic, const stamp *stamp);
