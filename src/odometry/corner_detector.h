/* Finds new corners where a reference frame has too few points, spread over the image by a grid. */
#pragma once

#include "odometry/image_grid.h"
#include "odometry/pose_tracker.h"

typedef struct corner_detector corner_detector;

/* `max_points` is tracking.max_points. The others must outlive the result, and the last may change. No point
 * stays on what is `excluded`. */
corner_detector *corner_detector_open(const rig *rig, int max_points, const image_grid *excluded);
void corner_detector_close(corner_detector *detector);

/* Up to this share of the corners get a stereo match by chance. */
#define CHANCE_MATCH_SHARE 0.2

/* In each third of the image, from the top. */
typedef struct match_counts {
    int found[3], matched[3]; /* the second have a stereo match */
} match_counts;

/* They are exact only for a plan without points. Noise gives every cell a corner, which has no match, so the
 * strongest quarter are also counted alone. */
typedef struct corner_counts {
    match_counts all, strong;
    float least_strong; /* the strength at which those begin */
} corner_counts;

/* Chooses empty cells among the inliers of `candidate`, which may be NULL. Returns which of its observations
 * stay, once crowded cells are thinned out, until the next plan; NULL for all. */
const bool *corner_detector_plan(corner_detector *detector, const pose_candidate *candidate,
                                 const rig_error *error);

/* compute_start_reference and compute_keep_reference, which find those cells' best corners. These and the
 * next are false only if the device fails. */
bool corner_detector_start_reference(const corner_detector *detector, compute *compute, int lane,
                                     error *error);
bool corner_detector_finish_reference(corner_detector *detector, compute *compute, int lane, error *error);

/* Finds and counts them, and leaves the reference as it is. */
bool corner_detector_search(corner_detector *detector, compute *compute, int lane, corner_counts *counts,
                            error *error);

/* Adds the matched ones, where there are fewest points first. They come last, with only their strengths set,
 * and their matches are in `matches`. Returns how many there are, which is at most TRACK_LIMIT minus the
 * inliers that the plan was given. */
int corner_detector_take(corner_detector *detector, landmarks *landmarks, track_result matches[MAX_TRACKS]);

/* Between the search and the taking: leaves out each third of the image whose matches may all be by chance,
 * but for its strong corners if theirs are not. */
void corner_detector_drop_chance_matches(corner_detector *detector, const corner_counts *counts);
