/* vector.h's operations for AVX-512 (F, BW, DQ and VL). */
#pragma once

#include <immintrin.h>

static const uints even_lanes = {0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30};

VECTOR_FUNCTION uints uints_running_sum(const uint8_t *bytes) {
    __m512i zero = _mm512_setzero_si512(),
            sums = _mm512_cvtepu8_epi32(_mm_loadu_si128((const __m128i *)bytes));
    sums = _mm512_add_epi32(sums, _mm512_alignr_epi32(sums, zero, 15));
    sums = _mm512_add_epi32(sums, _mm512_alignr_epi32(sums, zero, 14));
    sums = _mm512_add_epi32(sums, _mm512_alignr_epi32(sums, zero, 12));
    return (uints)_mm512_add_epi32(sums, _mm512_alignr_epi32(sums, zero, 8));
}

VECTOR_FUNCTION uints uints_from_byte_pairs(const uint8_t *low, const uint8_t *high) {
    return (uints)_mm512_cvtepu8_epi32(_mm_loadu_si128((const __m128i *)low)) |
           (uints)_mm512_cvtepu8_epi32(_mm_loadu_si128((const __m128i *)high)) << 16;
}

VECTOR_FUNCTION uints uints_spread_last(uints value) {
    return (uints)_mm512_permutexvar_epi32(_mm512_set1_epi32(15), (__m512i)value);
}

VECTOR_FUNCTION uints uints_evens(uints low, uints high) {
    return (uints)_mm512_permutex2var_epi32((__m512i)low, (__m512i)even_lanes, (__m512i)high);
}

VECTOR_FUNCTION uints uints_odds(uints low, uints high) {
    return (uints)_mm512_permutex2var_epi32((__m512i)low, (__m512i)(even_lanes + 1), (__m512i)high);
}

VECTOR_FUNCTION void uints_gather_pairs(const uint32_t *base, const uint32_t *offsets, uints *first,
                                        uints *second) {
    __m512i low = _mm512_i32gather_epi64(_mm256_loadu_si256((const __m256i *)offsets), base, 4);
    __m512i high = _mm512_i32gather_epi64(_mm256_loadu_si256((const __m256i *)(offsets + 8)), base, 4);
    *first = uints_evens((uints)low, (uints)high);
    *second = uints_odds((uints)low, (uints)high);
}

struct dots {
    ints total;
};

VECTOR_FUNCTION void dots_add(dots *sums, uints a, uints b) {
    sums->total += (ints)_mm512_madd_epi16((__m512i)a, (__m512i)b);
}

VECTOR_FUNCTION ints dots_total(const dots *sums) {
    return sums->total;
}

VECTOR_FUNCTION ints ints_clamp(ints value, int low, int high) {
    return (ints)_mm512_min_epi32(_mm512_max_epi32((__m512i)value, _mm512_set1_epi32(low)),
                                  _mm512_set1_epi32(high));
}

VECTOR_FUNCTION floats floats_max(floats a, floats b) {
    return _mm512_max_ps(a, b);
}

VECTOR_FUNCTION float floats_highest(floats value) {
    return _mm512_reduce_max_ps(value);
}

VECTOR_FUNCTION unsigned floats_above(floats a, floats b) {
    return _mm512_cmp_ps_mask(a, b, _CMP_GT_OQ);
}

VECTOR_FUNCTION uints uints_mean_of_halves(uints a, uints b) {
    return (uints)_mm512_avg_epu16((__m512i)a, (__m512i)b);
}

VECTOR_FUNCTION shorts shorts_from_low_halves(uints low, uints high) {
    return (shorts)_mm512_permutex2var_epi16((__m512i)low, (__m512i)(2 * even_lanes * 0x10001 + 0x20000),
                                             (__m512i)high);
}

VECTOR_FUNCTION uints uints_from_shorts(shorts value, bool second) {
    return (uints)_mm512_cvtepi16_epi32(second ? _mm512_extracti64x4_epi64((__m512i)value, 1)
                                               : _mm512_castsi512_si256((__m512i)value));
}

VECTOR_FUNCTION shorts shorts_high_product(shorts a, shorts b) {
    return (shorts)_mm512_mulhi_epi16((__m512i)a, (__m512i)b);
}

VECTOR_FUNCTION bool shorts_any_above(shorts a, shorts b) {
    return _mm512_cmpgt_epi16_mask((__m512i)a, (__m512i)b) != 0;
}

VECTOR_FUNCTION uchars uchars_min(uchars a, uchars b) {
    return (uchars)_mm512_min_epu8((__m512i)a, (__m512i)b);
}

VECTOR_FUNCTION uchars uchars_spread_least(uchars value) {
    __m256i half =
        _mm256_min_epu8(_mm512_castsi512_si256((__m512i)value), _mm512_extracti64x4_epi64((__m512i)value, 1));
    __m128i quarter = _mm_min_epu8(_mm256_castsi256_si128(half), _mm256_extracti128_si256(half, 1));
    return (uchars)_mm512_broadcastb_epi8(
        _mm_minpos_epu16(_mm_min_epu8(quarter, _mm_srli_epi16(quarter, 8))));
}

VECTOR_FUNCTION uchars uchars_from_before(uchars before, uchars value) {
    return (uchars)_mm512_alignr_epi8((__m512i)value, _mm512_alignr_epi64((__m512i)value, (__m512i)before, 6),
                                      15);
}

VECTOR_FUNCTION uchars uchars_from_after(uchars value, uchars after) {
    return (uchars)_mm512_alignr_epi8(_mm512_alignr_epi64((__m512i)after, (__m512i)value, 2), (__m512i)value,
                                      1);
}

VECTOR_FUNCTION uchars uchars_table(const uint8_t *entries) {
    return (uchars)_mm512_broadcast_i32x4(_mm_loadu_si128((const __m128i *)entries));
}

VECTOR_FUNCTION uchars uchars_tables(const uint8_t *base, const uint32_t *offsets) {
    __m512i tables = (__m512i)uchars_table(base + offsets[0]);
    for (int i = 1; i < 4; i++)
        tables = _mm512_mask_broadcast_i32x4(tables, (__mmask16)(15 << 4 * i),
                                             _mm_loadu_si128((const __m128i *)(base + offsets[i])));
    return (uchars)tables;
}

VECTOR_FUNCTION uchars uchars_look_up(uchars table, uchars indices) {
    return (uchars)_mm512_shuffle_epi8((__m512i)table, (__m512i)indices);
}

VECTOR_FUNCTION uint64_t uchars_at_most(uchars a, uchars b) {
    return _mm512_cmple_epu8_mask((__m512i)a, (__m512i)b);
}
