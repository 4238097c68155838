/* Watches whether the right image fits the left, corrects a rig that has turned, and says why where it
 * cannot. */
#pragma once

#include "odometry/corner_detector.h"
#include "odometry/health/crop_check.h"
#include "odometry/health/right_view.h"
#include "odometry/health/setup_check.h"
#include "odometry/health/takeover.h"

#define STEP_CURE                                                                                            \
    "trigger both cameras together, and check that neither drops frames or has wrong time stamps"

/* Of cameras that have been out of step for some frames. */
typedef struct probation {
    int frames;           /* that must still be sound; 0 without one */
    bool has_restarted;   /* tracking, so the depths may be from a pair with that fault */
    pose first_step;      /* after that */
    float first_step_px;  /* 0 until then */
    rig_filter sound_rig; /* as it was when the probation began */
} probation;

typedef struct stereo_health {
    pose_tracker right;
    crop_check crops;
    pose_tracker *left;
    rig_filter *rig_filter;

    double usual_share; /* of the followed points that have a match */
    finding fault;      /* while its code is set, the two images are not used together */
    setup_verdict verdict;
    survey survey;
    rig_error last_turn; /* that was suspected */
    int faulty_side;     /* the one that is left out under the fault, or SIDES for both */
    int faulty_frames, failed_surveys, certain_surveys, frames_to_wait;
    int sound_frames;     /* whose matches fitted, since the depths were last in doubt; it stops counting */
    int surveys_to_clear; /* before a fault that was certain is forgotten */
    probation probation;
    bool self_calibrates, were_corners_good, was_left_late;
} stereo_health;

void stereo_health_start(stereo_health *health);

/* For a frame that the left pose tracker has located, by `step` over the last period. It may locate it again,
 * with a corrected rig or without the right image, or take its result away. False only if the device fails,
 * as for the corners. */
bool stereo_health_judge_matches(stereo_health *health, const scene_frame *frame, const pose *step,
                                 double period_s, error *error);

/* The share by which the depths may be wrong, since their own pair may have been out of step. */
double stereo_health_scale_error(const stereo_health *health);

typedef enum corner_verdict { CORNERS_GOOD, CORNERS_BAD, CORNERS_TO_FIND_AGAIN } corner_verdict;

/* For a frame that is to start tracking from nothing. */
bool stereo_health_judge_corners(stereo_health *health, const corner_counts *counts, bool is_second_try,
                                 corner_verdict *verdict, error *error);

/* Whether the last few pairs have all shown a set-up that cannot be right. */
bool stereo_health_is_hopeless(const stereo_health *health);
