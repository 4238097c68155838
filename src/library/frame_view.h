/* A frame's results as the structs of slamd/client.h. A zeroed struct is empty. It points into itself, so it
 * must not move. One thread at a time. */
#pragma once

#include "slamd/client.h"
#include "wire/topics.h"

typedef struct frame_view {
    slamd_frame frame; /* the caller fills `session`, `gap` and `jumped` */

    slamd_features features;
    slamd_keypoints keypoints[SIDES];
    slamd_pyramid pyramid;
    slamd_level levels[SIDES][PYRAMID_MAX_LEVELS];
    const slamd_level *level_lists[SIDES][PYRAMID_MAX_LEVELS];
    slamd_stereo stereo;
    slamd_tracks tracks;
    slamd_pose pose, keyframe_pose;
    slamd_body body;
    slamd_finding findings[MAX_FINDINGS];
    const slamd_finding *finding_list[MAX_FINDINGS];
    slamd_keyframe keyframe;
    slamd_images images;
    slamd_imu imu;
    slamd_depth depth;

    uint8_t *copies; /* the owner frees it */
    size_t used, capacity;
    bool borrows;
} frame_view;

/* Shows those of `topics` that the report has. With `borrows`, aligned arrays of the device's results are not
 * copied, and last only until their lane is started again. False if memory is out. */
bool frame_view_fill(frame_view *view, const frame_report *report, topic_set topics, bool borrows);
