/* The pixel work of tracking, as three calls on a lane that was started with OUTPUT_TRACKING. */
#pragma once

#include "stages/align/maths.h"
#include "stages/stage.h"

/* Following points from the reference image, starting tracks in cells, and doing that while the lane's left
 * image becomes the reference. Each takes a track_task. */
extern const stage follow_call, corners_call, keep_reference_call;

typedef struct track_task {
    const void *items; /* track_request to follow, and corner_cell to start tracks */
    int count;         /* up to TRACK_MAX_REQUESTS */
    track_result *results;
    uint8_t *image; /* for a new reference: NULL, or a buffer of engine_allocate_pair for the left image as it
                       came */
} track_task;
