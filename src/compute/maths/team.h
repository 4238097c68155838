/* A team works on one 8x8 patch: a warp on a GPU, where a lane owns two of its pixels, and one thread on a
 * CPU, which owns them all in loops that vectorise. Code written with these serves both. */
#pragma once

#include "compute/maths/portable.h"

enum { PATCH_SIDE = 8, PATCH_PIXELS = 64 };

#ifdef __CUDA_ARCH__

enum { TEAM_SIZE = 32, OWN_ROWS = 2, OWN_COLUMNS = 1 };

MATHS_FUNCTION int team_member(void) {
    return threadIdx.x % TEAM_SIZE;
}

MATHS_FUNCTION int32_t team_sum(int32_t value) {
#if __CUDA_ARCH__ >= 800
    return __reduce_add_sync(0xFFFFFFFFU, value);
#else
    for (int distance = TEAM_SIZE / 2; distance > 0; distance /= 2)
        value += __shfl_xor_sync(0xFFFFFFFFU, value, distance);
    return value;
#endif
}

MATHS_FUNCTION void team_wait(void) {
    __syncwarp();
}

#else

enum { TEAM_SIZE = 1, OWN_ROWS = PATCH_SIDE, OWN_COLUMNS = PATCH_SIDE };

MATHS_FUNCTION int team_member(void) {
    return 0;
}

MATHS_FUNCTION int32_t team_sum(int32_t value) {
    return value;
}

MATHS_FUNCTION void team_wait(void) {}

#endif

enum { OWN_PIXELS = OWN_ROWS * OWN_COLUMNS };

MATHS_FUNCTION int own_row(int i) {
    return team_member() / PATCH_SIDE * OWN_ROWS + i;
}

MATHS_FUNCTION int own_column(int j) {
    return team_member() % PATCH_SIDE + j;
}

MATHS_FUNCTION float team_total(const int16_t *own) {
    int32_t sum = 0;
    for (int i = 0; i < OWN_PIXELS; i++)
        sum += own[i];
    return (float)team_sum(sum);
}

MATHS_FUNCTION float team_dot(const int16_t *a, const int16_t *b) {
    int32_t sum = 0;
    for (int i = 0; i < OWN_PIXELS; i++)
        sum += a[i] * b[i];
    return (float)team_sum(sum);
}
