/* Watches whether the right image fits the left, corrects a rig that has turned, and says why where it
 * cannot. */
#pragma once

#include "odometry/corner_detector.h"
#include "odometry/health/right_view.h"
#include "odometry/health/stereo_state.h"
#include "odometry/health/takeover.h"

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
