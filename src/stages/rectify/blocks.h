/* A map in the form that a CPU's vectors read. Eight neighbours, a run, mostly come from 16 raw pixels of
 * three rows, so those are loaded whole, and each pixel looks its own up. */
#pragma once

#include "image/image.h"
#include "stages/rectify/maths.h"

enum {
    RUN_PIXELS = 8,
    BLOCK_RUNS = 4,
    BLOCK_PIXELS = BLOCK_RUNS * RUN_PIXELS,
    RUN_WINDOW = 16,
    PLACE_BELOW = 0x80
};

typedef struct rectify_block {
    uint16_t fractions[BLOCK_PIXELS]; /* right, and down in the high byte */
    uint8_t places[BLOCK_PIXELS];     /* the column in the run's window, and PLACE_BELOW for its second row */
    uint32_t starts[BLOCK_RUNS];      /* of the windows in the raw image */
    uint32_t scattered;               /* a bit for each run that has no window, and zeros above */
} rectify_block;

/* For BLOCK_PIXELS entries of the map of an image of this size. */
rectify_block rectify_block_make(const rectify_entry *map, image size);
