/* The patch of an oriented 128-element descriptor. That descriptor splits its sums by the gradients' signs,
 * which magnifies the small difference between upright boxes and turned cells past what is interchangeable
 * with OpenCV. So here the turned window is sampled, and each cell is the area mean of its samples, in whole
 * grey levels. */
#pragma once

#include "stages/surf/describe.h"

/* Samples are a pixel apart, up to this many a side; a larger window spreads them, which bounds its cost. */
enum { SURF_MAX_SAMPLES = 8 * SURF_PATCH };

typedef struct surf_window {
    GLOBAL const uint8_t *pixels;
    int width, height;
    int samples;        /* a side */
    float x, y;         /* of sample (0, 0) */
    float along, aside; /* the samples' spacing times the angle's cosine and sine */
} surf_window;

MATHS_FUNCTION surf_window surf_window_make(GLOBAL const uint8_t *pixels, int width, int height,
                                            const keypoint *point, float degrees) {
    int side = surf_patch_pixels(point);
    float sine, cosine;
    sincos_degrees(degrees, &sine, &cosine);
    surf_window window;
    window.pixels = pixels;
    window.width = width;
    window.height = height;
    window.samples = int_min(side, SURF_MAX_SAMPLES);
    float spacing = float_divide((float)side, (float)window.samples),
          reach = (float)(window.samples - 1) * 0.5F;
    window.along = spacing * cosine;
    window.aside = spacing * sine;
    window.x = point->x - reach * (window.along - window.aside);
    window.y = point->y - reach * (window.aside + window.along);
    return window;
}

/* The pixel at the top left of the four around a sample, and how far right and down of it the sample lies. */
MATHS_FUNCTION int surf_sample_place(const surf_window *window, int row, int column, float *right,
                                     float *down) {
    float x = (window->x - (float)row * window->aside) + (float)column * window->along;
    float y = (window->y + (float)row * window->along) + (float)column * window->aside;
    int left = int_clamp((int)x, 0, window->width - 2), top = int_clamp((int)y, 0, window->height - 2);
    *right = float_clamp(x - (float)left, 0.0F, 1.0F);
    *down = float_clamp(y - (float)top, 0.0F, 1.0F);
    return top * window->width + left;
}

MATHS_FUNCTION int surf_sample_blend(int a, int b, int c, int d, float right, float down) {
    float upper = (float)a + (float)(b - a) * right, lower = (float)c + (float)(d - c) * right;
    return round_to_int(upper + (lower - upper) * down);
}

/* Along a side of the window, a sample is 21 units long and a cell is `samples` units. */
MATHS_FUNCTION int surf_first_sample(int cell, int samples) {
    return cell * samples / SURF_PATCH;
}

MATHS_FUNCTION int surf_end_sample(int cell, int samples) {
    return divide_up((cell + 1) * samples, SURF_PATCH);
}

MATHS_FUNCTION int surf_sample_share(int sample, int cell, int samples) {
    return int_min((sample + 1) * SURF_PATCH, (cell + 1) * samples) -
           int_max(sample * SURF_PATCH, cell * samples);
}

/* From the sum of the samples times their shares, to the scale of SURF_CELL_VALUE. */
MATHS_FUNCTION int32_t surf_window_mean(int32_t sum, int samples) {
    return round_to_int(float_divide((float)sum, (float)(samples * samples))) * 64;
}

MATHS_FUNCTION int32_t surf_window_cell(const surf_window *window, int row, int column) {
    int samples = window->samples, sum = 0;
    for (int i = surf_first_sample(row, samples); i < surf_end_sample(row, samples); i++) {
        for (int j = surf_first_sample(column, samples); j < surf_end_sample(column, samples); j++) {
            float right, down;
            GLOBAL const uint8_t *top = window->pixels + surf_sample_place(window, i, j, &right, &down);
            GLOBAL const uint8_t *bottom = top + window->width;
            sum += surf_sample_blend(top[0], top[1], bottom[0], bottom[1], right, down) *
                   surf_sample_share(i, row, samples) * surf_sample_share(j, column, samples);
        }
    }
    return surf_window_mean(sum, samples);
}
