/* The plan of the sample's scene: what stands where, in the frame that path.h gives. */
#pragma once

#include "source/sample/surface.h"

#define COURTYARD_MAX_BLOCKS 96

/* The paving reaches this far each way from the origin. */
#define COURTYARD_EAST_M 17.0
#define COURTYARD_NORTH_M 14.0

/* An upright box. */
typedef struct block {
    double x, y;         /* of its middle */
    double width, depth; /* along x and y, before it is turned */
    double bottom, top;  /* z */
    double turn_rad;     /* anticlockwise, seen from above */
    surface surface;
} block;

/* Fills `blocks` and returns their count. So that they can be drawn in order of depth, planes along the axes
 * must be able to split them, again and again, down to single blocks without cutting any. */
int courtyard_plan(block blocks[COURTYARD_MAX_BLOCKS]);
