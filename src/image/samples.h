/* How the samples of an image that is yet to be decoded are laid out, and what they mean. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "image/raw_image.h"

/* Pixels as a camera's driver delivers them: grey, or 3 or 4 channels of colour, of 8 or 16 bits each. Two
 * channels are YUV 4:2:2, whose luma is the grey. Depth is one channel of 16 bits, or of floats. */
typedef struct image_raster {
    uint32_t width, height;
    uint32_t row_bytes; /* with any padding */
    int channels, sample_bytes;
    bool is_big_endian, is_blue_first, is_chroma_first;
    int chroma_halves; /* the size of the planes that follow the rows, in halves of theirs; never read */
    bayer_pattern pattern;
    const uint8_t *bytes;
    size_t size;
} image_raster;

/* How depth images become disparities. */
typedef struct depth_units {
    double integers_per_m, floats_per_m;
    double focal_baseline; /* the virtual camera's fx times its baseline in metres */
} depth_units;

/* Samples that hold an inverse depth: metres are numerator / (sample - offset). */
typedef struct inverse_depth {
    double numerator, offset;
    int unknown; /* the sample that stands for none */
} inverse_depth;
