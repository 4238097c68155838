/* The landmarks' lives: their ids, what is published of them, and their passage from one reference frame to
 * the next. */
#pragma once

#include "odometry/pose_tracker.h"

typedef struct track_table {
    const rig *rig;
    landmarks landmarks;              /* anchored in the reference frame */
    landmarks renewed;                /* anchored in the current frame, in case it becomes the reference */
    track_result matches[MAX_TRACKS]; /* of the corners that were last added to those */
    uint64_t frame_count, next_id;
} track_table;

/* Publishes a located frame's inliers, and ends the other tracks. */
void track_table_accept(track_table *table, const pose_candidate *candidate, track_set *tracks);

/* Fills `renewed` with those inliers, or with the observations that `is_kept` flags if that is not NULL.
 * `error` is the rig's in this frame. */
void track_table_renew(track_table *table, const pose_candidate *candidate, const bool *is_kept,
                       const rig_error *error);

/* Starts and publishes the tracks of the last `count` of `renewed`, which are new corners. */
void track_table_start(track_table *table, int count, const rig_error *error, track_set *tracks);

/* The current frame is now the reference. */
void track_table_switch(track_table *table);
