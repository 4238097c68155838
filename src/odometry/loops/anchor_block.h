/* Anchors as arrays, so that the compiler can vectorise plain arithmetic on them. */
#pragma once

#include "odometry/loops/lanes.h"

enum { BLOCK = 64 };

typedef struct anchor_block {
    float x[BLOCK], y[BLOCK], disparity[BLOCK], variance[BLOCK];
} anchor_block;

LANES_FUNCTION void anchor_block_set(anchor_block *block, int i, const anchor *anchor) {
    block->x[i] = anchor->at.x;
    block->y[i] = anchor->at.y;
    block->disparity[i] = anchor->disparity;
    block->variance[i] = anchor->variance;
}
