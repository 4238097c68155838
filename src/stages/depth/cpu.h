/* Dense depth on a CPU. A worker takes a stripe a row at a time, so that all its costs stay in the cache. */
#pragma once

#include "stages/depth/arguments.h"
#include "stages/stage.h"

enum { MOST_STRIPES = 128 };

typedef struct depth_buffers {
    depth_arguments arguments; /* a CPU has no `descriptors`, `added` or `votes` */
    uint8_t *scratch;          /* a CPU's, for each worker */
    size_t scratch_pitch;
} depth_buffers;

/* For buffers that have their shape. */
void depth_place_scratch(placement *placement, depth_buffers *buffers);

void depth_run(job *job);

enum { DESCRIPTOR_NIBBLES = 8 };

/* A row, and the scratch of the worker that is on it. */
typedef struct depth_row {
    depth_shape shape;
    const uint32_t *left, *right; /* descriptors */
    uint16_t *disparity;          /* the result; NULL above the stripe, where only the downward paths run */
    uint8_t *down;                /* [padded_width][range]: those paths' costs at the row above, or zeros */
    uint8_t *costs, *sums;        /* the same size; the bytes on either side of the sums may be read */
    uint8_t *nibbles;             /* [DESCRIPTOR_NIBBLES][descriptor_pitch] */
    uint8_t *least_sums;          /* [padded_width] */
    uint32_t *votes;              /* [width] */
} depth_row;

/* Each does row y. A filter's planes are whole. */
typedef void depth_filter(const uint16_t *from, int width, int height, int y, uint16_t *to);

typedef struct depth_loops {
    void (*describe)(const image *image, int y, uint32_t kept_bits, uint32_t *descriptors);
    void (*match)(const depth_row *row);
    depth_filter *median, *mean;
} depth_loops;

extern const depth_loops CPU_VARIANTS(depth_loops);

MATHS_FUNCTION void depth_row_note_winner(const depth_row *row, int x, int winner, int sum, bool is_unique) {
    bool is_known = is_unique && winner <= x;
    row->disparity[x] = (uint16_t)(is_known ? winner : DISPARITY_UNKNOWN);
    if (is_known) {
        uint32_t vote = depth_vote(sum, winner), *kept = &row->votes[x - winner];
        *kept = vote < *kept ? vote : *kept;
    }
}

/* Turns the winners into disparities. */
MATHS_FUNCTION void depth_row_check(const depth_row *row) {
    for (int x = 0; x < row->shape.width; x++)
        row->disparity[x] =
            depth_check(row->disparity[x], x, row->shape.max_disparity, row->left, row->right, row->votes);
}

MATHS_FUNCTION uint32_t depth_describe_at(const image *image, int x, int y) {
    window_row rows[WINDOW_ROWS];
    for (int i = 0; i < WINDOW_ROWS; i++)
        rows[i] = window_row_at(image->pixels, image->width, image->height, x, y - WINDOW_REACH + i);
    return depth_describe(rows);
}
