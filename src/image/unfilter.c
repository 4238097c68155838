/* A filter predicts each byte from those one pixel to the left, above, and above left, so Average and Paeth
 * cannot be vectorised along a row. But if each row runs one pixel behind the row above it, sixteen rows can
 * advance together, one in each lane: a wavefront. */
#include "image/unfilter.h"

#include <string.h>
#if defined __SSE2__
#include <emmintrin.h>
#elif defined __ARM_NEON
#include <arm_neon.h>
#endif

#define LANES UNFILTER_BAND_ROWS
#define MAX_PIXEL_BYTES 8

enum { FILTER_NONE, FILTER_SUB, FILTER_UP, FILTER_AVERAGE, FILTER_PAETH };

typedef uint8_t lanes __attribute__((vector_size(LANES)));

#ifdef __clang__
#define SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (lanes){__VA_ARGS__})
#endif

/* Shifts the bytes up by `n` lanes, and fills with zeros. */
#define SHIFT(value, n)                                                                                      \
    SHUFFLE((lanes){0}, value, 16 - (n), 17 - (n), 18 - (n), 19 - (n), 20 - (n), 21 - (n), 22 - (n),         \
            23 - (n), 24 - (n), 25 - (n), 26 - (n), 27 - (n), 28 - (n), 29 - (n), 30 - (n), 31 - (n))

static inline lanes lanes_load(const uint8_t *bytes) {
    lanes value;
    memcpy(&value, bytes, sizeof value);
    return value;
}

/* a - b, or 0 if that is negative. */
static inline lanes lanes_excess(lanes a, lanes b) {
#if defined __SSE2__
    return (lanes)_mm_subs_epu8((__m128i)a, (__m128i)b);
#elif defined __ARM_NEON
    return vqsubq_u8(a, b);
#else
    return (a - b) & (lanes)(a > b);
#endif
}

/* `a` where it is at least twice `b`, and 0 elsewhere. */
static inline lanes lanes_if_twice(lanes a, lanes b) {
    return a & (lanes)(lanes_excess(b, lanes_excess(a, b)) == 0);
}

/* Four rounds of interleaving the two halves transpose a 16x16 block. */
static inline __attribute__((always_inline)) void lanes_transpose(lanes block[LANES]) {
#pragma GCC unroll 4
    for (int round = 0; round < 4; round++) {
        lanes next[LANES];
#pragma GCC unroll 8
        for (size_t i = 0; i < LANES / 2; i++) {
            lanes a = block[i], b = block[i + LANES / 2];
            next[2 * i] = SHUFFLE(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
            next[2 * i + 1] = SHUFFLE(a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31);
        }
#pragma GCC unroll 16
        for (int i = 0; i < LANES; i++)
            block[i] = next[i];
    }
}

/* Whichever of the three is nearest to left + up - corner. That is as far from the lower of left and up as
 * the higher is above the corner, and the other way round. So the corner wins unless it is twice as far from
 * one of them as from the other. */
static inline lanes predict_paeth(lanes left, lanes up, lanes corner) {
    lanes excess = lanes_excess(left, up);
    lanes fall = lanes_excess(corner, left - excess), rise = lanes_excess(up + excess, corner);
    return corner - lanes_if_twice(fall, rise) + lanes_if_twice(rise, fall);
}

static inline lanes predict(lanes types, lanes left, lanes up, lanes corner) {
    lanes average = (left & up) + ((left ^ up) >> 1);
    lanes simple = (left & (lanes)(types == FILTER_SUB)) | (up & (lanes)(types == FILTER_UP)) |
                   (average & (lanes)(types == FILTER_AVERAGE));
    return simple | (predict_paeth(left, up, corner) & (lanes)(types == FILTER_PAETH));
}

/* `rows` holds the row above and then the band, row r moved right by r pixels. A lane's result for the
 * previous pixel is now its own left neighbour, and the next lane's upper neighbour. */
static inline __attribute__((always_inline)) void wavefront_run(uint8_t *rows, size_t stride, size_t length,
                                                                lanes types, int pixel_bytes) {
    lanes made[MAX_PIXEL_BYTES + LANES] = {{0}}, ups[MAX_PIXEL_BYTES + LANES] = {{0}};
    for (size_t x = 0; x < length; x += LANES) {
        lanes block[LANES];
        for (int r = 0; r < LANES; r++)
            block[r] = lanes_load(rows + (r + 1) * stride + x);
        lanes_transpose(block);
#pragma GCC unroll 16
        for (int i = 0; i < LANES; i++) {
            lanes up = SHIFT(made[i], 1) | (lanes){rows[x + i]};
            block[i] += predict(types, made[i], up, ups[i]);
            made[i + pixel_bytes] = block[i];
            ups[i + pixel_bytes] = up;
        }
        for (int i = 0; i < pixel_bytes; i++) {
            made[i] = made[i + LANES];
            ups[i] = ups[i + LANES];
        }
        lanes_transpose(block);
        for (int r = 0; r < LANES; r++)
            memcpy(rows + (r + 1) * stride + x, &block[r], LANES);
    }
}

static size_t scratch_stride(size_t row_bytes) {
    return (row_bytes / LANES + MAX_PIXEL_BYTES + 1) * LANES;
}

size_t unfilter_scratch_bytes(size_t row_bytes) {
    return (LANES + 1) * scratch_stride(row_bytes);
}

static void unfilter_wavefront(const filtered_band *band, lanes types, uint8_t *out, size_t out_stride,
                               uint8_t *scratch) {
    size_t size = band->row_bytes, stride = scratch_stride(size), skew = (size_t)band->pixel_bytes;
    memset(scratch, 0, unfilter_scratch_bytes(size));
    memcpy(scratch, band->above, size);
    for (int r = 0; r < band->row_count; r++)
        memcpy(scratch + (r + 1) * stride + r * skew, band->rows + r * (size + 1) + 1, size);
    size_t length = size + (LANES - 1) * skew;
    if (band->pixel_bytes == 1) /* as a constant, it keeps the neighbours in registers */
        wavefront_run(scratch, stride, length, types, 1);
    else
        wavefront_run(scratch, stride, length, types, band->pixel_bytes);
    for (int r = 0; r < band->row_count; r++)
        memcpy(out + r * out_stride, scratch + (r + 1) * stride + r * skew, size);
}

/* A running sum: within a vector by doubling steps, and between vectors by a carry. */
static void unfilter_grey_sub(const uint8_t *row, uint8_t *out, size_t size) {
    uint8_t carry = 0;
    size_t x = 0;
    for (; x + LANES <= size; x += LANES) {
        lanes sum = lanes_load(row + x);
        sum += SHIFT(sum, 1);
        sum += SHIFT(sum, 2);
        sum += SHIFT(sum, 4);
        sum += SHIFT(sum, 8);
        lanes total = sum + carry;
        memcpy(out + x, &total, LANES);
        carry += sum[LANES - 1];
    }
    for (; x < size; x++)
        out[x] = carry += row[x];
}

bool unfilter_band(const filtered_band *band, uint8_t *out, size_t out_stride, uint8_t *scratch) {
    size_t size = band->row_bytes;
    lanes types = {0};
    bool along_rows = true;
    for (int r = 0; r < band->row_count; r++) {
        uint8_t type = band->rows[r * (size + 1)];
        if (type > FILTER_PAETH)
            return false;
        types[r] = type;
        along_rows &= type <= FILTER_UP && (type != FILTER_SUB || band->pixel_bytes == 1);
    }
    if (!along_rows) {
        unfilter_wavefront(band, types, out, out_stride, scratch);
        return true;
    }
    const uint8_t *above = band->above;
    for (int r = 0; r < band->row_count; r++, above = out, out += out_stride) {
        const uint8_t *row = band->rows + r * (size + 1) + 1;
        if (types[r] == FILTER_SUB)
            unfilter_grey_sub(row, out, size);
        else if (types[r] == FILTER_NONE)
            memmove(out, row, size);
        else
            for (size_t x = 0; x < size; x++)
                out[x] = row[x] + above[x];
    }
    return true;
}
