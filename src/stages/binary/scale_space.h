/* The Gaussian scale space of binary features. Each octave has a base, which halves the image or the base
 * before it, and four layers, each a blur of the one before. docs/features.md gives the definition. */
#pragma once

#include "device/portable.h"

/* Samples are greys with GREY_BITS bits after the point, so two of them add up within 16 bits. */
enum { SPACE_OCTAVES = 4, SPACE_LAYERS = 4, GREY_BITS = 7 };

/* A plane holds one layer of every octave, one under the other; the bases are the last plane. */
enum { BASE_PLANE = SPACE_LAYERS, SPACE_PLANES };

/* The last layer depends on the base this far away. Around each octave is room for that many samples. */
enum { BLUR_REACH = 10, SPACE_MARGIN_COLUMNS = 16 };

typedef struct scale_space {
    int width, height; /* of the image */
    int pitch, plane;  /* samples from row to row, and from plane to plane; both are even */
} scale_space;

/* Its sample (x, y) lies at the image's pixel (x, y) times this. */
MATHS_FUNCTION int octave_step(int octave) {
    return 2 << octave;
}

MATHS_FUNCTION int octave_width(const scale_space *space, int octave) {
    return (space->width + octave_step(octave) - 1) >> (octave + 1);
}

MATHS_FUNCTION int octave_height(const scale_space *space, int octave) {
    return (space->height + octave_step(octave) - 1) >> (octave + 1);
}

/* An octave has at most one row more than the first two terms leave it. */
MATHS_FUNCTION int octave_rows_above(const scale_space *space, int octave) {
    return space->height - (space->height >> octave) + octave * (2 * BLUR_REACH + 1);
}

/* Of sample (0, 0), among all planes. */
MATHS_FUNCTION int layer_origin(const scale_space *space, int octave, int layer) {
    return layer * space->plane + (octave_rows_above(space, octave) + BLUR_REACH) * space->pitch +
           SPACE_MARGIN_COLUMNS;
}

/* A base's sample is 1 4 6 4 1 down and across, rounded once. The edge repeats. */
MATHS_FUNCTION uint32_t binomial_sum(uint32_t a, uint32_t b, uint32_t c, uint32_t d, uint32_t e) {
    return a + e + 4 * (b + d) + 6 * c;
}

MATHS_FUNCTION uint16_t base_from_pixels(uint32_t sum) {
    return (uint16_t)(sum >> (8 - GREY_BITS));
}

MATHS_FUNCTION uint16_t base_from_samples(uint32_t sum) {
    return (uint16_t)((sum + 128) >> 8);
}

/* A layer's blur takes five samples, this far apart, first down and then across. The base's edge repeats. */
MATHS_FUNCTION int blur_spacing(int layer) {
    return layer == 3 ? 2 : 1;
}

/* The weights are 1 0 2 0 1 for layer 2, and otherwise 1 4 6 4 1, so the layers' variances double. They are
 * made of means that round up, for which vector units have one instruction. */
#define BLUR(mean, layer, a, b, c, d, e)                                                                     \
    ((layer) == 2 ? mean(mean(a, e), c) : mean(mean(mean(mean(a, e), c), c), mean(b, d)))

MATHS_FUNCTION uint16_t sample_mean(uint16_t a, uint16_t b) {
    return (uint16_t)((a + b + 1) >> 1);
}

/* The same for two samples in each word. */
MATHS_FUNCTION uint32_t sample_pair_mean(uint32_t a, uint32_t b) {
    return (a + b + 0x10001U) >> 1 & 0x7FFF7FFFU;
}
