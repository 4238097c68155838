#include "wire/topics.h"

#include "wire/encode.h"

const topic TOPICS[TOPIC_COUNT] = {
    [TOPIC_SESSION] = {"session", 0, false, NULL, NULL},
    [TOPIC_FEATURES] = {"features", OUTPUT_FEATURES, false, features_typical_bytes, features_encode},
    [TOPIC_PYRAMID] = {"pyramid", OUTPUT_PYRAMID, true, pyramid_typical_bytes, pyramid_encode},
    [TOPIC_STEREO] = {"stereo", OUTPUT_STEREO, false, stereo_typical_bytes, stereo_encode},
    [TOPIC_TRACKS] = {"tracks", OUTPUT_TRACKING, false, tracks_typical_bytes, tracks_encode},
    [TOPIC_POSE] = {"pose", OUTPUT_TRACKING, false, pose_typical_bytes, pose_encode},
    [TOPIC_KEYFRAME] = {"keyframe", OUTPUT_TRACKING, false, keyframe_typical_bytes, keyframe_encode},
};

topic_set topics_from_outputs(unsigned outputs) {
    topic_set topics = 0;
    for (topic_id topic = 0; topic < TOPIC_COUNT; topic++)
        if ((TOPICS[topic].outputs & ~outputs) == 0)
            topics |= 1U << topic;
    return topics;
}

/* What the tracker added to a keyframe's results does not count: someone who has just subscribed would get
 * that frame's features, and then miss those of the frames already started. */
topic_set topics_from_frame(const frame_report *frame) {
    topic_set topics = topics_from_outputs(frame->outputs & frame->results->outputs);
    return frame->motion && frame->motion->pose.is_keyframe ? topics : topics & ~(1U << TOPIC_KEYFRAME);
}

unsigned topics_outputs(topic_set topics) {
    unsigned outputs = 0;
    for (topic_id topic = 0; topic < TOPIC_COUNT; topic++)
        if (topic_in(topics, topic))
            outputs |= TOPICS[topic].outputs;
    return outputs;
}
