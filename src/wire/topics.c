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

topic_id topic_find(const char *name) {
    topic_id topic = 0;
    while (topic < TOPIC_COUNT && strcmp(name, TOPICS[topic].name) != 0)
        topic++;
    return topic;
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

/* What was added to a keyframe's results does not count: someone who has just subscribed would get
 * that frame's features, and then miss those of the frames already started. */
topic_set topics_from_frame(const frame_report *frame) {
    topic_set topics =
        topics_from_outputs(frame->outputs & (frame->results->outputs | OUTPUT_KEYFRAME), frame->has_imu);
    return frame->motion && frame->motion->pose.is_keyframe ? topics : topics & ~(1U << TOPIC_KEYFRAME);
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
