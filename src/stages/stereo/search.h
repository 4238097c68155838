/* The search along a row, which the stereo stage and the corner call share. */
#pragma once

#include "stages/stage.h"
#include "stages/stereo/maths.h"

/* The pair that the placement holds now. */
stereo_images stereo_images_of(const placement *placement);

typedef struct stereo_loops {
    void (*patches)(const uint8_t *centre, int width, stereo_patch patches[STEREO_PATCHES]);
    /* With `needs_second`, the peaks are only as exact as stereo_is_distinct needs. Without, only the best
     * is. */
    stereo_peaks (*search)(const stereo_patch *patches, const uint8_t *row, int width, stereo_range range,
                           bool needs_second, float *scratch);
} stereo_loops;

/* Beside a peak this high, no lower score than the result changes what stereo_is_distinct says. */
static inline float stereo_least_rival(float best) {
    return 1 -
           (1 - (best > STEREO_LEAST_SCORE ? best : STEREO_LEAST_SCORE) + STEREO_MARGIN) / STEREO_MOST_RATIO;
}

extern const stereo_loops CPU_VARIANTS(stereo_loops);

enum { STEREO_SCRATCH_ROWS = 9 };

/* On a CPU: the column of the right image that matches pixel (x, y) of the left, or -1. Also gives the left
 * patches. */
int stereo_column(const stereo_loops *loops, const stereo_images *images, int x, int y, stereo_shift shift,
                  stereo_patch *patches, float *scratch);
