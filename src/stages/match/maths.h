/* Nearest neighbours among descriptors: in fixed point, where a distance's terms may be added in any order,
 * or by the bits that differ. */
#pragma once

#include "device/portable.h"

/* A unit vector's length. Squared distances then stay under 2^31. */
#define NEAREST_UNIT 16000.0F

typedef struct nearest {
    int32_t index;        /* the lowest, of equally near ones */
    int32_t best, second; /* squared or Hamming distances; INT32_MAX where there is none */
} nearest;

MATHS_FUNCTION nearest nearest_none(void) {
    nearest none = {-1, INT32_MAX, INT32_MAX};
    return none;
}

MATHS_FUNCTION nearest nearest_merge(nearest a, nearest b) {
    bool a_wins = a.best < b.best || (a.best == b.best && a.index < b.index);
    nearest merged = a_wins ? a : b;
    merged.second = int_min(merged.second, a_wins ? b.best : a.best);
    return merged;
}

MATHS_FUNCTION int32_t nearest_distance(GLOBAL const int16_t *a, GLOBAL const int16_t *b, int length) {
    int32_t sum = 0;
    for (int i = 0; i < length; i++) {
        int16_t difference = (int16_t)(a[i] - b[i]);
        sum += difference * difference;
    }
    return sum;
}

/* Among targets first, first + step, ... */
MATHS_FUNCTION nearest nearest_search(GLOBAL const int16_t *query, GLOBAL const int16_t *targets, int count,
                                      int length, int first, int step) {
    nearest found = nearest_none();
    for (int i = first; i < count; i += step) {
        nearest one = {i, nearest_distance(query, targets + (ptrdiff_t)i * length, length), INT32_MAX};
        if (one.best < found.second)
            found = nearest_merge(found, one);
    }
    return found;
}

/* Binary descriptors are laid out word by word: the first word of each, then the second, and so on. Each such
 * row has room for whole vectors. */
enum { HAMMING_WORDS = 16, HAMMING_ROW_UNIT = 16 };

MATHS_FUNCTION int hamming_pitch(int count) {
    return divide_up(count, HAMMING_ROW_UNIT) * HAMMING_ROW_UNIT;
}

MATHS_FUNCTION int count_ones(uint32_t word) {
#ifdef __CUDA_ARCH__
    return __popc(word);
#elif defined __OPENCL_VERSION__
    return (int)popcount(word);
#else
    word -= word >> 1 & 0x55555555U;
    word = (word & 0x33333333U) + (word >> 2 & 0x33333333U);
    return (int)(((word + (word >> 4)) & 0x0F0F0F0FU) * 0x01010101U >> 24);
#endif
}

/* For the query that starts at `own`, one of `own_count`, among targets first, first + step, ... */
MATHS_FUNCTION nearest hamming_search(GLOBAL const uint32_t *own, int own_count,
                                      GLOBAL const uint32_t *targets, int count, int first, int step) {
    uint32_t query[HAMMING_WORDS];
    UNROLL
    for (int word = 0; word < HAMMING_WORDS; word++)
        query[word] = own[(ptrdiff_t)word * hamming_pitch(own_count)];
    nearest found = nearest_none();
    for (int i = first; i < count; i += step) {
        nearest one = {i, 0, INT32_MAX};
        UNROLL
        for (int word = 0; word < HAMMING_WORDS; word++)
            one.best += count_ones(query[word] ^ targets[word * hamming_pitch(count) + i]);
        if (one.best < found.second)
            found = nearest_merge(found, one);
    }
    return found;
}

/* An item is a descriptor, which is looked for among the other side's. */
typedef struct nearest_arguments {
    ADDRESS(void) descriptors[2]; /* as int16_t [count][length], or as rows of binary words */
    ADDRESS(nearest) found[2];
    int counts[2], length;
    item_range range;
} nearest_arguments;
