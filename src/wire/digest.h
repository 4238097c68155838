/* Checks per-frame messages against slamd.proto, and boils each frame down to a few numbers. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "image/image.h"
#include "wire/topics.h"

typedef struct frame_digest {
    const char *topic; /* of its first message */
    uint64_t index;
    int64_t time_ns;

    /* A part is absent if the run has none, or this frame's was missed. */
    const char *unit; /* what is counted: "keypoints" or "levels"; NULL if absent */
    uint32_t counts[SIDES];
    bool has_stereo, has_tracks, has_pose;
    uint32_t stereo_count, track_count, inlier_count, segment;
    bool is_lost, is_keyframe;
    double position[3];
} frame_digest;

/* Adds an unpacked message of `topic` to a digest that is zeroed, or of the same frame. False if the message
 * is malformed, or of a topic that digests leave out. */
bool digest_add(frame_digest *digest, topic_id topic, const void *message);
