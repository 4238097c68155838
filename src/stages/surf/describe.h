/* SURF's orientation and descriptor. Every sum is in integers, so the order of its terms does not matter. */
#pragma once

#include "stages/angles.h"
#include "stages/surf/detect.h"

#define SURF_UPRIGHT_DEGREES 270.0F

enum {
    SURF_WAVELETS = 113,      /* the points (i, j) with i^2 + j^2 <= 36 */
    SURF_WAVELET_SLOTS = 128, /* padded for vectors, with weight 0 */
    SURF_WINDOWS = 72,        /* one every 5 degrees */
    SURF_WINDOW_REACH = 29,   /* degrees to each side */
    SURF_PATCH = 21,          /* cells a side */
    SURF_CELLS = 441,
    SURF_GRADIENTS = 20,      /* a side */
    SURF_GRADIENT_SLOTS = 32, /* padded for vectors, with weight 0 */
    SURF_BLOCK = 5,           /* gradients a side */
    SURF_MAX_LENGTH = 128,
};

typedef struct surf_tables {
    float wavelet_i[SURF_WAVELET_SLOTS], wavelet_j[SURF_WAVELET_SLOTS];
    float wavelet_weight[SURF_WAVELET_SLOTS];                     /* a Gaussian that peaks at 1 */
    int32_t gradient_weight[SURF_GRADIENTS][SURF_GRADIENT_SLOTS]; /* a Gaussian that peaks at 2^12 */
} surf_tables;

MATHS_FUNCTION float surf_scale(const keypoint *point) {
    return float_divide((float)point->size * 1.2F, 9.0F);
}

/* Orientation */

/* What the wavelets of one keypoint share. */
typedef struct surf_wavelets {
    float x, y, scale, reach;
    float gain; /* to a fixed point in which the sum of all weighted responses fits 31 bits */
    int half;
} surf_wavelets;

typedef struct surf_vector {
    int32_t x, y;
} surf_vector;

MATHS_FUNCTION surf_wavelets surf_wavelets_make(const keypoint *point) {
    surf_wavelets wavelets;
    wavelets.x = point->x;
    wavelets.y = point->y;
    wavelets.scale = surf_scale(point);
    wavelets.half = round_to_int(2.0F * wavelets.scale);
    wavelets.reach = (float)(2 * wavelets.half - 1) * 0.5F;
    wavelets.gain = float_divide(65536.0F, (float)(wavelets.half * wavelets.half));
    return wavelets;
}

/* The integral's entry at the top left of the wavelet at (i, j), or -1 if the wavelet is not inside the
 * image. */
MATHS_FUNCTION int surf_wavelet_start(const surf_wavelets *wavelets, const integral_image *integral, float i,
                                      float j) {
    int x = round_to_int(wavelets->x + i * wavelets->scale - wavelets->reach);
    int y = round_to_int(wavelets->y + j * wavelets->scale - wavelets->reach);
    int room = int_min(integral->width - x, integral->height - y) - 2 * wavelets->half;
    int start = y * integral->stride + x;
    return int_min(int_min(x, y), room) >= 0 ? start : -1;
}

/* Right minus left, and top minus bottom. */
MATHS_FUNCTION surf_vector surf_haar(GLOBAL const uint32_t *top, int stride, int half) {
    int down = half * stride, side = 2 * half;
    GLOBAL const uint32_t *middle = top + down, *bottom = middle + down;
    surf_vector haar;
    haar.x = (int32_t)((bottom[side] - top[side]) - 2 * (bottom[half] - top[half]) + (bottom[0] - top[0]));
    haar.y = (int32_t)(2 * (middle[side] - middle[0]) - (top[side] - top[0]) - (bottom[side] - bottom[0]));
    return haar;
}

/* Whole degrees, 0 to 360. */
MATHS_FUNCTION int surf_direction(int32_t x, int32_t y) {
    return round_to_int(atan2_degrees((float)y, (float)x));
}

MATHS_FUNCTION int32_t surf_weigh(int32_t haar, float weight, const surf_wavelets *wavelets) {
    return round_to_int((float)haar * (weight * wavelets->gain));
}

/* A direction counts in the windows from this one... */
MATHS_FUNCTION int surf_first_window(int direction) {
    return (int)((uint32_t)(direction - SURF_WINDOW_REACH + 34) / 5U);
}

/* ...to this one. Both are SURF_WINDOW_BIAS too high, which keeps them in 1 to 83; windows repeat every 72.
 */
MATHS_FUNCTION int surf_last_window(int direction) {
    return (int)((uint32_t)(direction + SURF_WINDOW_REACH + 30) / 5U);
}

enum { SURF_WINDOW_BIAS = 6, SURF_WINDOW_SLOTS = 85 };

MATHS_FUNCTION float surf_window_strength(int32_t x, int32_t y) {
    return (float)x * (float)x + (float)y * (float)y;
}

MATHS_FUNCTION float surf_window_angle(int32_t x, int32_t y) {
    return atan2_degrees((float)-y, (float)x);
}

/* The patch */

/* Where the cells lie, in pixels with `bits` binary places, chosen so that a cell's side is 1024 to 2048. A
 * cell is the sum over an upright box; all have one area, which drops out when the descriptor is normalised.
 */
typedef struct surf_patch {
    int bits, side;
    int x, y;         /* the top left corner of cell (0, 0) */
    int along, aside; /* the side times the angle's cosine and sine */
} surf_patch;

MATHS_FUNCTION int surf_patch_pixels(const keypoint *point) {
    return (int)((float)SURF_PATCH * surf_scale(point));
}

MATHS_FUNCTION surf_patch surf_patch_make(const keypoint *point, float degrees, bool upright) {
    int window = surf_patch_pixels(point);
    float x = point->x, y = point->y, sine, cosine;
    if (upright) {
        /* OpenCV cuts an upright window on whole pixels. */
        float reach = (float)(window - 1) * 0.5F;
        x = rintf(x - reach) + reach;
        y = rintf(y + reach) - reach;
    }
    surf_patch patch;
    patch.bits = 10;
    while (window << patch.bits >= 2048 * SURF_PATCH)
        patch.bits--;
    float unit = (float)(1 << patch.bits),
          side = float_divide((float)(window << patch.bits), (float)SURF_PATCH);
    sincos_degrees(degrees, &sine, &cosine);
    patch.side = round_to_int(side);
    patch.along = round_to_int(side * cosine);
    patch.aside = round_to_int(side * sine);
    patch.x = round_to_int((x + 0.5F) * unit) - patch.side / 2 - 10 * (patch.along - patch.aside);
    patch.y = round_to_int((y + 0.5F) * unit) - patch.side / 2 - 10 * (patch.aside + patch.along);
    return patch;
}

/* The macros serve scalars and vectors alike. */
#define SURF_CELL_X(patch, row, column) ((patch).x + (column) * (patch).along - (row) * (patch).aside)
#define SURF_CELL_Y(patch, row, column) ((patch).y + (column) * (patch).aside + (row) * (patch).along)
#define SURF_LERP(a, b, fraction, bits) (((a) << (bits)) + ((b) - (a)) * (fraction))
#define SURF_CELL_VALUE(sum) ((sum) >> 16) /* under 2^14 */

typedef struct integral_place {
    int whole;
    uint32_t fraction;
} integral_place;

/* Outside the image the fraction leaves 0..1, and that linear extension is exactly the integral of repeated
 * edge pixels. */
MATHS_FUNCTION integral_place integral_locate(int coordinate, int bits, int pixels) {
    integral_place place;
    place.whole = int_clamp(coordinate >> bits, 0, pixels - 1);
    place.fraction = (uint32_t)(coordinate - (place.whole << bits));
    return place;
}

/* The integral between its entries, modulo 2^32. */
MATHS_FUNCTION uint32_t integral_between(const integral_image *integral, int x, int y, int bits) {
    integral_place across = integral_locate(x, bits, integral->width),
                   down = integral_locate(y, bits, integral->height);
    int offset = down.whole * integral->stride + across.whole;
    GLOBAL const uint32_t *top = integral->sums + offset, *bottom = top + integral->stride;
    uint32_t upper = SURF_LERP(top[0], top[1], across.fraction, bits),
             lower = SURF_LERP(bottom[0], bottom[1], across.fraction, bits);
    return SURF_LERP(upper, lower, down.fraction, bits);
}

MATHS_FUNCTION int32_t surf_cell(const integral_image *integral, const surf_patch *patch, int row,
                                 int column) {
    int left = SURF_CELL_X(*patch, row, column), right = left + patch->side;
    int top = SURF_CELL_Y(*patch, row, column), bottom = top + patch->side;
    return (int32_t)SURF_CELL_VALUE(integral_between(integral, left, top, patch->bits) -
                                    integral_between(integral, right, top, patch->bits) -
                                    integral_between(integral, left, bottom, patch->bits) +
                                    integral_between(integral, right, bottom, patch->bits));
}

/* The descriptor */

/* Adds the weighted gradient of the 2x2 cells from `cell` on to a block's 4 or 8 sums. */
MATHS_FUNCTION void surf_add_gradient(SHARED const int32_t *cell, int32_t weight, bool extended,
                                      int32_t *sums) {
    int32_t falling = cell[SURF_PATCH + 1] - cell[0], rising = cell[1] - cell[SURF_PATCH];
    int32_t dx = (falling + rising) * weight, dy = (falling - rising) * weight;
    if (!extended) {
        sums[0] += dx;
        sums[1] += dy;
        sums[2] += int_abs(dx);
        sums[3] += int_abs(dy);
        return;
    }
    int32_t dx_down = dy >= 0 ? dx : 0, dx_up = dx - dx_down;
    int32_t dy_right = dx >= 0 ? dy : 0, dy_left = dy - dy_right;
    sums[0] += dx_down;
    sums[1] += int_abs(dx_down);
    sums[2] += dx_up;
    sums[3] += int_abs(dx_up);
    sums[4] += dy_right;
    sums[5] += int_abs(dy_right);
    sums[6] += dy_left;
    sums[7] += int_abs(dy_left);
}

/* A sum without its last 3 bits, so that the squares of a whole descriptor add up within 63. */
MATHS_FUNCTION int32_t surf_element(int32_t sum) {
    return sum / 8;
}

MATHS_FUNCTION int64_t surf_element_square(int32_t element) {
    return (int64_t)element * element;
}

MATHS_FUNCTION float surf_normaliser(int64_t sum_of_squares) {
    return sum_of_squares ? float_divide(1.0F, float_root((float)sum_of_squares)) : 0.0F;
}

MATHS_FUNCTION void surf_normalise(const int32_t *sums, int length, float *descriptor) {
    int64_t squares = 0;
    for (int i = 0; i < length; i++)
        squares += surf_element_square(surf_element(sums[i]));
    float normaliser = surf_normaliser(squares);
    for (int i = 0; i < length; i++)
        descriptor[i] = (float)surf_element(sums[i]) * normaliser;
}

MATHS_FUNCTION int8_t surf_quantise(float value) {
    return (int8_t)round_to_int(127.0F * value);
}
