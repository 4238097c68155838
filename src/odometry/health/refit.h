/* Fits a candidate's motion again as if its images had an error, to see whether that explains them better. */
#pragma once

#include "odometry/pose_tracker.h"

/* Scratch space. */
typedef struct refit {
    observations corrected;
    fit fit;
} refit;

/* Beyond the error under which the candidate was fitted. */
typedef struct refit_error {
    double distortion;         /* the share by which the image's corners are too far out */
    float yaw_px;              /* only its bending of the disparities counts */
    float offset_px, slope_px; /* of the disparities. Each that is free is moved a step toward the best */
    bool holds_offset;
    bool frees_shape; /* the slope and the yaw's bending */
} refit_error;

/* Leaves the result in `refit`. False if there is none. */
bool refit_run(refit *refit, const pose_candidate *candidate, refit_error *error);

/* The same, and then the robust cost of the candidate's inliers, or infinity. */
double refit_cost(refit *refit, const pose_candidate *candidate, refit_error *error);
