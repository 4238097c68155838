/* The argument of every kernel of binary features. A launch covers both images. */
#pragma once

#include "stages/binary/describe.h"
#include "stages/keypoints/select.h"

typedef struct binary_side {
    ADDRESS(const uint8_t) pixels;
    ADDRESS(uint16_t) planes;
    integral_argument mask;
    keypoint_lists lists;
    published_keypoints published;
} binary_side;

typedef struct binary_arguments {
    scale_space space;
    binary_side sides[2];
    item_range range; /* this launch's keypoints */
} binary_arguments;

/* What one block makes: samples of the second of two bases, of the layers, and that may be maxima. */
enum { BASES_COLUMNS = 14, BASES_ROWS = 6 };
enum { LAYERS_COLUMNS = 64 - 2 * BLUR_REACH, LAYERS_ROWS = 28 };
enum { PEAKS_COLUMNS = 30, PEAKS_ROWS = 30 };

MATHS_FUNCTION int octave_tiles_count(const scale_space *space, int octave, int columns, int rows) {
    return divide_up(octave_width(space, octave), columns) * divide_up(octave_height(space, octave), rows);
}
