/* A physical camera's projection, in OpenCV's conventions. */
#pragma once

typedef enum lens_model { LENS_PINHOLE, LENS_EQUIDISTANT } lens_model;

typedef struct lens {
    lens_model model;
    double fx, fy, cx, cy;
    double distortion[14]; /* pinhole: k1 k2 p1 p2 k3 k4 k5 k6 s1 s2 s3 s4 tx ty; equidistant: k1 k2 k3 k4 */
} lens;
