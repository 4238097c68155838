/* SURF's detector (Bay, Tuytelaars and Van Gool), in OpenCV's conventions: the response of one sample, and
 * the keypoint that a maximum becomes. docs/features.md gives the definition. */
#pragma once

#include "device/exact.h"
#include "stages/integral.h"
#include "stages/keypoints/keypoint.h"

/* The sums of a wider filter could pass 31 bits. */
#define SURF_MAX_FILTER 4750

/* The box filters of one layer. The corners of a 9x9 grid are scaled by size / 9 and rounded; the size is a
 * multiple of 3, so lines 0, 3, 6 and 9 are exact, the rest is symmetric, and a filter's boxes have equal
 * areas. */
typedef struct surf_filter {
    int size, margin; /* the filter of sample j starts at pixel (j - margin) << octave */
    int line[10];
    float weight_xx_yy, weight_xy;
} surf_filter;

MATHS_FUNCTION int surf_filter_size(int octave, int layer) {
    return (9 + 6 * layer) << octave;
}

MATHS_FUNCTION int surf_filter_margin(int layer) {
    return 4 + 3 * layer;
}

/* How many samples at each edge of a layer cannot be candidates. */
MATHS_FUNCTION int surf_candidate_margin(int layer) {
    return surf_filter_margin(layer + 1) + 1;
}

MATHS_FUNCTION surf_filter surf_filter_make(int octave, int layer) {
    surf_filter filter;
    filter.size = surf_filter_size(octave, layer);
    filter.margin = surf_filter_margin(layer);
    for (int i = 0; i < 10; i++)
        filter.line[i] = (int)((uint32_t)(filter.size * i + 4) / 9U);
    float lobe = (float)(filter.line[3] * (filter.line[7] - filter.line[2]));
    float square = (float)((filter.line[4] - filter.line[1]) * (filter.line[4] - filter.line[1]));
    filter.weight_xx_yy = float_divide(1.0F, lobe * lobe);
    filter.weight_xy = float_divide(0.81F, square * square);
    return filter;
}

/* The filters are separable, so each is one of these along x applied to one of them along y. They are macros
 * so that they serve scalars and vectors alike. The arguments are the integral at grid lines 0, 3, 6, 9 for
 * LOBES, and 1, 4, 5, 8 for SIGNS. */
#define SURF_LOBES(a, b, c, d) ((d) - (a) + 3 * ((b) - (c)))
#define SURF_SIGNS(a, b, c, d) ((a) - (b) - (c) + (d))
#define SURF_RESPONSE(dxx, dyy, dxy, filter)                                                                 \
    ((dxx) * (dyy) * (filter).weight_xx_yy - (dxy) * (dxy) * (filter).weight_xy)

/* Box sums, not yet divided by the boxes' area. */
typedef struct surf_hessian {
    int32_t dxx, dyy, dxy;
} surf_hessian;

/* `at(x, y)` is the integral where two of the filter's grid lines cross. */
#define SURF_ROW_LOBES(at, y) SURF_LOBES(at(0, y), at(3, y), at(6, y), at(9, y))
#define SURF_COLUMN_LOBES(at, x) SURF_LOBES(at(x, 0), at(x, 3), at(x, 6), at(x, 9))
#define SURF_ROW_SIGNS(at, y) SURF_SIGNS(at(1, y), at(4, y), at(5, y), at(8, y))
#define SURF_HESSIAN(at)                                                                                     \
    {                                                                                                        \
        (int32_t)(SURF_ROW_LOBES(at, 7) - SURF_ROW_LOBES(at, 2)),                                            \
            (int32_t)(SURF_COLUMN_LOBES(at, 7) - SURF_COLUMN_LOBES(at, 2)),                                  \
            (int32_t)SURF_SIGNS(SURF_ROW_SIGNS(at, 1), SURF_ROW_SIGNS(at, 4), SURF_ROW_SIGNS(at, 5),         \
                                SURF_ROW_SIGNS(at, 8))                                                       \
    }

/* For the filter whose top left corner is entry `start`. */
MATHS_FUNCTION surf_hessian surf_hessian_from(GLOBAL const uint32_t *start, int stride,
                                              const surf_filter *filter) {
    GLOBAL const uint32_t *rows[10];
    for (int i = 0; i < 10; i++) {
        int offset = filter->line[i] * stride;
        rows[i] = start + offset;
    }
#define AT(x, y) rows[y][filter->line[x]]
    surf_hessian hessian = SURF_HESSIAN(AT);
#undef AT
    return hessian;
}

MATHS_FUNCTION float surf_response(surf_hessian hessian, const surf_filter *filter) {
    return SURF_RESPONSE((float)hessian.dxx, (float)hessian.dyy, (float)hessian.dxy, *filter);
}

/* Where the filter of a layer's sample starts. It must be at least the filter's margin from every edge. */
MATHS_FUNCTION GLOBAL const uint32_t *surf_filter_start(const integral_image *integral, int octave,
                                                        int margin, int column, int row) {
    int offset = ((row - margin) * integral->stride + column - margin) << octave;
    return integral->sums + offset;
}

MATHS_FUNCTION surf_hessian surf_hessian_at(const integral_image *integral, int octave,
                                            const surf_filter *filter, int column, int row) {
    return surf_hessian_from(surf_filter_start(integral, octave, filter->margin, column, row),
                             integral->stride, filter);
}

/* Responses around a sample: [layer][row][column], 27 in all. */
enum { CUBE_X = 1, CUBE_Y = 3, CUBE_LAYER = 9, CUBE_CENTRE = 13, CUBE_SIZE = 27 };

/* One Newton step from the maximum at the centre of `cube`. False if it leaves the cube, or goes nowhere.
 * Fills all of `point` but its Laplacian sign. */
MATHS_FUNCTION bool surf_refine(SHARED const float *cube, int octave, int layer, int column, int row,
                                keypoint *point) {
    SHARED const float *c = cube + CUBE_CENTRE;
#define SLOPE(a) ((c[-(a)] - c[a]) * 0.5F)
#define CURVE(a) (c[-(a)] - 2.0F * c[0] + c[a])
#define TWIST(a, b) ((c[(a) + (b)] - c[(b) - (a)] - c[(a) - (b)] + c[-(a) - (b)]) * 0.25F)
    float x = SLOPE(CUBE_X), y = SLOPE(CUBE_Y), s = SLOPE(CUBE_LAYER);
    float xx = CURVE(CUBE_X), yy = CURVE(CUBE_Y), ss = CURVE(CUBE_LAYER);
    float xy = TWIST(CUBE_X, CUBE_Y), xs = TWIST(CUBE_X, CUBE_LAYER), ys = TWIST(CUBE_Y, CUBE_LAYER);
#undef TWIST
#undef CURVE
#undef SLOPE
    /* The inverse of a symmetric matrix is its cofactors over its determinant. */
    float co_xx = yy * ss - ys * ys, co_xy = xs * ys - xy * ss, co_xs = xy * ys - xs * yy;
    float co_yy = xx * ss - xs * xs, co_ys = xy * xs - xx * ys, co_ss = xx * yy - xy * xy;
    float determinant = xx * co_xx + xy * co_xy + xs * co_xs;
    if (determinant == 0.0F)
        return false;
    float inverse = float_divide(1.0F, determinant);
    float move_x = (co_xx * x + co_xy * y + co_xs * s) * inverse;
    float move_y = (co_xy * x + co_yy * y + co_ys * s) * inverse;
    float move_s = (co_xs * x + co_ys * y + co_ss * s) * inverse;
    bool near = fabsf(move_x) <= 1.0F && fabsf(move_y) <= 1.0F && fabsf(move_s) <= 1.0F;
    if (!near || (move_x == 0.0F && move_y == 0.0F && move_s == 0.0F))
        return false;

    float step = (float)(1 << octave), half = (step - 1.0F) * 0.5F;
    point->x = ((float)column * step + half) + move_x * step;
    point->y = ((float)row * step + half) + move_y * step;
    point->response = c[0];
    point->size = (uint16_t)round_to_int((float)surf_filter_size(octave, layer) + move_s * (6.0F * step));
    point->octave = (uint8_t)octave;
    return true;
}

/* A positive response means that Dxx and Dyy share their sign, which is then the trace's. */
MATHS_FUNCTION int8_t surf_laplacian(surf_hessian hessian) {
    return (int8_t)(hessian.dxx > 0 ? 1 : -1);
}

MATHS_FUNCTION bool surf_mask_allows(const integral_image *mask, int layer, int column, int row,
                                     const keypoint *point) {
    if (!mask->sums)
        return true;
    int size = surf_filter_size(point->octave, layer);
    GLOBAL const uint32_t *start =
        surf_filter_start(mask, point->octave, surf_filter_margin(layer), column, row);
    return 2 * integral_box(start, mask->stride, size) >= (uint32_t)(size * size) &&
           mask_allows_pixel(mask, round_to_int(point->x), round_to_int(point->y));
}
