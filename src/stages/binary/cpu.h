/* The CPU's loops for binary features. Any worker may call them, on its own image, rows or keypoints. */
#pragma once

#include "device/cpu/variants.h"
#include "stages/binary/arguments.h"
#include "stages/keypoints/selection.h"

/* The most rows of an octave that one call searches, and the most keypoints that one describes. */
enum { BAND_ROWS = 32, DESCRIBE_BATCH = 16 };

/* Scratch is this many rows of the scale space's pitch, in words. */
enum { BINARY_SCRATCH_ROWS = 2 * (BAND_ROWS + 2) + 1 };

typedef struct binary_loops {
    void (*build)(const scale_space *space, const binary_side *side, void *scratch);
    void (*search)(const scale_space *space, const binary_side *side, int octave, item_range rows,
                   offers *offers, void *scratch);
    /* Publishes the angles and descriptors of the points with these indices. */
    void (*describe)(const scale_space *space, const binary_side *side, const uint16_t *indices, int count);
} binary_loops;

extern const binary_loops CPU_VARIANTS(binary_loops);
