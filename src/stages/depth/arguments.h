/* What every kernel of dense depth is given. Each plane is [height][width]. */
#pragma once

#include "stages/depth/maths.h"

enum {
    DESCRIBED_ROWS = 4,     /* by one thread, whose windows share their pixels */
    SPARE_DESCRIPTORS = 64, /* after the last row, which loads that run ahead may read */
    SPECKLE_TILE = 32,      /* pixels a side */
    SWEPT_PIXELS = 4,       /* by one thread, as one word */
    TEAM_CELLS = 16,        /* disparities of an OpenCL thread */
};

typedef struct depth_arguments {
    depth_shape shape;
    item_range stripes; /* of a launch along paths */
    ADDRESS(const uint8_t) pair;
    uint64_t image_pitch;
    integral_argument masks[2];
    ADDRESS(uint32_t) descriptors;
    ADDRESS(uint8_t) added; /* by the rightward paths, then the leftward ones: a byte a pixel and disparity */
    ADDRESS(uint32_t) votes;
    ADDRESS(uint16_t) from; /* the planes that a filter reads and writes; the winners go to `to` */
    ADDRESS(uint16_t) to;
    ADDRESS(uint32_t)
    parents; /* the regions' trees, and their sizes at the roots; a pixel's node is its index + 1 */
    ADDRESS(uint32_t) sizes;
    ADDRESS(uint16_t) disparity;
} depth_arguments;

/* The threads of an OpenCL team, which follows one path: a power of two. */
MATHS_FUNCTION int depth_team_size(const depth_shape *shape) {
    int size = 1;
    while (size * TEAM_CELLS < shape->range)
        size *= 2;
    return size;
}

MATHS_FUNCTION size_t added_row_bytes(const depth_shape *shape) {
    return (size_t)shape->padded_width * (size_t)shape->range;
}
