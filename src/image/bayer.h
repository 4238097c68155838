/* Detects Bayer mosaics, and demosaics them to grey. Each function works on the raw image's samples if it has
 * 16 bits, and otherwise on the 8-bit image. Any thread may call these. */
#pragma once

#include "image/raw_image.h"

typedef struct bayer_scratch {
    uint32_t weighted[IMAGE_MAX_SIDE + 2], rows[3][IMAGE_MAX_SIDE];
} bayer_scratch;

/* The pattern in a ROS encoding such as "bayer_rggb8", anywhere in the text; else BAYER_NONE. */
bayer_pattern bayer_pattern_parse(const char *text);

/* The pattern of the part of an image that starts at this pixel. */
bayer_pattern bayer_pattern_at(bayer_pattern pattern, size_t x, size_t y);

/* Whether an image that is labelled as grey is clearly a mosaic. */
bool bayer_detect(const raw_image *raw, const image *grey);

/* In place. Colours are mixed by BT.601 or, for BAYER_UNKNOWN, as (R + 2 G + B) / 4. */
void bayer_demosaic(bayer_pattern pattern, const raw_image *raw, const image *grey, bayer_scratch *scratch);
