#include "wire/topics.h"

#include <stdio.h>
#include <string.h>

#include "base/memory.h"

const topic TOPICS[TOPIC_COUNT] = {
    [TOPIC_SESSION] = {"session", "slamd.v1.Session", 0, false},
    [TOPIC_FEATURES] = {"features", "slamd.v1.Features", OUTPUT_FEATURES, false},
    [TOPIC_PYRAMID] = {"pyramid", "slamd.v1.Pyramid", OUTPUT_PYRAMID, true},
    [TOPIC_STEREO] = {"stereo", "slamd.v1.Stereo", OUTPUT_STEREO, false},
    [TOPIC_TRACKS] = {"tracks", "slamd.v1.Tracks", OUTPUT_TRACKING, false},
    [TOPIC_POSE] = {"pose", "slamd.v1.Pose", OUTPUT_TRACKING, false},
    [TOPIC_KEYFRAME] = {"keyframe", "slamd.v1.Keyframe", OUTPUT_TRACKING | OUTPUT_KEYFRAME, false},
    [TOPIC_IMAGES] = {"images", "slamd.v1.Images", OUTPUT_IMAGES, true},
    [TOPIC_IMU] = {"imu", "slamd.v1.Imu", 0, false},
    [TOPIC_DEPTH] = {"depth", "slamd.v1.Depth", OUTPUT_DEPTH, true},
};

const topic_order SENDING_ORDER = {{TOPIC_SESSION, TOPIC_POSE, TOPIC_TRACKS, TOPIC_FEATURES, TOPIC_PYRAMID,
                                    TOPIC_STEREO, TOPIC_KEYFRAME, TOPIC_IMAGES, TOPIC_IMU, TOPIC_DEPTH}};

topic_id topic_find_bytes(const void *name, size_t length) {
    topic_id topic = 0;
    while (topic < TOPIC_COUNT &&
           (length != strlen(TOPICS[topic].name) || memcmp(name, TOPICS[topic].name, length) != 0))
        topic++;
    return topic;
}

topic_id topic_find(const char *name) {
    return topic_find_bytes(name, strlen(name));
}

topic_set topics_after(const topic_order *order, topic_id topic) {
    topic_set after = 0;
    for (int place = TOPIC_COUNT - 1; place > 0 && order->topics[place] != topic; place--)
        after |= 1U << order->topics[place];
    return after;
}

topic_id topics_first(const topic_order *order, topic_set topics) {
    for (int place = 0; place < TOPIC_COUNT; place++)
        if (topic_in(topics, order->topics[place]))
            return order->topics[place];
    return TOPIC_COUNT;
}

const char *topics_format(topic_set topics, char text[TOPICS_TEXT_BYTES]) {
    text[0] = '\0';
    for (int topic = 0, length = 0; topic < TOPIC_COUNT; topic++)
        if (topic_in(topics, topic))
            length += snprintf(text + length, TOPICS_TEXT_BYTES - length, "%s%s", length ? ", " : "",
                               TOPICS[topic].name);
    return text;
}

char *topics_join(topic_set topics) {
    return memory_print("%s", topics_format(topics, (char[TOPICS_TEXT_BYTES]){0}));
}

topic_set topics_from_outputs(unsigned outputs, bool has_imu) {
    topic_set topics = 0;
    for (topic_id topic = 0; topic < TOPIC_COUNT; topic++)
        if ((TOPICS[topic].outputs & ~outputs) == 0 && (topic != TOPIC_IMU || has_imu))
            topics |= 1U << topic;
    return topics;
}

topic_set topics_from_request(const frame_report *frame) {
    topic_set topics = topics_from_outputs(frame->outputs, frame->has_imu);
    return frame->motion && frame->motion->pose.is_keyframe ? topics : topics & ~(1U << TOPIC_KEYFRAME);
}

/* What was added to a keyframe's results does not count: someone who has just subscribed would get
 * that frame's features, and then miss those of the frames already started. */
topic_set topics_from_frame(const frame_report *frame) {
    return topics_from_request(frame) &
           topics_from_outputs(frame->results->outputs | OUTPUT_KEYFRAME, frame->has_imu);
}

unsigned topics_outputs(topic_set topics) {
    unsigned outputs = 0;
    for (topic_id topic = 0; topic < TOPIC_COUNT; topic++)
        if (topic_in(topics, topic))
            outputs |= TOPICS[topic].outputs;
    return outputs;
}

void packets_release(packet *const packets[TOPIC_COUNT]) {
    for (topic_id topic = 0; topic < TOPIC_COUNT; topic++)
        if (packets[topic])
            pool_release(packets[topic]);
}
