#include "wire/topics.h"

#include "wire/encode.h"

const topic TOPICS[TOPIC_COUNT] = {
    [TOPIC_SESSION] = {"session", 0, false, NULL, NULL},
    [TOPIC_FEATURES] = {"features", OUTPUT_FEATURES, false, features_typical_bytes, features_encode},
    [TOPIC_PYRAMID] = {"pyramid", OUTPUT_PYRAMID, true, pyramid_typical_bytes, pyramid_encode},
    [TOPIC_STEREO] = {"stereo", OUTPUT_STEREO, false, stereo_typical_bytes, stereo_encode},
};

topic_set topics_from_outputs(unsigned outputs) {
    topic_set topics = 0;
    for (topic_id topic = 0; topic < TOPIC_COUNT; topic++)
        if ((TOPICS[topic].outputs & ~outputs) == 0)
            topics |= 1U << topic;
    return topics;
}

unsigned topics_outputs(topic_set topics) {
    unsigned outputs = 0;
    for (topic_id topic = 0; topic < TOPIC_COUNT; topic++)
        if (topic_in(topics, topic))
            outputs |= TOPICS[topic].outputs;
    return outputs;
}
