/* Vectors of LANES floats, for the loops over points. With a GPU those are most of the time from pixels to
 * pose, so they use the host's widest vectors whatever the device. The build compiles this folder's vector*.c
 * files once for each instruction set, and once for none. Every width gives the same bits: a sum over points
 * is SUM_LANES sums, of every sixteenth point, that are then added in one order. */
#pragma once

#include <string.h>

#include "odometry/observations.h"

#if defined VECTOR_AVX512
#define LANES 16
#define CPU_VARIANT(name) name##_avx512
#elif defined VECTOR_AVX2
#define LANES 8
#define CPU_VARIANT(name) name##_avx2
#elif defined VECTOR_NEON
#define LANES 4
#define CPU_VARIANT(name) name##_neon
#else
#define LANES 4
#define CPU_VARIANT(name) name##_scalar
#endif

enum { SUM_PARTS = SUM_LANES / LANES };

typedef float floats __attribute__((vector_size(4 * LANES)));
typedef float float4 __attribute__((vector_size(16)));
typedef int32_t ints __attribute__((vector_size(4 * LANES)));

#define LANES_FUNCTION static inline __attribute__((always_inline))

LANES_FUNCTION floats floats_all(float value) {
    return value - (floats){0};
}

LANES_FUNCTION floats floats_load(const float *from) {
    floats value;
    memcpy(&value, from, sizeof value);
    return value;
}

LANES_FUNCTION void floats_store(float *to, floats value) {
    memcpy(to, &value, sizeof value);
}

LANES_FUNCTION floats floats_select(ints flags, floats a, floats b) {
    return (floats)((flags & (ints)a) | (~flags & (ints)b));
}

LANES_FUNCTION floats floats_where(ints flags, floats value) {
    return (floats)(flags & (ints)value);
}

LANES_FUNCTION floats floats_root(floats value) {
    float lanes[LANES];
    floats_store(lanes, value);
    KEEP_LOOP
    for (int i = 0; i < LANES; i++)
        lanes[i] = sqrtf(lanes[i]);
    return floats_load(lanes);
}

/* Part p has the points from p LANES on, in steps of SUM_LANES. */
#define FOR_POINTS(i, part, count) for (int(i) = (part)*LANES; (i) < (count); (i) += SUM_LANES)

typedef struct lane_sum {
    floats parts[SUM_PARTS];
} lane_sum;

LANES_FUNCTION double lane_sum_total(const lane_sum *sum) {
    float4 quarters[4];
    memcpy(quarters, sum, sizeof quarters);
    float4 all = (quarters[0] + quarters[2]) + (quarters[1] + quarters[3]);
    return ((double)all[0] + all[1]) + ((double)all[2] + all[3]);
}
