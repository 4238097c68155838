/* One rectified pixel: a bilinear sample of the raw image, at a place that was worked out once. */
#pragma once

#include "device/portable.h"

enum { RECTIFY_BITS = 8, RECTIFY_UNIT = 1 << RECTIFY_BITS };

typedef struct __attribute__((aligned(8))) rectify_entry {
    uint32_t offset;      /* of the top left of four raw pixels */
    uint16_t right, down; /* 0 to RECTIFY_UNIT */
} rectify_entry;

/* For scalars and vectors. */
#define RECTIFY_BLEND_ROWS(upper, lower, down)                                                               \
    (((upper)*RECTIFY_UNIT + ((lower) - (upper)) * (down) + RECTIFY_UNIT * RECTIFY_UNIT / 2) >>              \
     2 * RECTIFY_BITS)

MATHS_FUNCTION uint8_t rectify_blend(int a, int b, int c, int d, int right, int down) {
    int upper = a * RECTIFY_UNIT + (b - a) * right, lower = c * RECTIFY_UNIT + (d - c) * right;
    return (uint8_t)RECTIFY_BLEND_ROWS(upper, lower, down);
}

MATHS_FUNCTION uint8_t rectify_pixel(GLOBAL const uint8_t *raw, int width, rectify_entry entry) {
    GLOBAL const uint8_t *top = raw + entry.offset, *bottom = top + width;
    return rectify_blend(top[0], top[1], bottom[0], bottom[1], entry.right, entry.down);
}

typedef struct upload_arguments {
    ADDRESS(const uint8_t) source; /* in the host's memory */
    ADDRESS(uint8_t) pair;
    uint64_t image_pitch;
} upload_arguments;

/* An item is four pixels. */
typedef struct rectify_arguments {
    ADDRESS(const uint8_t) raw;
    ADDRESS(uint8_t) pair;
    ADDRESS(const rectify_entry) maps; /* image_pitch entries a side */
    uint64_t image_pitch;
    int width;
} rectify_arguments;
