/* Per-element maths is written once, in headers that C, CUDA and OpenCL all compile. They use only
 * operations that IEEE 754 rounds correctly, and every compiler has contraction off, so each device gets the
 * same bits. Floats are divided by float_divide and rooted by float_root, except among constants.
 *
 * OpenCL 1.2 must be told where a pointer leads: GLOBAL is a buffer, SHARED a block's memory, and neither a
 * thread's own. It keeps no pointer from one launch to the next, so a kernel's argument holds each array as
 * an ADDRESS, which is a pointer in C and CUDA, and which ARRAY turns into one in OpenCL. An argument has no
 * bool or size_t. */
#pragma once

#ifdef __OPENCL_VERSION__
#pragma OPENCL FP_CONTRACT OFF
typedef char int8_t;
typedef uchar uint8_t;
typedef short int16_t;
typedef ushort uint16_t;
typedef int int32_t;
typedef uint uint32_t;
typedef long int64_t;
typedef ulong uint64_t;
#undef INT32_MAX
#define INT32_MAX INT_MAX
#define fabsf fabs
#define floorf floor
#define rintf rint
#define sqrtf sqrt
#define half half_side /* which is a type there */
#define GLOBAL __global
#define SHARED __local
#define ADDRESS(type) ulong
#else
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#define GLOBAL
#define SHARED
#define ADDRESS(type) __typeof__(type) *
#endif

/* The most threads that an OpenCL block has. */
enum { WIDE_BLOCK = 256 };

/* The items of one launch, where the work is cut into several. */
typedef struct item_range {
    int first, end;
} item_range;

#if defined __CUDACC__
#define MATHS_FUNCTION static __host__ __device__ __forceinline__
#define MATHS_CALLED MATHS_FUNCTION
#define KEEP_LOOP
#define UNROLL _Pragma("unroll")
#elif defined __OPENCL_VERSION__
#define MATHS_FUNCTION static inline __attribute__((always_inline))
#define MATHS_CALLED MATHS_FUNCTION
#define KEEP_LOOP
#define UNROLL _Pragma("unroll")
#else
#define MATHS_FUNCTION static inline __attribute__((always_inline))
#define MATHS_CALLED static inline /* too large to copy into each caller */
/* GCC unrolls a short loop before it tries to vectorise it, and then fails to. */
#define KEEP_LOOP _Pragma("GCC unroll 1")
#define UNROLL _Pragma("GCC unroll 16")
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

typedef union float_word {
    float value;
    uint32_t bits;
} float_word;

MATHS_FUNCTION uint32_t float_to_bits(float value) {
    float_word word;
    word.value = value;
    return word.bits;
}

MATHS_FUNCTION float float_from_bits(uint32_t bits) {
    float_word word;
    word.bits = bits;
    return word.value;
}

/* The one NaN that is published. */
MATHS_FUNCTION float float_nan(void) {
    return float_from_bits(0x7FC00000);
}

/* To nearest, ties to even. */
MATHS_FUNCTION int round_to_int(float value) {
#ifdef __CUDA_ARCH__
    return __float2int_rn(value);
#elif defined __OPENCL_VERSION__
    return convert_int_rte(value);
#else
    return (int)rintf(value);
#endif
}
