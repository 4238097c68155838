/* The CPU's kernels. The plain C ones fill the table and are the reference; each instruction set overwrites
 * those that it improves. Any worker may call them, on its own rows or keypoints. */
#pragma once

#include "compute/cpu/surf_selection.h"
#include "compute/plan.h"

/* Rows of samples in one octave to search for keypoints. */
typedef struct detect_band {
    integral_image integral, mask;
    int octave, layers;
    int first_row, end_row;
} detect_band;

/* A worker's scratch is rows of plan.integral_stride + this many 32-bit words. */
enum { SCRATCH_ROW_SLACK = 96 };

/* The detector needs three rows for each layer and three more; the stereo search needs nine. */
static inline int scratch_rows(int layers) {
    return 3 * (layers + 3);
}

/* Cells of a patch, row by row, with slack for vectors. */
enum { PATCH_SLOTS = 464 };

typedef struct cpu_kernels {
    void (*rectify)(const uint8_t *raw, int width, const rectify_entry *map, uint8_t *rectified, int count);

    void (*convert)(const uint8_t *pixels, float *intensity, size_t count);
    void (*reduce)(const pyramid_level *finer, const pyramid_level *level, int y, float *scratch);
    void (*gradients)(const pyramid_level *level, int y, gradient_weights weights);

    void (*integrate)(const plan *plan, const uint8_t *pixels, uint32_t *sums);
    void (*detect)(const detect_band *band, offers *offers, float *scratch);
    float (*orient)(const integral_image *integral, const surf_tables *tables, const surf_point *point);
    void (*sample)(const integral_image *integral, const surf_patch *patch, int32_t cells[PATCH_SLOTS]);
    void (*resample)(const surf_window *window, int32_t cells[PATCH_SLOTS]);
    void (*describe)(const int32_t cells[PATCH_SLOTS], const surf_tables *tables, int length,
                     float *descriptor);

    void (*patches)(const uint8_t *centre, int width, stereo_patch patches[STEREO_PATCHES]);
    stereo_peaks (*search)(const stereo_patch *patches, const uint8_t *row, int width, stereo_range range,
                           float *scratch);
    nearest (*nearest)(const int16_t *query, const int16_t *targets, int count, int length);

    track_result (*follow)(const track_images *images, const track_request *request);
    corner (*corner)(const track_images *images, corner_cell cell);
    track_result (*start)(const track_images *images, corner found, int column);
} cpu_kernels;

void cpu_kernels_use_plain_pyramid(cpu_kernels *kernels);
void cpu_kernels_use_plain_pairs(cpu_kernels *kernels);
void cpu_kernels_use_plain_surf(cpu_kernels *kernels);
void cpu_kernels_use_avx2(cpu_kernels *kernels);
void cpu_kernels_use_avx512(cpu_kernels *kernels);
void cpu_kernels_use_neon(cpu_kernels *kernels);

/* Offers the maximum at the centre of `cube` to the selection, if it refines to a keypoint that the mask
 * allows. */
void detect_accept(const detect_band *band, const float *cube, int layer, int column, int row,
                   offers *offers);
