/* Whether an RGB-D camera's depth is registered to its image. The edges of the depth then lie on edges of the
 * image, and otherwise do so only once they are shifted or scaled. It looks at some of a run's first frames
 * that have such edges, and fails only if one other place fits them far better. After a failure it goes on
 * looking. It starts zeroed. */
#pragma once

#include <stdbool.h>

#include "image/image.h"

/* It works on a grid of at most this many cells a side, and tries shifts of whole cells. */
enum { REGISTRATION_CELLS = 160, REGISTRATION_REACH = 12, REGISTRATION_SHIFTS = 2 * REGISTRATION_REACH + 1 };
enum { REGISTRATION_SCALES = 29, REGISTRATION_SIDE = REGISTRATION_CELLS + 4 * REGISTRATION_REACH };

typedef struct registration_verdict {
    bool fails;
    int shift_px[2], scale_percent; /* of the best fit */
    int tolerance;                  /* cells of shift that count as none */
} registration_verdict;

typedef struct registration_check {
    int frames_to_wait, look_count, edge_count;
    double flow_sum_px; /* over the edges */
    int32_t scores[REGISTRATION_SCALES][REGISTRATION_SHIFTS][REGISTRATION_SHIFTS];
    registration_verdict verdict;

    /* Of the current frame: the cells' greys, and their steps across and down less the mean, with a margin.
     */
    uint8_t greys[REGISTRATION_CELLS][REGISTRATION_CELLS];
    int8_t steps[2][REGISTRATION_SIDE][REGISTRATION_SIDE];
} registration_check;

/* `flow_px` is how far the points have lately moved in a frame. */
void registration_check_add(registration_check *check, const image pair[SIDES], double flow_px);
