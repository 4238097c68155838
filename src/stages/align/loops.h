/* The CPU's tracking loops. They have fixed lengths and no branches, so the same source is the reference
 * and, compiled for a wider instruction set, its vector twin. */
#pragma once

#include "device/cpu/variants.h"
#include "stages/align/maths.h"

enum { FOLLOW_BATCH = 16 };

typedef struct align_loops {
    void (*follow)(const track_images *images, const track_request *requests, int count,
                   track_result *results); /* up to FOLLOW_BATCH */
    corner (*corner)(const track_images *images, corner_cell cell);
    track_result (*start)(const track_images *images, corner found, int column, stereo_shift shift);
} align_loops;

extern const align_loops CPU_VARIANTS(align_loops);

/* Each row of a patch is in another cache line, and the images are larger than a core's own cache. This must
 * be inlined, since GCC drops a call that does nothing else. */
MATHS_FUNCTION void patch_prefetch(plane image, point2 centre) {
    if (!(centre.x >= 5 && centre.y >= 5 && centre.x < (float)(image.width - 6) &&
          centre.y < (float)(image.height - 6)))
        return;
    const float *row =
        image.pixels + (ptrdiff_t)(centre.y - 4.5F) * image.width + (ptrdiff_t)(centre.x - 4.5F);
    for (int i = 0; i <= GRID_SIDE; i++, row += image.width) {
        __builtin_prefetch(row);
        __builtin_prefetch(row + GRID_SIDE);
    }
}

static track_result start_loop(const track_images *images, corner found, int column, stereo_shift shift) {
    int16_t grid[GRID_SLOTS];
    if (column >= 0)
        patch_prefetch(images->right[0], (point2){(float)column, (float)(found.y + shift.row)});
    return track_start(images, found, column, shift, grid);
}
