/* What is left of the lenses' distortion after a real calibration. It bends the image's edges by a few
 * pixels, which makes turns too large or too small, and in a turn looks like an offset of the disparities. */
#pragma once

#include "camera/rig.h"

/* In pixels, at one focal length from the principal point. The first two add to the disparities, with x and
 * with x squared, where the lenses differ. The last is the radial shift that undoes what they share. */
enum { LENS_SLOPE, LENS_CURVE, LENS_RADIAL, LENS_TERMS };

/* The mean of x squared over the points of an ordinary view. */
#define MEAN_X_SQUARED 0.15F

/* Multiplies a ray by 1 + at_centre + by_square (x^2 + y^2). A calibration leaves the scale right on average,
 * so that factor's mean over the image is 1. */
typedef struct radial_map {
    float at_centre, by_square;
} radial_map;

static inline radial_map radial_map_make(const rig *rig, float radial_px) {
    double across = rig->width / rig->fx, down = rig->height / rig->fy, by_square = radial_px / rig->fx;
    return (radial_map){(float)(-by_square * (across * across + down * down) / 12), (float)by_square};
}

/* For scalars and vectors. The shares by which a ray, and the disparity of a point on it, grow. */
#define RADIAL_OF_RAY(map, x, y) ((map).at_centre + (map).by_square * ((x) * (x) + (y) * (y)))
#define RADIAL_OF_DISPARITY(map, x, y) ((map).at_centre + (map).by_square * (3 * (x) * (x) + (y) * (y)))

typedef struct stereo_ray {
    float x, y;      /* from the principal point, over the focal length */
    float disparity; /* in pixels */
} stereo_ray;

/* From the image to an ideal lens. */
static inline stereo_ray radial_map_apply(radial_map map, stereo_ray ray, float per_fx) {
    float factor = 1 + RADIAL_OF_RAY(map, ray.x, ray.y), middle = ray.x - 0.5F * per_fx * ray.disparity;
    return (stereo_ray){ray.x * factor, ray.y * factor,
                        ray.disparity * (1 + RADIAL_OF_DISPARITY(map, middle, ray.y))};
}

/* Back, to first order, which is a tenth of a pixel or so in the corners. */
static inline stereo_ray radial_map_undo(radial_map map, stereo_ray ray, float per_fx) {
    return radial_map_apply((radial_map){-map.at_centre, -map.by_square}, ray, per_fx);
}

/* As Pose.lens_error has it. */
static inline void lens_error_publish(const float terms[LENS_TERMS], const rig *rig, double published[5]) {
    radial_map radial = radial_map_make(rig, terms[LENS_RADIAL]);
    published[0] = -MEAN_X_SQUARED * terms[LENS_CURVE];
    published[1] = terms[LENS_SLOPE];
    published[2] = terms[LENS_CURVE];
    published[3] = radial.at_centre;
    published[4] = radial.by_square;
}
