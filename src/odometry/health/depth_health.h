/* Watches an RGB-D camera's depth: whether there is any, whether it is new, and whether it fits the image. It
 * starts zeroed. */
#pragma once

#include "compute/motion.h"
#include "odometry/health/registration_check.h"
#include "odometry/rigid.h"

enum { DEPTH_SAMPLE_SIDE = 32, DEPTH_SAMPLES = DEPTH_SAMPLE_SIDE * DEPTH_SAMPLE_SIDE };

typedef struct depth_health {
    uint16_t samples[DEPTH_SAMPLES];
    int repeat_count; /* frames in a row that had the same */
    twist moved_px;   /* since they last changed */
    double flow_px;   /* the size of the last step */
    registration_check registration;

    /* Of the current frame. */
    int known_count;
    bool is_stale;  /* the depth repeats, though the rig has moved */
    bool has_moved; /* it has changed by far more than noise */
} depth_health;

/* For each frame in order. Returns whether its depth may be used. */
bool depth_health_examine(depth_health *health, const image pair[SIDES], bool is_first, bool is_moving);

/* For a frame that was located, by this step in the units of twist_in_pixels. */
void depth_health_note_step(depth_health *health, const twist *step_px);

void depth_health_report(const depth_health *health, pose_estimate *pose);
