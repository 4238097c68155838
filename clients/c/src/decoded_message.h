/* One message as the structs of slamd/client.h, with every array checked against its count. Protobuf puts
 * arrays at any offset, so each is copied once, to an aligned place in the message's own memory. */
#pragma once

#include "arena.h"
#include "base/byte_view.h"
#include "base/error.h"
#include "slamd/client.h"
#include "wire/topics.h"

/* A zeroed struct is empty. It points into itself, so it must not move. The owner frees arena.bytes. */
typedef struct decoded_message {
    message_arena arena;
    topic_id topic;
    uint64_t index; /* this and the time are of any topic but `session` */
    int64_t time_ns;

    /* The topic's own struct, and those that it points to. */
    slamd_session session;
    slamd_rig rig;
    slamd_features features;
    slamd_keypoints keypoints[SIDES];
    slamd_pyramid pyramid;
    slamd_stereo stereo;
    slamd_tracks tracks;
    slamd_pose pose;
    slamd_body body;
    slamd_keyframe keyframe;
    slamd_images images;
    slamd_imu imu;
    slamd_depth depth;
} decoded_message;

/* Replaces what the message held. On SLAMD_MALFORMED, `error` is only the cause. */
slamd_status message_decode(decoded_message *decoded, topic_id topic, byte_view body, error *error);

bool stereo_check_indices(const slamd_stereo *stereo, const slamd_keypoints *left, error *error);
