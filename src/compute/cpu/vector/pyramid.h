/* The pyramid kernels with the edges taken out of their loops, which the compiler then vectorises. */
#pragma once

#include "compute/cpu/vector/vector.h"

static void vector_convert(const uint8_t *restrict pixels, float *restrict intensity, size_t count) {
    for (size_t i = 0; i < count; i++)
        intensity[i] = pyramid_intensity(pixels[i]);
}

static void vector_reduce(const pyramid_level *finer, const pyramid_level *level, int y,
                          float *restrict scratch) {
    int width = finer->width, half = level->width;
    const float *rows[5];
    for (int i = 0; i < 5; i++)
        rows[i] = finer->intensity + (ptrdiff_t)pyramid_mirror(2 * y + i - 2, finer->height) * width;
    float *columns = scratch + LANES;
    for (int x = 0; x < width; x++)
        columns[x] = pyramid_binomial(rows[0][x], rows[1][x], rows[2][x], rows[3][x], rows[4][x]);
    for (int beyond = 1; beyond <= 2; beyond++) {
        columns[-beyond] = columns[pyramid_mirror(-beyond, width)];
        columns[width - 1 + beyond] = columns[pyramid_mirror(width - 1 + beyond, width)];
    }
    float *out = level->intensity + (ptrdiff_t)y * half;
    for (ptrdiff_t x = 0; x < half; x++) {
        const float *centre = columns + 2 * x;
        out[x] = pyramid_binomial(centre[-2], centre[-1], centre[0], centre[1], centre[2]);
    }
}

static void gradients_inside(const float *above, const float *row, const float *below, int width,
                             gradient_weights weights, float *restrict dx, float *restrict dy) {
    for (int x = 1; x < width - 1; x++)
        pyramid_gradients(above, row, below, x - 1, x, x + 1, weights, &dx[x], &dy[x]);
}

static void vector_gradients(const pyramid_level *level, int y, gradient_weights weights) {
    int width = level->width, height = level->height;
    ptrdiff_t start = (ptrdiff_t)y * width;
    const float *row = level->intensity + start;
    gradients_inside(y > 0 ? row - width : row, row, y < height - 1 ? row + width : row, width, weights,
                     level->dx + start, level->dy + start);
    pyramid_gradients_at(level->intensity, width, height, 0, y, weights, level->dx, level->dy);
    pyramid_gradients_at(level->intensity, width, height, width - 1, y, weights, level->dx, level->dy);
}
