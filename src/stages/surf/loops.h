/* SURF's CPU loops. Any worker may call them, on its own rows or keypoints. */
#pragma once

#include "stages/keypoints/selection.h"
#include "stages/surf/stage.h"

/* Rows of samples in one octave to search for keypoints. */
typedef struct detect_band {
    integral_image integral, mask;
    int octave, layers;
    int first_row, end_row;
} detect_band;

/* Offers the maximum at the centre of `cube` to the selection, if it refines to a keypoint that the mask
 * allows. */
void detect_accept(const detect_band *band, const float *cube, int layer, int column, int row,
                   offers *offers);

/* Its scratch has so many words, and then three rows for each of the band's layers and the two around them.
 */
enum { DETECT_SUM_WORDS = 12288 };

typedef struct detect_loops {
    void (*integrate)(const plan *plan, const uint8_t *pixels, uint32_t *sums);
    void (*detect)(const detect_band *band, offers *offers, float *scratch);
} detect_loops;

/* Cells of a patch, row by row, with slack for vectors. */
enum { PATCH_SLOTS = 464 };

typedef struct describe_loops {
    float (*orient)(const integral_image *integral, const surf_tables *tables, const keypoint *point);
    void (*sample)(const integral_image *integral, const surf_patch *patch, int32_t cells[PATCH_SLOTS]);
    void (*resample)(const surf_window *window, int32_t cells[PATCH_SLOTS]);
    void (*describe)(const int32_t cells[PATCH_SLOTS], const surf_tables *tables, int length,
                     float *descriptor);
} describe_loops;

extern const detect_loops CPU_VARIANTS(detect_loops);
extern const describe_loops CPU_VARIANTS(describe_loops);
