/* One pixel of the right image as it would be if the rig had no error. */
#pragma once

#include "stages/rectify/maths.h"

/* What the rig's error adds to a point's disparity, and to its row in the right image. Each is a quadratic in
 * the point's place there, from the principal point and over the focal length: 1, x, y, x^2, x y, y^2. */
typedef struct realignment {
    float disparity[6], row[6];
    float cx, cy, per_fx, per_fy;
} realignment;

MATHS_FUNCTION float realign_shift(const realignment *by, const float terms[6], float u, float v) {
    float x = (u - by->cx) * by->per_fx, y = (v - by->cy) * by->per_fy;
    return terms[0] + (terms[1] + terms[3] * x + terms[4] * y) * x + (terms[2] + terms[5] * y) * y;
}

/* The column of the real right image that shows this pixel of the realigned one. */
MATHS_FUNCTION float realign_column(const realignment *by, float u, float v) {
    return u - realign_shift(by, by->disparity, u - realign_shift(by, by->disparity, u, v), v);
}

/* It repeats the edge. */
MATHS_FUNCTION uint8_t realign_pixel(GLOBAL const uint8_t *right, int width, int height,
                                     const realignment *by, int u, int v) {
    float column = realign_column(by, (float)u, (float)v),
          row = (float)v + realign_shift(by, by->row, column, (float)v);
    int x = (int)(float_clamp(column, 0.0F, (float)(width - 1)) * RECTIFY_UNIT + 0.5F);
    int y = (int)(float_clamp(row, 0.0F, (float)(height - 1)) * RECTIFY_UNIT + 0.5F);
    int left = x >> RECTIFY_BITS, next = int_min(left + 1, width - 1), top = y >> RECTIFY_BITS;
    int upper = top * width, lower = int_min(top + 1, height - 1) * width;
    return rectify_blend(right[upper + left], right[upper + next], right[lower + left], right[lower + next],
                         x % RECTIFY_UNIT, y % RECTIFY_UNIT);
}

/* The left image is copied, so that the result is laid out as any pair. */
typedef struct realign_arguments {
    ADDRESS(const uint8_t) pair;
    ADDRESS(uint8_t) realigned;
    ADDRESS(realignment) by;
    uint64_t image_pitch;
    int width, height;
} realign_arguments;
