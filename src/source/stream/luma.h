/* Turns the luma of a video's or a camera's frame into grey images. Any thread may call these. */
#pragma once

#include <stdbool.h>

#include "source/split.h"

/* The grey of every sample value: round(255 (v - black) / (white - black)), within 0 to 255. */
typedef struct luma_levels {
    int black, white;
    uint8_t greys[1 << 16];
} luma_levels;

/* Limited range is 16 to 235, shifted up to `bit_depth`. For samples of over 8 bits, a `used_bits` other than
 * 0 says how many of them are in use. */
void luma_levels_set(luma_levels *levels, int bit_depth, int used_bits, bool is_limited);

typedef enum luma_packing {
    LUMA_BYTES,
    LUMA_EVEN_BYTES, /* chroma lies between them */
    LUMA_ODD_BYTES,
    LUMA_WORDS, /* low byte first */
} luma_packing;

static inline size_t luma_row_bytes(luma_packing packing, int width) {
    return (size_t)width * (packing == LUMA_BYTES ? 1 : 2);
}

typedef struct luma_plane {
    const uint8_t *bytes;
    size_t stride;
    luma_packing packing;
    const luma_levels *levels;
    bayer_pattern pattern;
    image_split split;
} luma_plane;

/* Fills one image or, if the plane is split, two of one size, and their raw images. False if there is no
 * memory for those. */
bool luma_split(const luma_plane *plane, const image *images, raw_image *raws);
