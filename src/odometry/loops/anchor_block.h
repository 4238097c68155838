/* Anchors as arrays, so that the compiler can vectorise plain arithmetic on them. */
#pragma once

#include "odometry/loops/lanes.h"

enum { BLOCK = 64 };

typedef struct anchor_block {
    float x[BLOCK], y[BLOCK], disparity[BLOCK], variance[BLOCK];
} anchor_block;

#ifdef __clang__
#define MIX(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
typedef int32_t int4 __attribute__((vector_size(16)));
#define MIX(a, b, ...) __builtin_shuffle(a, b, (int4){__VA_ARGS__})
#endif
#define LOW_HALVES(a, b) MIX(a, b, 0, 4, 1, 5)
#define HIGH_HALVES(a, b) MIX(a, b, 2, 6, 3, 7)

/* From four structs, each with four floats at `offset`, to those floats' arrays from `first` on. */
LANES_FUNCTION void floats_transpose(const void *const structs[4], size_t offset, float *const arrays[4],
                                     int first) {
    typedef float loose4 __attribute__((vector_size(16), aligned(4), may_alias));
#define ROW(i) (*(const loose4 *)((const char *)structs[i] + offset))
    float4 a = ROW(0), b = ROW(1), c = ROW(2), d = ROW(3);
#undef ROW
    float4 low[2] = {LOW_HALVES(a, c), LOW_HALVES(b, d)}, high[2] = {HIGH_HALVES(a, c), HIGH_HALVES(b, d)};
    *(loose4 *)(arrays[0] + first) = LOW_HALVES(low[0], low[1]);
    *(loose4 *)(arrays[1] + first) = HIGH_HALVES(low[0], low[1]);
    *(loose4 *)(arrays[2] + first) = LOW_HALVES(high[0], high[1]);
    *(loose4 *)(arrays[3] + first) = HIGH_HALVES(high[0], high[1]);
}

_Static_assert(offsetof(anchor, disparity) == 8 && offsetof(anchor, variance) == 12,
               "an anchor is read as four floats");

LANES_FUNCTION void anchor_block_set(anchor_block *block, int first, const void *const anchors[4]) {
    floats_transpose(anchors, 0, (float *[]){block->x, block->y, block->disparity, block->variance}, first);
}
