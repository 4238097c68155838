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

static track_result start_loop(const track_images *images, corner found, int column, stereo_shift shift) {
    int16_t grid[GRID_SLOTS];
    return track_start(images, found, column, shift, grid);
}
