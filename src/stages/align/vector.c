#include "device/cpu/vector.h"

#ifndef VECTOR_NEON
#define ALIGN_OWN_SUMS "stages/align/sums_avx2.h"
#endif

#include "stages/align/batch.h"
#include "stages/align/stage.h"

enum { RUN = 8, BAND = 8 };

/* Of the gradients, for a run of pixels in a row, and for the runs a pixel to each side. */
typedef struct row_products {
    float xx[3][RUN], xy[3][RUN], yy[3][RUN];
} row_products;

VECTOR_FUNCTION void row_multiply(const float *first, ptrdiff_t width, row_products *restrict row) {
    for (int k = 0; k < 3; k++) {
        const float *at = first + k - 1;
        KEEP_LOOP
        for (int i = 0; i < RUN; i++) {
            float dx = at[i + 1] - at[i - 1], dy = at[i + width] - at[i - width];
            row->xx[k][i] = dx * dx;
            row->xy[k][i] = dx * dy;
            row->yy[k][i] = dy * dy;
        }
    }
}

/* corner_strength for `count` rows of a run, with each product made once for the three rows that need it.
 * Pixels from `columns` on get 0. Returns the highest. */
VECTOR_FUNCTION float band_strengths(const float *first, ptrdiff_t width, int count, int columns,
                                     float strengths[BAND][RUN]) {
    row_products rows[BAND + 2];
    float highs[RUN] = {0}, highest = 0;
    for (ptrdiff_t y = 0; y < count + 2; y++)
        row_multiply(first + (y - 1) * width, width, &rows[y]);
    for (int y = 0; y < count; y++) {
        KEEP_LOOP
        for (int i = 0; i < RUN; i++) {
            float xx = 0, xy = 0, yy = 0;
            UNROLL
            for (int k = 0; k < 9; k++) {
                xx += rows[y + k / 3].xx[k % 3][i];
                xy += rows[y + k / 3].xy[k % 3][i];
                yy += rows[y + k / 3].yy[k % 3][i];
            }
            float strength = corner_strength_of(xx, xy, yy);
            strengths[y][i] = strength = i < columns ? strength : 0;
            highs[i] = strength > highs[i] ? strength : highs[i];
        }
    }
    for (int i = 0; i < RUN; i++)
        highest = highs[i] > highest ? highs[i] : highest;
    return highest;
}

/* Considers the pixels of a band whose strength is at least `least`. */
VECTOR_FUNCTION corner band_consider(const track_images *images, corner best, float strengths[BAND][RUN],
                                     int count, float least, int left, int top) {
    uint64_t found = 0;
    for (int i = 0; i < BAND * RUN; i += LANES)
        found |= (uint64_t)floats_above((floats){0} + least, floats_load((const float *)strengths + i)) << i;
    for (found = ~found << RUN * (BAND - count) >> RUN * (BAND - count); found; found &= found - 1) {
        int i = __builtin_ctzll(found);
        best = corner_consider(images, best, strengths[i / RUN][i % RUN], left + i % RUN, top + i / RUN);
    }
    return best;
}

static corner vector_corner(const track_images *images, corner_cell cell) {
    plane level = images->left[1];
    corner best = corner_none();
    float strengths[BAND][RUN] = {0};
    for (int y = cell.top; y < cell.bottom; y += BAND) {
        /* A run may pass the cell's end and wrap into the next row, which the margin keeps inside the level.
         */
        for (int x = cell.left, count = int_min(cell.bottom - y, BAND); x < cell.right; x += RUN) {
            float highest = band_strengths(&level.pixels[y * level.width + x], level.width, count,
                                           cell.right - x, strengths);
            if (highest < best.strength)
                continue;
            best = band_consider(images, best, strengths, count, highest, x, y);
            if (best.strength < highest) /* that one is masked */
                best = band_consider(images, best, strengths, count, best.strength, x, y);
        }
    }
    return best;
}

const align_loops CPU_VARIANT(align_loops) = {batch_follow, vector_corner, start_loop};
