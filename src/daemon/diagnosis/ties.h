/* Ties: points found in both images of a rectified pair without assuming that they share a row, or which way
 * the disparity goes. So, unlike stereo points, they can show that the rig is wrong. */
#pragma once

#include "compute/compute.h"

enum { TIES_PER_PAIR = 256 };

typedef struct tie {
    float x[SIDES], y[SIDES];
} tie;

static inline float tie_disparity(const tie *tie) {
    return tie->x[LEFT] - tie->x[RIGHT];
}

/* Positive if the point lies lower in the right image. */
static inline float tie_row_offset(const tie *tie) {
    return tie->y[RIGHT] - tie->y[LEFT];
}

/* From results with OUTPUT_FEATURES and OUTPUT_IMAGES, while no lane is in flight. Returns how many, or -1 if
 * the device failed. */
int ties_find(compute *compute, const pair_results *results, tie ties[TIES_PER_PAIR], error *error);

/* Whether sides that gave too few ties may still show one scene. Where it is noisy or blurred, neighbouring
 * matches move alike though their patches do not align; where it repeats, the reverse. Called like ties_find;
 * false if the device failed. */
bool ties_find_likeness(compute *compute, const pair_results *results, bool *are_alike, error *error);
