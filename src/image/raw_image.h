/* What a source image holds beyond its 8-bit grey: samples of more than 8 bits, and a Bayer pattern. It
 * starts zeroed, and keeps its buffer from one image to the next. One thread at a time. */
#pragma once

#include <stdbool.h>
#include <stdlib.h>

#include "image/image.h"

/* The colours of the top left 2x2 pixels, row by row. BAYER_UNKNOWN is a mosaic of any of the four. */
typedef enum bayer_pattern {
    BAYER_NONE,
    BAYER_RGGB,
    BAYER_GRBG,
    BAYER_GBRG,
    BAYER_BGGR,
    BAYER_UNKNOWN,
} bayer_pattern;

/* What a sample of a depth image's known pixels shows. All 0 if too few are known. */
typedef struct depth_summary {
    float near_m, median_m, far_m; /* a tenth lie beyond each end */
    float units_per_m;             /* that they were read with */
} depth_summary;

typedef struct raw_image {
    int channels;
    bayer_pattern pattern; /* as the input labels it */
    bool is_16_bit;        /* the rest is valid only if this is true */
    int black, white;      /* the samples that became 0 and 255 in the 8-bit image */
    uint16_t *samples;     /* one for each pixel, in the 8-bit image's order */
    size_t capacity;
    depth_summary depth; /* a depth image fills this alone */
} raw_image;

/* Prepares it for `count` samples. False if there is no memory. */
static inline bool raw_image_reserve(raw_image *raw, size_t count) {
    if (count > raw->capacity) {
        free(raw->samples);
        raw->samples = malloc(count * sizeof *raw->samples);
        raw->capacity = raw->samples ? count : 0;
    }
    return count <= raw->capacity;
}

static inline void raw_pair_free(raw_image raws[SIDES]) {
    for (int side = 0; side < SIDES; side++)
        free(raws[side].samples);
}
