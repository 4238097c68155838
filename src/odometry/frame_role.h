/* Chooses when a frame that has been located becomes the reference frame, and when a keyframe too. */
#pragma once

#include "odometry/pose_tracker.h"

enum { LEAST_REFERENCE_POINTS = 30 };

typedef enum frame_role { FRAME_PLAIN, FRAME_REFERENCE, FRAME_KEYFRAME } frame_role;

typedef struct role_history {
    int reference_inliers, keyframe_inliers; /* the most since each */
    int keyframe_points;                     /* what it began with */
} role_history;

/* Also adds the candidate to the history. */
frame_role frame_role_choose(role_history *history, const pose_candidate *candidate, const rig *rig,
                             const pose *reference_from_keyframe, bool has_lag);
