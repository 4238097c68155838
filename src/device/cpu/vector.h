/* Vectors of LANES words. A stage's vector*.c files include this, and the build compiles them once for each
 * instruction set. CPU_VARIANT gives the name that a table of loops has in this one. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#if defined VECTOR_AVX512
#define LANES 16
#define CPU_VARIANT(name) name##_avx512
#define VECTOR_OPERATIONS "device/cpu/avx512.h"
#elif defined VECTOR_AVX2
#define LANES 8
#define CPU_VARIANT(name) name##_avx2
#define VECTOR_OPERATIONS "device/cpu/avx2.h"
#else
#define LANES 4
#define CPU_VARIANT(name) name##_neon
#define VECTOR_OPERATIONS "device/cpu/neon.h"
#endif

typedef uint32_t uints __attribute__((vector_size(4 * LANES)));
typedef int32_t ints __attribute__((vector_size(4 * LANES)));
typedef float floats __attribute__((vector_size(4 * LANES)));
typedef int16_t shorts __attribute__((vector_size(4 * LANES)));
typedef uint16_t ushorts __attribute__((vector_size(4 * LANES)));
typedef uint8_t uchars __attribute__((vector_size(4 * LANES)));

#define VECTOR_FUNCTION static inline __attribute__((always_inline))

VECTOR_FUNCTION uints uints_load(const void *from) {
    uints value;
    memcpy(&value, from, sizeof value);
    return value;
}

VECTOR_FUNCTION void uints_store(void *to, uints value) {
    memcpy(to, &value, sizeof value);
}

VECTOR_FUNCTION floats floats_load(const float *from) {
    return (floats)uints_load(from);
}

VECTOR_FUNCTION floats floats_from_signed(uints value) {
    return __builtin_convertvector((ints)value, floats);
}

/* The running sums of LANES bytes. */
VECTOR_FUNCTION uints uints_running_sum(const uint8_t *bytes);

/* LANES bytes from each, as the low and the high 16 bits of the lanes. */
VECTOR_FUNCTION uints uints_from_byte_pairs(const uint8_t *low, const uint8_t *high);

/* The last lane in every lane. */
VECTOR_FUNCTION uints uints_spread_last(uints value);

/* The even or the odd lanes of `low`, then those of `high`. */
VECTOR_FUNCTION uints uints_evens(uints low, uints high);
VECTOR_FUNCTION uints uints_odds(uints low, uints high);

/* For each of LANES offsets, base[offset] and the entry after it. */
VECTOR_FUNCTION void uints_gather_pairs(const uint32_t *base, const uint32_t *offsets, uints *first,
                                        uints *second);

/* Sums that start as zero bytes. Each lane gains the products of its signed 16-bit halves in `a` and `b`. */
typedef struct dots dots;
VECTOR_FUNCTION void dots_add(dots *sums, uints a, uints b);
VECTOR_FUNCTION ints dots_total(const dots *sums);

VECTOR_FUNCTION ints ints_clamp(ints value, int low, int high);

/* Instruction sets differ on a NaN. */
VECTOR_FUNCTION floats floats_max(floats a, floats b);
VECTOR_FUNCTION float floats_highest(floats value);

/* A bit for each lane in which a > b. */
VECTOR_FUNCTION unsigned floats_above(floats a, floats b);

/* The mean of each pair of unsigned 16-bit halves, rounded up. */
VECTOR_FUNCTION uints uints_mean_of_halves(uints a, uints b);

/* The low halves of the lanes of `low`, then of `high`. */
VECTOR_FUNCTION shorts shorts_from_low_halves(uints low, uints high);

/* The first or the second LANES of them, with their signs. */
VECTOR_FUNCTION uints uints_from_shorts(shorts value, bool second);

/* a b / 2^16, rounded down. */
VECTOR_FUNCTION shorts shorts_high_product(shorts a, shorts b);

VECTOR_FUNCTION bool shorts_any_above(shorts a, shorts b);

VECTOR_FUNCTION uchars uchars_min(uchars a, uchars b);

/* The least byte in every byte. */
VECTOR_FUNCTION uchars uchars_spread_least(uchars value);

/* Each byte becomes the one before it, or the one after it, as if the two vectors were one. */
VECTOR_FUNCTION uchars uchars_from_before(uchars before, uchars value);
VECTOR_FUNCTION uchars uchars_from_after(uchars value, uchars after);

/* Each 16 bytes of a vector are a table for the same 16 bytes of the indices: the same one for all, or those
 * at LANES / 4 offsets. An index is under 16, or from 128 on, which gives 0. */
VECTOR_FUNCTION uchars uchars_table(const uint8_t *entries);
VECTOR_FUNCTION uchars uchars_tables(const uint8_t *base, const uint32_t *offsets);
VECTOR_FUNCTION uchars uchars_look_up(uchars table, uchars indices);

/* A bit for each byte in which a <= b. */
VECTOR_FUNCTION uint64_t uchars_at_most(uchars a, uchars b);

#include VECTOR_OPERATIONS
