/* The pixel work of tracking, as two calls on a lane that was started with OUTPUT_TRACKING. */
#pragma once

#include "stages/align/maths.h"
#include "stages/stage.h"

/* Following points from the reference image, and starting tracks in cells. Each takes a track_task. */
extern const stage follow_call, corners_call;

typedef struct track_task {
    const void *items; /* track_request to follow, and corner_cell to start tracks */
    int count;         /* up to TRACK_MAX_REQUESTS */
    track_result *results;
    bool keeps_reference; /* with corners: the lane's left image also becomes the reference */
    uint8_t *image;       /* with that: NULL, or a buffer of engine_allocate_pair for the image as it came */
} track_task;
