/* Four floats at once, which every 64-bit processor has registers for. The renderer's lanes are four pixels,
 * one above the other. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#define LANES 4

typedef float lanes __attribute__((vector_size(16)));
typedef int32_t int_lanes __attribute__((vector_size(16)));

static inline lanes lanes_of(float value) {
    return (lanes){value, value, value, value};
}

#ifndef __SSE2__
static inline lanes lanes_select(int_lanes mask, lanes chosen, lanes other) {
    return (lanes)((mask & (int_lanes)chosen) | (~mask & (int_lanes)other));
}
#endif

/* Into 0..high. NaN becomes 0. */
static inline lanes lanes_clamp(lanes value, lanes high) {
#ifdef __SSE2__
    return _mm_min_ps(_mm_max_ps(value, lanes_of(0)), high);
#else
    lanes raised = lanes_select(value > 0, value, lanes_of(0));
    return lanes_select(raised < high, raised, high);
#endif
}

static inline bool lanes_any_above(lanes value, float limit) {
    int_lanes above = value > limit;
#ifdef __SSE2__
    return _mm_movemask_ps((lanes)above) != 0;
#else
    return (above[0] | above[1] | above[2] | above[3]) != 0;
#endif
}
