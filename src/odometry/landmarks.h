/* The points that are followed from the reference frame. */
#pragma once

#include "compute/compute.h"
#include "odometry/observations.h"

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

int landmarks_count_confirmed(const landmarks *landmarks);

typedef struct anchor_prediction {
    point2 at;
    float disparity;
    warp2 warp;
    int is_in_view; /* and its patch has not changed too much in size */
} anchor_prediction;

/* Where a motion puts an anchor, and how its patch is warped there, taking the surface to face the reference
 * camera. It has no branches, so that loops over it vectorise. */
MATHS_FUNCTION anchor_prediction anchor_project(point2 at, float disparity, const projector *by) {
    const float *r = by->rotation;
    stereo_ray from = radial_map_apply(
        by->radial, (stereo_ray){(at.x - by->cx) * by->per_fx, (at.y - by->cy) * by->per_fy, disparity},
        by->per_fx);
    float depth = r[6] * from.x + r[7] * from.y + r[8] + by->shift[2] * from.disparity, nearer = 1 / depth;
    float x = (r[0] * from.x + r[1] * from.y + r[2] + by->shift[0] * from.disparity) * nearer;
    float y = (r[3] * from.x + r[4] * from.y + r[5] + by->shift[1] * from.disparity) * nearer;
    /* The Jacobian from the reference frame's pixels to the current ones, over `nearer`; the warp is its
     * inverse. */
    float xx = r[0] - x * r[6], xy = (r[1] - x * r[7]) * (by->fx * by->per_fy);
    float yx = (r[3] - y * r[6]) * (by->fy * by->per_fx), yy = r[4] - y * r[7];
    float area = xx * yy - xy * yx, inverse = depth / area;
    stereo_ray to = radial_map_undo(by->radial, (stereo_ray){x, y, from.disparity * nearer}, by->per_fx);
    point2 there = {by->fx * to.x + by->cx, by->fy * to.y + by->cy};
    /* Far outside the image, the radial map folds back into it. */
    int is_in_view = (depth > 0.4F) & (depth < 2.5F) & (area * nearer * nearer > 0.1F) &
                     (fabsf(RADIAL_OF_RAY(by->radial, x, y)) < 0.1F) & (there.x >= TRACK_BORDER) &
                     (there.x <= by->width - 1 - TRACK_BORDER) & (there.y >= TRACK_BORDER) &
                     (there.y <= by->height - 1 - TRACK_BORDER);
    return (anchor_prediction){
        there, to.disparity, {yy * inverse, -xy * inverse, -yx * inverse, xx * inverse}, is_in_view};
}

/* The same as a request. False if it is not in view. */
bool anchor_predict(const anchor *anchor, const projector *by, track_request *request);

/* Those of `count` landmarks, which `sources` lists. Both arrays then hold those that are in view, whose
 * number is returned. Each request has the rig's error, and is otherwise like `pattern`. */
int landmarks_predict(const landmarks *landmarks, const projector *by, const rig_error *error,
                      const track_request *pattern, int count, int *sources, track_request *requests);

/* What the rig's error adds to the disparity and to the right image's row of a point at `at` in the left. */
static inline point2 rig_error_at(const rig_error *error, const rig *rig, point2 at, float disparity) {
    float x = (at.x - disparity - (float)rig->cx) / (float)rig->fx,
          y = (at.y - (float)rig->cy) / (float)rig->fy;
    return (point2){rig_error_of_disparity(error, x, y), rig_error_of_row(error, x, y)};
}

/* A match's disparity and its variance, less the rig's error. */
static inline anchor anchor_from_match(const track_result *match, const rig_error *error, const rig *rig) {
    float x = (match->at.x - match->disparity - (float)rig->cx) / (float)rig->fx,
          y = (match->at.y - (float)rig->cy) / (float)rig->fy;
    return (anchor){match->at, rig_error_remove(error, x, y, match->disparity),
                    match->disparity_variance + ALIGNMENT_FLOOR_PX * ALIGNMENT_FLOOR_PX};
}

/* A motion's twist, scaled so that each part is about the pixels by which it moves points at this inverse
 * depth. */
twist twist_in_pixels(const pose *motion, const rig *rig, double inverse_depth);

typedef struct landmark_loops {
    __typeof__(landmarks_predict) *predict;
} landmark_loops;

extern const landmark_loops CPU_VARIANTS(landmark_loops);
