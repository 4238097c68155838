/* Finds a pixel of one rectified image in the same row of the other, by the weighted, normalised correlation
 * of patches of 7x7 taps, which ignores gain and offset. A tap weighs less the more it differs from the
 * patch's centre, so that a patch on a depth edge follows the centre's surface. A match is scored by two
 * patches: a wide one, of every second pixel, that tells look-alikes apart, and a dense one that alone gives
 * the fraction of a pixel. Sums over taps are integers. */
#pragma once

#include "device/exact.h"
#include "stages/integral.h"

enum {
    STEREO_HALF = 3,
    STEREO_REACH = 6,   /* pixels, of the wide patch */
    STEREO_PATCHES = 2, /* dense, wide: the taps of patch i are i + 1 pixels apart */
    STEREO_SIDE = 7,
    STEREO_TAPS = 49,
    STEREO_BEYOND = 2, /* pixels searched past zero disparity, so that far points are peaks too */
    STEREO_GREY = 128, /* taken off the searched pixels, whose squares then fit 16 bits */
};

#define STEREO_NO_MATCH (-1.0F)

typedef struct stereo_rig {
    float fx, fy, cx, cy, baseline_m;
} stereo_rig;

/* The patch that is looked for. Its values are taken about their rounded, weighted mean. */
typedef struct __attribute__((aligned(16))) stereo_patch {
    int16_t weight[STEREO_TAPS];   /* 0 to 64 */
    int16_t weighted[STEREO_TAPS]; /* weight times value */
    float total, sum, variance;    /* of weights, of `weighted`, and the values' times total^2 */
} stereo_patch;

MATHS_FUNCTION int stereo_tap_offset(int tap, int width, int spacing) {
    return ((tap / STEREO_SIDE - STEREO_HALF) * width + tap % STEREO_SIDE - STEREO_HALF) * spacing;
}

/* The squared difference at which a tap's weight halves: the patch's variance, and room for noise. */
MATHS_FUNCTION float stereo_tolerance(int sum, int squares) {
    return (float)(STEREO_TAPS * squares - sum * sum) * (1.0F / (STEREO_TAPS * STEREO_TAPS)) + 16.0F;
}

MATHS_FUNCTION int stereo_weight(int tap, int difference, float tolerance) {
    int across = int_min(5 - int_abs(tap % STEREO_SIDE - STEREO_HALF), 4);
    int down = int_min(5 - int_abs(tap / STEREO_SIDE - STEREO_HALF), 4);
    return round_to_int(
        float_divide((float)(4 * across * down) * tolerance, tolerance + (float)(difference * difference)));
}

/* total^2 times a weighted covariance, from the weighted sums of two quantities and of their product. */
#define STEREO_MOMENT(total, a, b, product) ((total) * (product) - (a) * (b))

/* With the variance of rounding to whole greys, which keeps a flat patch from matching anything. */
MATHS_FUNCTION float stereo_variance(float total, float sum, float squares) {
    return STEREO_MOMENT(total, sum, sum, squares) + total * total * (1.0F / 12);
}

MATHS_FUNCTION void stereo_patch_finish(SHARED stereo_patch *patch, int total, int sum, int squares) {
    patch->total = (float)total;
    patch->sum = (float)sum;
    patch->variance = stereo_variance(patch->total, patch->sum, (float)squares);
}

MATHS_FUNCTION void stereo_patch_make(GLOBAL const uint8_t *centre, int width, int spacing,
                                      SHARED stereo_patch *patch) {
    int values[STEREO_TAPS], sum = 0, squares = 0, total = 0, weighted_sum = 0;
    for (int tap = 0; tap < STEREO_TAPS; tap++)
        values[tap] = centre[stereo_tap_offset(tap, width, spacing)];
    for (int tap = 0; tap < STEREO_TAPS; tap++) {
        sum += values[tap];
        squares += values[tap] * values[tap];
    }
    float tolerance = stereo_tolerance(sum, squares);
    int middle = *centre;
    for (int tap = 0; tap < STEREO_TAPS; tap++) {
        patch->weight[tap] = (int16_t)stereo_weight(tap, values[tap] - middle, tolerance);
        total += patch->weight[tap];
        weighted_sum += patch->weight[tap] * values[tap];
    }
    int mean = (weighted_sum + total / 2) / total;
    squares = 0;
    for (int tap = 0; tap < STEREO_TAPS; tap++) {
        patch->weighted[tap] = (int16_t)(patch->weight[tap] * (values[tap] - mean));
        squares += patch->weighted[tap] * (values[tap] - mean);
    }
    stereo_patch_finish(patch, total, weighted_sum - mean * total, squares);
}

MATHS_FUNCTION void stereo_patches_make(GLOBAL const uint8_t *centre, int width,
                                        SHARED stereo_patch *patches) {
    for (int i = 0; i < STEREO_PATCHES; i++)
        stereo_patch_make(centre, width, i + 1, &patches[i]);
}

/* From the weighted sums of the searched pixels, of their squares, and of their products with the patch. */
MATHS_FUNCTION float stereo_correlation(SHARED const stereo_patch *patch, int32_t sum, int32_t squares,
                                        int32_t products) {
    float variance = stereo_variance(patch->total, (float)sum, (float)squares);
    return float_divide(STEREO_MOMENT(patch->total, patch->sum, (float)sum, (float)products),
                        float_root(patch->variance * variance));
}

MATHS_FUNCTION float stereo_patch_score(SHARED const stereo_patch *patch, GLOBAL const uint8_t *centre,
                                        int width, int spacing) {
    int32_t sum = 0, squares = 0, products = 0;
    for (int y = 0; y < STEREO_SIDE; y++) {
        GLOBAL const uint8_t *row = centre + stereo_tap_offset(y * STEREO_SIDE, width, spacing);
        for (int x = 0; x < STEREO_SIDE; x++) {
            int value = row[(ptrdiff_t)x * spacing] - STEREO_GREY,
                weighted = patch->weight[y * STEREO_SIDE + x] * value;
            sum += weighted;
            squares += weighted * value;
            products += patch->weighted[y * STEREO_SIDE + x] * value;
        }
    }
    return stereo_correlation(patch, sum, squares, products);
}

MATHS_FUNCTION float stereo_score(SHARED const stereo_patch *patches, GLOBAL const uint8_t *centre,
                                  int width) {
    return 0.5F * stereo_patch_score(&patches[0], centre, width, 1) +
           0.5F * stereo_patch_score(&patches[1], centre, width, 2);
}

/* The columns to search, both included. */
typedef struct stereo_range {
    int first, last;
} stereo_range;

MATHS_FUNCTION stereo_range stereo_range_make(int x, int to_the_left, int to_the_right, int width) {
    stereo_range range = {int_max(x - to_the_left, STEREO_REACH),
                          int_min(x + to_the_right, width - 1 - STEREO_REACH)};
    return range;
}

/* Where a point at infinity lies in the right image, from its place in the left: nowhere else in a true rig.
 */
typedef struct stereo_shift {
    int16_t column, row;
} stereo_shift;

MATHS_FUNCTION stereo_shift stereo_no_shift(void) {
    stereo_shift none = {0, 0};
    return none;
}

MATHS_FUNCTION int stereo_max_disparity(int width) {
    return int_max(width / 4, 64);
}

/* Whether that leaves any pixels of the right image to search, for pixel (x, y) of the left. */
MATHS_FUNCTION bool stereo_can_search(int x, int y, stereo_shift shift, int reach, int width, int height) {
    stereo_range range = stereo_range_make(x + shift.column, reach, STEREO_BEYOND, width);
    return range.first < range.last && y + shift.row >= STEREO_REACH && y + shift.row < height - STEREO_REACH;
}

/* The two highest peaks of the scores along a row. A peak is a score that neither neighbour exceeds. */
typedef struct stereo_peaks {
    float best, second;
    int column; /* of the best; the lowest, of equal ones */
} stereo_peaks;

#define STEREO_NO_SCORE (-2.0F)

MATHS_FUNCTION stereo_peaks stereo_peak(float score, int column) {
    stereo_peaks peaks = {score, STEREO_NO_SCORE, column};
    return peaks;
}

MATHS_FUNCTION stereo_peaks stereo_peaks_merge(stereo_peaks a, stereo_peaks b) {
    bool a_wins = a.best > b.best || (a.best == b.best && a.column < b.column);
    stereo_peaks merged = a_wins ? a : b;
    float beaten = a_wins ? b.best : a.best;
    merged.second = merged.second > beaten ? merged.second : beaten;
    return merged;
}

#define STEREO_LEAST_SCORE 0.7F
#define STEREO_MOST_RATIO 0.7F /* of what the best and the second lack of a perfect score */
#define STEREO_MARGIN 0.002F

/* A good score, clearly better than the other. The margin keeps noise from deciding between the repeats of a
 * pattern. */
MATHS_FUNCTION bool stereo_stands_out(float best, float second) {
    return best > STEREO_LEAST_SCORE && 1.0F - best + STEREO_MARGIN < STEREO_MOST_RATIO * (1.0F - second);
}

/* A match that stands out, and is not merely where the search ended. */
MATHS_FUNCTION bool stereo_is_distinct(stereo_peaks peaks, stereo_range range) {
    return stereo_stands_out(peaks.best, peaks.second) && peaks.column > range.first &&
           peaks.column < range.last;
}

/* Searching back from the match must lead to where it started, or that pixel is hidden in the right image. */
MATHS_FUNCTION bool stereo_leads_back(stereo_peaks back, int x) {
    return int_abs(back.column - x) <= 1;
}

typedef struct stereo_alignment {
    float shift, score;
} stereo_alignment;

/* The dense patch is aligned between each two pixels from this far left of the match to as far right. */
enum { STEREO_PLAY = 2 };

/* Aligns the patch, with gain and offset, to the pixels u + t v between `centre` + `shift` and the one after.
 * The best t has a closed form (Psarakis and Evangelidis, 2005). */
MATHS_FUNCTION stereo_alignment stereo_align(SHARED const stereo_patch *patch, GLOBAL const uint8_t *centre,
                                             int width, int shift) {
    centre += shift;
    int32_t u = 0, v = 0, uu = 0, uv = 0, vv = 0, pu = 0, pv = 0;
    for (int y = 0; y < STEREO_SIDE; y++) {
        GLOBAL const uint8_t *row = centre + stereo_tap_offset(y * STEREO_SIDE, width, 1);
        for (int x = 0; x < STEREO_SIDE; x++) {
            int weight = patch->weight[y * STEREO_SIDE + x], weighted = patch->weighted[y * STEREO_SIDE + x];
            int here = row[x] - STEREO_GREY, change = row[x + 1] - row[x];
            u += weight * here;
            v += weight * change;
            uu += weight * here * here;
            uv += weight * change * here;
            vv += weight * change * change;
            pu += weighted * here;
            pv += weighted * change;
        }
    }
    float total = patch->total, var_u = stereo_variance(total, (float)u, (float)uu);
    float cov_uv = STEREO_MOMENT(total, (float)u, (float)v, (float)uv);
    float var_v = STEREO_MOMENT(total, (float)v, (float)v, (float)vv);
    float cov_pu = STEREO_MOMENT(total, patch->sum, (float)u, (float)pu);
    float cov_pv = STEREO_MOMENT(total, patch->sum, (float)v, (float)pv);
    float divisor = cov_pu * var_v - cov_pv * cov_uv;
    float t = divisor > 0.0F
                  ? float_clamp(float_divide(cov_pv * var_u - cov_pu * cov_uv, divisor), 0.0F, 1.0F)
                  : 0.0F;
    stereo_alignment alignment;
    alignment.shift = (float)shift + t;
    alignment.score = float_divide(cov_pu + t * cov_pv,
                                   float_root(patch->variance * (var_u + t * (2.0F * cov_uv + t * var_v))));
    return alignment;
}

MATHS_FUNCTION stereo_alignment stereo_alignment_better(stereo_alignment a, stereo_alignment b) {
    return a.score > b.score || (a.score == b.score && a.shift < b.shift) ? a : b;
}

/* Where a point at `x` is in the right image, if its pixel's match is `column`; or STEREO_NO_MATCH if the
 * dense patch does not bear that out. */
MATHS_FUNCTION float stereo_right_position(float x, int column, stereo_alignment best) {
    bool agrees = best.score > 0.6F && fabsf(best.shift) < 1.5F;
    return agrees ? x - ((float)(round_to_int(x) - column) - best.shift) : STEREO_NO_MATCH;
}

MATHS_FUNCTION void stereo_triangulate(const stereo_rig *rig, float u, float v, float u_right,
                                       GLOBAL float *uvu, GLOBAL float *xyz) {
    float disparity = u - u_right, z = float_divide(rig->fx * rig->baseline_m, disparity);
    uvu[0] = u;
    uvu[1] = v;
    uvu[2] = u_right;
    xyz[0] = disparity > 0.0F ? float_divide((u - rig->cx) * z, rig->fx) : float_nan();
    xyz[1] = disparity > 0.0F ? float_divide((v - rig->cy) * z, rig->fy) : float_nan();
    xyz[2] = disparity > 0.0F ? z : float_nan();
}

/* What the search along a row reads. */
typedef struct stereo_images {
    ADDRESS(const uint8_t) pixels[2];
    integral_argument mask; /* the right image's */
    int max_disparity;
} stereo_images;

/* The most threads that search a row in OpenCL. */
enum { SEARCH_BLOCK = 128 };
