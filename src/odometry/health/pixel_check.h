/* What a small sample of the input's own pixels shows: an image that is blank, repeated, torn or rolled. */
#pragma once

#include <stdbool.h>

#include "image/image.h"

/* Short runs of pixels, from the top of the image to the bottom. */
enum { PIXEL_RUNS = 64, RUN_PIXELS = 16 };

typedef struct pixel_history {
    uint8_t runs[PIXEL_RUNS][RUN_PIXELS];
    uint16_t changes[PIXEL_RUNS]; /* from the frame before, summed over the run */
    int brightness, brightening;  /* the sum of the runs, and its change */
    int border_px;                /* the usual sum of the bands at the four edges that are mere fill */
    int rolled_count, filled_count;
    int first_seams[2]; /* between columns and between rows, there since the first frame; else -1 */
} pixel_history;

typedef struct pixel_check {
    pixel_history sides[SIDES];
} pixel_check;

typedef struct pixel_report {
    bool is_blank[SIDES];
    bool repeats[SIDES]; /* true for one side only if the other has clearly changed */
    bool is_unchanged;   /* both sides */
    bool is_torn[SIDES], is_rolled[SIDES];
    bool was_rolled; /* all frames before this one, which only its lack of their seam shows */
    int fill_px;     /* of the left image: new bands of fill at its edges, as a shift leaves */
} pixel_report;

/* For each frame in order. The first of a segment is compared with none. */
pixel_report pixel_check_examine(pixel_check *check, const image pair[SIDES], bool is_first);

/* Whether most of the last left image's fine texture is noise. */
bool pixel_check_is_grainy(const pixel_check *check);

/* Whether the last left image has changed all over, as a sensor's noise does, and by more than this shift of
 * the scene or a change of the light explains. */
bool pixel_check_shows_noise(const pixel_check *check, double shift_px);
