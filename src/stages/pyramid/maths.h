/* One pixel of a pyramid level and of its gradients. */
#pragma once

#include "device/exact.h"

enum { TRACK_MAX_LEVELS = 8 };

/* A gradient is a central difference, smoothed across its direction by (side, middle, side). */
typedef struct gradient_weights {
    float side, middle;
} gradient_weights;

/* grey / 255, correctly rounded, without a division. The first product is exact. */
MATHS_FUNCTION float pyramid_intensity(uint8_t grey) {
    return (float)grey * 0x1.01p-8F + (float)grey * 0x1.010102p-24F;
}

/* Mirrors an index that is outside 0..count-1 about the edge pixel. What would then be negative is 0. */
MATHS_FUNCTION int pyramid_mirror(int index, int count) {
    index = int_abs(index);
    index = index < count ? index : 2 * (count - 1) - index;
    return int_max(index, 0);
}

/* For scalars and vectors. */
#define PYRAMID_BINOMIAL(a, b, c, d, e) ((((a) + (e)) + 4.0F * ((b) + (d)) + 6.0F * (c)) * 0.0625F)

MATHS_FUNCTION float pyramid_binomial(float a, float b, float c, float d, float e) {
    return PYRAMID_BINOMIAL(a, b, c, d, e);
}

/* Pixel (x, y) of the level after `finer`: the binomial down the columns, then along the row. */
MATHS_FUNCTION float pyramid_reduce_at(GLOBAL const float *finer, int width, int height, int x, int y) {
    int rows[5];
    float columns[5];
    for (int i = 0; i < 5; i++)
        rows[i] = pyramid_mirror(2 * y + i - 2, height) * width;
    for (int i = 0; i < 5; i++) {
        GLOBAL const float *top = finer + pyramid_mirror(2 * x + i - 2, width);
        columns[i] = pyramid_binomial(top[rows[0]], top[rows[1]], top[rows[2]], top[rows[3]], top[rows[4]]);
    }
    return pyramid_binomial(columns[0], columns[1], columns[2], columns[3], columns[4]);
}

/* The gradients at column x of `row`, given the rows and columns beside it. */
MATHS_FUNCTION void pyramid_gradients(GLOBAL const float *above, GLOBAL const float *row,
                                      GLOBAL const float *below, int left, int x, int right,
                                      gradient_weights weights, GLOBAL float *dx, GLOBAL float *dy) {
    float beside_x = (above[right] - above[left]) + (below[right] - below[left]);
    float beside_y = (below[left] - above[left]) + (below[right] - above[right]);
    *dx = weights.side * beside_x + weights.middle * (row[right] - row[left]);
    *dy = weights.side * beside_y + weights.middle * (below[x] - above[x]);
}

/* The same at any pixel of a level, repeating the edge. */
MATHS_FUNCTION void pyramid_gradients_at(GLOBAL const float *level, int width, int height, int x, int y,
                                         gradient_weights weights, GLOBAL float *dx, GLOBAL float *dy) {
    int above = int_max(y - 1, 0) * width, row = y * width, below = int_min(y + 1, height - 1) * width;
    pyramid_gradients(level + above, level + row, level + below, int_max(x - 1, 0), x,
                      int_min(x + 1, width - 1), weights, dx + row + x, dy + row + x);
}

typedef struct level_argument {
    int width, height;
    ADDRESS(float) intensity;
    ADDRESS(float) dx;
    ADDRESS(float) dy;
} level_argument;

/* The part of the finer level from which a block makes the next two. */
enum { REDUCED_COLUMNS = 64, REDUCED_ROWS = 16 };

typedef struct pyramid_arguments {
    ADDRESS(const uint8_t) pair;
    uint64_t image_pitch;
    level_argument finer, level, coarser; /* the left image's; those that are not made are zeros */
    uint64_t side_pitch;                  /* floats from the left image's planes to the right one's */
    gradient_weights weights;
} pyramid_arguments;
