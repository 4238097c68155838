/* Speckle removal on a CPU: union-find over runs, which are the pieces of a region within a row. Unknown
 * pixels make runs too, which are never joined, and count as large. */
#pragma once

#include <stdint.h>

/* Planes of the image's size. The last three list each row's runs from that row's start. */
typedef struct speckles {
    int width;
    uint16_t *disparity;
    uint16_t *ends; /* the column after the run */
    uint32_t *parents, *sizes;
} speckles;

/* The three steps, in order. Threads may take the first at once, each on its own stripe. The second joins the
 * first row of a stripe to the row above. */
void speckles_label(const speckles *planes, int first_row, int end_row);
void speckles_join_rows(const speckles *planes, int y);
void speckles_remove(const speckles *planes, int height);
