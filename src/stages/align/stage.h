/* The pixel work of tracking, as three calls on a lane that was started with OUTPUT_TRACKING. */
#pragma once

#include "stages/align/maths.h"
#include "stages/stage.h"

/* Following points from the reference image, starting tracks in cells, and making the lane's left image the
 * reference. The first two take a track_task. The last takes NULL, or a buffer from engine_allocate_pair that
 * gets the left image as it came. */
extern const stage follow_call, corners_call, keep_reference_call;

typedef struct track_task {
    const void *items; /* track_request to follow, and corner_cell to start tracks */
    int count;         /* 1 to TRACK_MAX_REQUESTS */
    track_result *results;
} track_task;
