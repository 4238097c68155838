/* The rectified stereo camera that Session.rig publishes, and how its images are made from the input's. */
#pragma once

#include <stdbool.h>

#include "camera/lens.h"

typedef struct rig {
    int width, height;     /* of the input's images and the rectified ones alike */
    double fx, fy, cx, cy; /* pixels, with pixel centres at whole numbers */
    double baseline_m;
    double rectified_from_left[9]; /* rotation from the physical left camera, row by row */

    bool is_raw; /* the input's images must be resampled; if not, the rest is unused */
    double rectified_from_right[9];
    lens lenses[2]; /* left, right */
} rig;

/* For a raw rig: where rectified pixel (x, y) lies in that side's input image, possibly outside it. False if
 * the lens cannot see that direction. The same bits on every machine. */
bool rig_raw_position(const rig *rig, int side, double x, double y, double raw[2]);
