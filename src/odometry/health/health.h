/* The checks that keep a wrong pose from being TRACKING, as the tracker calls them for each frame. Each
 * corrects what it can, refuses what it cannot, and adds its finding. They use only what tracking computes.
 */
#pragma once

#include "odometry/health/depth_health.h"
#include "odometry/health/pixel_check.h"
#include "odometry/health/scene_health.h"
#include "odometry/health/standstill.h"
#include "odometry/health/stereo_health.h"

typedef struct health {
    pixel_check pixels;
    standstill standstill;
    stereo_health stereo;
    depth_health depth; /* in place of that, for an RGB-D camera */
    scene_health scene;
    bool has_tracked, is_rig_changed;

    /* Of the current frame. */
    const image *pair;
    int fill_px;
    bool is_usable[SIDES], is_blank, is_blank_alone[SIDES];
    bool keeps_reference; /* this frame must not become the reference */
    bool was_damaged;     /* the frame before had to leave the reference alone */
    bool was_rolled;      /* all frames before it were, and are no reference for it */
    int tears_expected;   /* counts down from a frame that was torn */
} health;

/* The pose tracker is set up, and both must outlive `health`, which starts zeroed. */
void health_open(health *health, pose_tracker *tracker, rig_filter *filter, bool self_calibrates);

/* Sets `is_usable` from the pixels. */
void health_begin_frame(health *health, const image pair[SIDES], bool is_first, motion_sign motion,
                        double period_s, pose_estimate *pose);

/* Judges the pose tracker's best candidate, which it may replace or take away. `step` is that candidate's
 * over the last period. False only if the device fails. */
bool health_judge_motion(health *health, const scene_frame *frame, const pose *step, double period_s,
                         pose_estimate *pose, error *error);

/* Whether the right image may stand in for a left one that gave no pose. */
bool health_trusts_right_alone(const health *health);

/* Adds the remaining findings, once the pose's state and the rig's error are filled. */
void health_end_frame(health *health, pose_estimate *pose);

/* The finding, among the pose's, which shows that no pose of this set-up can be right; or NULL. */
const finding *health_setup_fault(const health *health, const pose_estimate *pose);
