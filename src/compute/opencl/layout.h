/* What the host and the OpenCL kernels agree on. OpenCL 1.2 keeps no pointer from one launch to the next, so
 * arrays are known by their place in one of three buffers. All members are 32 bits wide. A launch covers both
 * images: its third dimension is the side. */
#pragma once

#include "compute/maths/stereo.h"
#include "compute/maths/surf_select.h"

#ifndef __OPENCL_VERSION__ /* where the build options define its limits */
#include "config/config.h"
#endif

/* From a buffer's start, in units of PLACE_BYTES. */
typedef uint32_t buffer_place;
enum { PLACE_BYTES = 256 };

typedef struct level_layout {
    int width, height;
    buffer_place intensity, dx, dy;
} level_layout;

typedef struct side_layout {
    buffer_place map, mask; /* in the fixed buffer; 0 where there is none */
    buffer_place uploaded, pixels, sums;
    buffer_place counts, candidates, place_in_bin, finalists, rivals, points;
    buffer_place xy, size, angle, response, octave, laplacian, descriptors;
    buffer_place compared, nearest; /* in the spare buffer */
    level_layout levels[PYRAMID_MAX_LEVELS];
} side_layout;

/* Places are in the lane's buffer, unless they say otherwise. The fixed buffer starts with SURF's tables, and
 * the spare one with the reference pyramid. */
typedef struct kernel_layout {
    int width, height, stride, track_levels;
    float threshold;
    int octave_count, capacity, length, upright, quantised, resampled;
    int layers[SURF_MAX_OCTAVES];
    octave_tiles tiles[SURF_MAX_OCTAVES];
    gradient_weights gradient;
    stereo_rig rig;
    buffer_place result_counts, right_positions, left_index, uvu, xyz, track_input, track_results;
    side_layout sides[2];
} kernel_layout;

typedef struct result_counts {
    uint32_t keypoints[2], stereo;
} result_counts;

/* What differs between the launches of one kernel. */
typedef struct kernel_launch {
    int first;       /* of its tiles, keypoints or descriptors */
    int level;       /* of the pyramid */
    int run, pass;   /* of ranking, which is pass 0, and of merging */
    int is_last;     /* pass */
    int left, right; /* how many descriptors are compared */
} kernel_launch;

/* The most threads that a block of each kind has. */
enum { WIDE_BLOCK = 256, TILE_BLOCK = 128, SEARCH_BLOCK = 128, DESCRIBE_BLOCK = 64, STRIP_COLUMNS = 16 };
