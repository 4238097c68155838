/* Tells when a moving object has come to fill the view, so that the motion that was found is the object's. */
#pragma once

#include "odometry/health/step_check.h"

typedef struct takeover {
    double scene_disparity_px; /* the mean, of late */
    int covered_frames;        /* counts down from the last frame in which much of the scene was hidden */
    bool is_active;
    double disparity_px;  /* the mean, of the last candidate */
    double first_miss_px; /* of the prediction, a period, when it began */
} takeover;

/* Whether few of the best candidate's inliers have moved with the scene before. */
bool rests_on_new_points(const pose_tracker *tracker);

/* Of the tracker's best candidate, for each frame that has one. */
bool takeover_judge(takeover *takeover, const pose_tracker *tracker, const scene_frame *frame,
                    const step_verdict *step);

/* For that candidate, if it has been accepted. */
void takeover_learn(takeover *takeover, const pose_candidate *candidate, const scene_frame *frame,
                    const step_verdict *step);
