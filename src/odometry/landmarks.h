/* The points that are followed from the reference frame. */
#pragma once

#include "compute/compute.h"
#include "odometry/observations.h"
#include "odometry/rig_error.h"

/* Noise that patch alignment cannot see in its own residuals: interpolation, and what a warp leaves out. */
#define ALIGNMENT_FLOOR_PX 0.1F

typedef struct landmark {
    anchor anchor;
    float strength; /* of its corner, when first seen */
    uint64_t id, first_frame;
    bool has_track_ended; /* it was missing in a tracked frame, which ended its track */
    bool is_confirmed;    /* it moved with the scene in the last tracked frame */
} landmark;

typedef struct landmarks {
    int count;
    landmark at[MAX_TRACKS];
} landmarks;

/* Of all their corners together. */
double landmarks_strength(const landmarks *landmarks);

/* A motion, current_from_reference, and the rig, in floats. */
typedef struct anchor_predictor {
    float rotation[9], shift[3]; /* the translation for each pixel of disparity */
    float fx, fy, cx, cy, per_fx, per_fy;
    radial_map radial;
    integral_image image; /* only its size */
} anchor_predictor;

/* For ideal lenses. */
anchor_predictor anchor_predictor_make(const rig *rig, const pose *motion);

/* Where a motion puts an anchor, and how its patch is warped there, taking the surface to face the reference
 * camera. False if it is out of view, or its patch has changed too much in size. */
bool anchor_predict(const anchor *anchor, const anchor_predictor *by, track_request *request);

/* What the rig's error adds to the disparity and to the right image's row of a point at `at` in the left. */
static inline point2 rig_error_at(const rig_error *error, const rig *rig, point2 at, float disparity) {
    float x = (at.x - disparity - (float)rig->cx) / (float)rig->fx,
          y = (at.y - (float)rig->cy) / (float)rig->fy;
    return (point2){rig_error_of_disparity(error, x, y), rig_error_of_row(error, x, y)};
}

/* A match's disparity and its variance, less the rig's error. */
static inline anchor anchor_from_match(const track_result *match, const rig_error *error, const rig *rig) {
    return (anchor){match->at, match->disparity - rig_error_at(error, rig, match->at, match->disparity).x,
                    match->disparity_variance + ALIGNMENT_FLOOR_PX * ALIGNMENT_FLOOR_PX};
}

/* A motion's twist, scaled so that each part is about the pixels by which it moves points at this inverse
 * depth. */
twist twist_in_pixels(const pose *motion, const rig *rig, double inverse_depth);
