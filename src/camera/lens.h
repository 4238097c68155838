/* A physical camera's projection, in OpenCV's conventions. The same bits on every machine, from any thread.
 */
#pragma once

#include <stdbool.h>

#define LENS_MAX_COEFFICIENTS 14

typedef enum lens_model { LENS_PINHOLE, LENS_EQUIDISTANT, LENS_SPHERICAL } lens_model;

typedef struct lens {
    lens_model model;
    double fx, fy, cx, cy;
    /* pinhole and spherical: k1 k2 p1 p2 k3 k4 k5 k6 s1 s2 s3 s4 tx ty; equidistant: k1 k2 k3 k4 */
    double distortion[LENS_MAX_COEFFICIENTS];
    /* A spherical lens divides x and y by alpha sqrt(beta (x^2 + y^2) + w^2) + (1 - alpha) w, where w is z
     * plus xi times the direction's length. That is the unified model if alpha is 0, the extended one (EUCM)
     * if xi is 0, and the double sphere if beta is 1. */
    double xi, alpha, beta;
    double skew;       /* pixels to the right for each focal length down: the camera matrix's second number */
    double max_radius; /* from lens_find_max_radius; 0 for no limit */
} lens;

/* Far enough from the axis, a fitted polynomial stops rising, and would map points that the camera cannot see
 * into its image. This is the radius up to which it is valid: an angle in radians for an equidistant lens,
 * else a distance on the ideal image plane. */
double lens_find_max_radius(const lens *lens);

/* False if the direction is behind a pinhole, outside a spherical model, or beyond max_radius. */
bool lens_project(const lens *lens, const double direction[3], double pixel[2]);

/* The direction, of any length, that projects to `pixel`. False if there is none. */
bool lens_unproject(const lens *lens, const double pixel[2], double direction[3]);

/* Pixels a radian at the principal point, as a mean of both axes. */
double lens_focal_length(const lens *lens);

/* For images that start at pixel `offset` of the calibrated ones, and are then scaled. Both are x and y. */
void lens_crop_and_scale(lens *lens, const double offset[2], const double scale[2]);
