/* The headers in this folder hold the per-element maths, written once for C and CUDA. They use only
 * operations that IEEE 754 rounds correctly, and every compiler has contraction off, so each device gets the
 * same bits. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __CUDACC__
#define MATHS_FUNCTION static __host__ __device__ __forceinline__
#define MATHS_CALLED MATHS_FUNCTION
#define KEEP_LOOP
#else
#define MATHS_FUNCTION static inline __attribute__((always_inline))
#define MATHS_CALLED static inline /* too large to copy into each caller */
/* GCC unrolls a short loop before it tries to vectorise it, and then fails to. */
#define KEEP_LOOP _Pragma("GCC unroll 1")
#endif

MATHS_FUNCTION int int_min(int a, int b) {
    return a < b ? a : b;
}

MATHS_FUNCTION int int_max(int a, int b) {
    return a > b ? a : b;
}

MATHS_FUNCTION int int_clamp(int value, int low, int high) {
    return int_min(int_max(value, low), high);
}

MATHS_FUNCTION float float_clamp(float value, float low, float high) {
    value = value > low ? value : low;
    return value < high ? value : high;
}

MATHS_FUNCTION int int_abs(int value) {
    return value < 0 ? -value : value;
}

MATHS_FUNCTION int divide_up(int value, int divisor) {
    return (value + divisor - 1) / divisor;
}

/* The one NaN that is published. */
MATHS_FUNCTION float float_nan(void) {
    uint32_t bits = 0x7FC00000;
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* To nearest, ties to even. */
MATHS_FUNCTION int round_to_int(float value) {
#ifdef __CUDA_ARCH__
    return __float2int_rn(value);
#else
    return (int)rintf(value);
#endif
}
