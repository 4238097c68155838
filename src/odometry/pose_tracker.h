/* Finds the current frame's motion from the reference frame, given a guess. A sample of the points is tracked
 * coarsely from the top of the pyramid, and RANSAC makes a motion of them. That motion predicts the place and
 * warp of every point to about a pixel; all are then aligned exactly, and fitted. */
#pragma once

#include "odometry/fit.h"
#include "odometry/landmarks.h"

/* The image in rows, and again in columns. */
enum { ROW_BANDS = 5, COLUMN_BANDS = 6, VIEW_BANDS = ROW_BANDS + COLUMN_BANDS };

static inline void view_bands_count(int counts[VIEW_BANDS], const rig *rig, point2 at) {
    counts[int_clamp((int)(at.y * (ROW_BANDS / (float)rig->height)), 0, ROW_BANDS - 1)]++;
    counts[ROW_BANDS + int_clamp((int)(at.x * (COLUMN_BANDS / (float)rig->width)), 0, COLUMN_BANDS - 1)]++;
}

typedef struct pose_candidate {
    fit fit;
    int level;   /* of the pyramid, on which they were aligned */
    int in_view; /* points that the motion puts in the image */
    int band_in_view[VIEW_BANDS];
    observations observations;     /* their sources are landmarks */
    track_result seen[MAX_TRACKS]; /* for each observation */
} pose_candidate;

typedef struct pose_tracker {
    compute *compute;
    const rig *rig;
    const landmarks *landmarks;
    const rig_error *rig_error;
    float vibration_px; /* as fit_refine takes it */
    int side;           /* the camera that is located */
    bool ignores_right; /* the left camera's points get no stereo matches */
    int lane;
    int level; /* the finest that is aligned on: 0, or more for a blurred image */
    uint64_t seed;
    pose_candidate *best; /* of the attempts since pose_tracker_begin; NULL while none is plausible */

    pose_candidate candidates[2];
    observations outliers;
    int sources[MAX_TRACKS];
    track_request requests[MAX_TRACKS];
    track_result results[MAX_TRACKS];
} pose_tracker;

static inline radial_map pose_tracker_radial(const pose_tracker *pose_tracker) {
    return radial_map_make(pose_tracker->rig, pose_tracker->rig_error->lens[LENS_RADIAL]);
}

/* Predicts the anchors' places in the image as it is, with the lenses' radial error. */
anchor_predictor pose_tracker_predictor(const pose_tracker *pose_tracker, const pose *motion);

void pose_tracker_begin(pose_tracker *pose_tracker, int lane, uint64_t seed);

/* False only if the device fails. `uses_all_points` follows every point roughly, not only a sample of those
 * that are confirmed. */
bool pose_tracker_try(pose_tracker *pose_tracker, const pose *guess, bool uses_all_points, error *error);

/* Aligns and fits again from the best motion, after a change of the rig's error or of `ignores_right`. */
bool pose_tracker_repeat(pose_tracker *pose_tracker, error *error);

/* Replaces the best motion if the points that it leaves out show a wider scene behind its own. */
bool pose_tracker_look_behind(pose_tracker *pose_tracker, error *error);

/* How far from its guess a rough search finds a point. */
double pose_tracker_search_radius_px(const pose_tracker *pose_tracker);

/* The inliers' mean, in the reference frame. */
double pose_candidate_inverse_depth(const pose_candidate *candidate, const rig *rig);

/* How far apart two motions put the inliers, on average. */
float pose_candidate_shift_px(const pose_candidate *candidate, const rig *rig, const pose *a, const pose *b);
