/* Judges whether the motion that was found is the camera's own, and the only one that fits. */
#pragma once

#include "odometry/health/fixed_pattern.h"
#include "odometry/health/lens_check.h"
#include "odometry/health/offset_check.h"
#include "odometry/health/rival_check.h"
#include "odometry/health/takeover.h"

typedef enum routine_look { LOOK_NONE, LOOK_FOR_PATTERN, LOOK_FOR_HIDDEN_MOTION } routine_look;

typedef struct scene_health {
    fixed_pattern fixed_pattern; /* these three are the rig's, and outlast a segment */
    lens_check lens;
    offset_check offset;
    step_check steps;
    takeover takeover;
    probe probe;
    refit refit;
    rival_check rival;
    int moving_count, slow_count, doubted_count, looks_to_clear, looks_due;
    bool has_stood_still; /* and has not clearly moved since */
    bool hides_motion, repeats;
    bool has_hidden_motion;   /* and that pattern has not been seen to go */
    bool is_reference_spoilt; /* it was under a pattern that hid the motion, whose depths it has */
    routine_look due_look;    /* after this frame's pose */
    bool may_hide_motion;     /* as that look found, so the next pose waits for one */
} scene_health;

void scene_health_start(scene_health *health);

typedef enum scene_verdict {
    SCENE_GOOD,
    SCENE_PARTIAL,  /* the motion is good, but only a part of the image shows it */
    SCENE_DOUBTFUL, /* the motion is not, and the reference frame is more to be trusted than this one */
    SCENE_BAD,      /* the motion is not */
} scene_verdict;

/* Of the tracker's best candidate. Adds findings to `estimate`. False only if the device fails. */
bool scene_health_judge(scene_health *health, pose_tracker *tracker, const scene_frame *frame,
                        pose_estimate *estimate, scene_verdict *verdict, error *error);

/* Whether the last motion was refused for a cause that would mislead the right camera too. */
bool scene_health_misleads(const scene_health *health);

/* The routine look for a fixed pattern, which no pose waits for. Call it at the end of every frame, before
 * the reference image changes. False only if the device fails. */
bool scene_health_look_again(scene_health *health, const pose_tracker *tracker, error *error);

/* The current frame has become the reference. */
void scene_health_note_reference(scene_health *health);

/* Whether the calibration has shown, before it proved good, that it cannot be right. */
bool scene_health_is_hopeless(const scene_health *health);

/* Adds the findings that last from frame to frame. */
void scene_health_report(const scene_health *health, const rig *rig, pose_estimate *estimate);
