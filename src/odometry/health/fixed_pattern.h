/* Learns what moves with the camera, such as a hood, dirt or an overlay: corners that stay where they are in
 * the image while the scene moves. */
#pragma once

#include "odometry/health/probe.h"
#include "odometry/health/refit.h"
#include "odometry/image_grid.h"

typedef struct fixed_pattern {
    image_grid excluded; /* the learnt cells and their neighbours */
    int learnt_count;
    int percent;         /* of the image, that they enclose */
    bool is_changing;    /* the last look found something new, or missed much of what it had learnt */
    int presumed_frames; /* counts down while what was presumed is unproved */
    uint8_t scores[GRID_CELLS];
    point2 corners[GRID_CELLS]; /* of the cells with a score */
} fixed_pattern;

/* For a frame in which the camera has moved. It looks at the outliers of the tracker's best candidate, and
 * again at what it has learnt. False only if the device fails, as for the next. */
bool fixed_pattern_learn(fixed_pattern *pattern, const pose_tracker *tracker, probe *probe, error *error);

/* For a frame in which the points hardly move: whether the image's coarse shapes have moved all the same, as
 * under a projector's dots. */
bool fixed_pattern_hides_motion(const pose_tracker *tracker, probe *probe, bool *hides_motion, error *error);

/* For a frame in which they move: whether many inliers stand still, though the motion of the rest would move
 * them. An overlay has no disparity, so it passes for a far scene, and holds the rotation at zero. */
bool fixed_pattern_bends_motion(const pose_tracker *tracker, refit *refit);

/* For a frame in which they move, after a pattern that could not be left out: whether many of the reference
 * frame's corners are still in their places. */
bool fixed_pattern_remains(const pose_tracker *tracker, probe *probe, bool *remains, error *error);

/* When a pattern has hidden or bent the motion: learns the inliers that stand still. False, with nothing
 * learnt, if too little of the scene would be left. */
bool fixed_pattern_presume(fixed_pattern *pattern, const pose_tracker *tracker);

/* For each frame that is lost. If nothing can be tracked without what was presumed, that was the scene. */
void fixed_pattern_note_lost(fixed_pattern *pattern);
