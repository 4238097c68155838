/* Judges a step by those before it. A torn frame, or an object that crosses the view, gives a step that is a
 * surprise and that only a part of the image bears out. A jolt of the camera moves all of it. */
#pragma once

#include "odometry/pose_tracker.h"

typedef struct scene_frame {
    const uncertain_pose *predicted; /* current_from_reference */
    bool is_prediction_measured;     /* it rests on the IMU, or on frames that were located a moment ago */
    double coasted_s;                /* since a frame was located */
    double periods;                  /* since then, or since the reference frame if that is later */
} scene_frame;

typedef struct step_check {
    double usual_miss_px;      /* of the prediction: the largest of late */
    double shares[VIEW_BANDS]; /* of the points in view that were inliers, of late */
} step_check;

typedef struct step_verdict {
    double miss_px, shares[VIEW_BANDS];
    bool is_unusual;    /* the miss is far larger than those of late, or surprising */
    bool is_surprising; /* it is also beyond the prediction's covariance */
    bool is_partial;
} step_verdict;

/* `predicted` is current_from_reference, `periods` after the last frame that was located. */
step_verdict step_check_judge(const step_check *check, const pose_candidate *candidate, const rig *rig,
                              const uncertain_pose *predicted, double periods);

typedef struct band_count {
    int bands, points; /* the latter in view */
} band_count;

/* The bands whose share of inliers is under `low_share`, along the rows or the columns, whichever has more.
 * None count unless another's is over `whole_share`, since blur or darkness would leave no band whole. */
band_count step_count_low_bands(const step_verdict *step, const pose_candidate *candidate, double low_share,
                                double whole_share);

/* For a step that has been accepted. */
void step_check_learn(step_check *check, const double shares[VIEW_BANDS], double miss_px, double periods);
