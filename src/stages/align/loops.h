/* The CPU's tracking loops. They have fixed lengths and no branches, so the same source is the reference
 * and, compiled for a wider instruction set, its vector twin. */
#pragma once

#include "device/cpu/variants.h"
#include "stages/align/maths.h"

typedef struct align_loops {
    track_result (*follow)(const track_images *images, const track_request *request);
    corner (*corner)(const track_images *images, corner_cell cell);
    track_result (*start)(const track_images *images, corner found, int column, stereo_shift shift);
} align_loops;

extern const align_loops CPU_VARIANTS(align_loops);

static track_result follow_loop(const track_images *images, const track_request *request) {
    int16_t grid[GRID_SLOTS];
    return track_follow(images, request, grid);
}

static track_result start_loop(const track_images *images, corner found, int column, stereo_shift shift) {
    int16_t grid[GRID_SLOTS];
    return track_start(images, found, column, shift, grid);
}
