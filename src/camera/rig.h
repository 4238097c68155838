/* The rectified stereo camera: what Session.rig publishes. */
#pragma once

typedef struct rig {
    int width, height;
    double fx, fy, cx, cy; /* pixels, with pixel centres at whole numbers */
    double baseline_m;
    double rectified_from_left[9]; /* rotation from the physical left camera, row by row */
} rig;
