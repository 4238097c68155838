/* Finds the current frame's motion from the keyframe, given a guess. A sample of the points is followed
 * roughly from the top of the pyramid, and RANSAC makes a motion of them. That motion predicts the place and
 * warp of every point to about a pixel; all are then aligned exactly, and fitted. */
#pragma once

#include "track/fit.h"
#include "track/landmarks.h"

typedef struct location {
    fit fit;
    int in_view;                   /* points that the motion puts in the image */
    sightings sightings;           /* their sources are landmarks */
    track_result seen[MAX_TRACKS]; /* for each sighting */
} location;

typedef struct locator {
    compute *compute;
    const rig *rig;
    const landmarks *landmarks;
    int lane;
    uint64_t seed;
    location *best; /* of the attempts since locator_begin; NULL while none is believable */

    location locations[2];
    sightings dissenters;
    int sources[MAX_TRACKS];
    track_request requests[MAX_TRACKS];
    track_result results[MAX_TRACKS];
} locator;

void locator_begin(locator *locator, int lane, uint64_t seed);

/* False only if the device fails. `is_thorough` follows every point roughly, not only a sample of those that
 * are confirmed. */
bool locator_try(locator *locator, const pose *guess, bool is_thorough, error *error);

/* How far from its guess a rough search finds a point. */
double locator_reach_px(const locator *locator);

/* How far apart two motions put the inliers, on average. */
float location_shift_px(const location *location, const rig *rig, const pose *a, const pose *b);
