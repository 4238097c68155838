/* What all kinds of features share: the stage that keeps the strongest of a detector's keypoints, and the
 * steps with which a describing stage publishes them. */
#pragma once

#include "stages/keypoints/select.h"
#include "stages/keypoints/selection.h"
#include "stages/stage.h"

/* It follows the plan's detector. On a CPU it has no work, since the detector selects as it goes. */
extern const stage select_stage;

/* A detector's buffers start with these. */
typedef struct keypoint_buffers {
    keypoint_lists sides[SIDES];
    size_t most_candidates;
    uint16_t *by_row[SIDES]; /* on a CPU: the points' indices, along bands of rows; then room to sort them */
} keypoint_buffers;

static inline const keypoint_buffers *keypoint_buffers_of(const placement *placement) {
    return placement_buffers(placement, placement->plan->detector);
}

/* Keypoints an image. */
static inline int keypoint_capacity(const plan *plan) {
    return config_most_keypoints(&plan->config);
}

/* How many keypoints one launch may describe, or search for. */
static inline int keypoint_slice(const job *job) {
    return job_slice(job, 512, 37 + keypoint_capacity(job->plan) / 8);
}

/* For a detector. `most_candidates` is how many maxima an image can have. */
void keypoints_place(placement *placement, keypoint_buffers *buffers, size_t most_candidates);

/* On a CPU, a detector offers its keypoints to the selections between these two. */
void keypoints_start_selections(const job *job, selection selections[SIDES], float threshold);
void keypoints_finish_selections(job *job, selection selections[SIDES]);

/* For a describing stage. Places the arrays of one side's results; the left side's come first. */
published_keypoints keypoints_place_published(placement *placement, int side);

/* On a CPU: the larger of the sides' counts. */
int keypoints_most_kept(const job *job);

/* On a CPU: fills all but the angles and descriptors. By one worker a side, so that no two write to one cache
 * line. */
void keypoints_publish(const job *job, int side, float (*size_px)(const keypoint *point));

/* The end of its `launch`, its `finish` and its `compare`. */
void keypoints_download(job *job);
void keypoints_download_rest(job *job);
const char *keypoints_compare(comparison *comparison);
