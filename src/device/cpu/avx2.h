/* vector.h's operations for AVX2. */
#pragma once

#include <immintrin.h>

VECTOR_FUNCTION uints uints_running_sum(const uint8_t *bytes) {
    __m128i sums = _mm_cvtepu8_epi16(_mm_loadl_epi64((const __m128i *)bytes));
    sums = _mm_add_epi16(sums, _mm_slli_si128(sums, 2));
    sums = _mm_add_epi16(sums, _mm_slli_si128(sums, 4));
    sums = _mm_add_epi16(sums, _mm_slli_si128(sums, 8));
    return (uints)_mm256_cvtepu16_epi32(sums);
}

VECTOR_FUNCTION uints uints_from_byte_pairs(const uint8_t *low, const uint8_t *high) {
    return (uints)_mm256_cvtepu8_epi16(
        _mm_unpacklo_epi8(_mm_loadl_epi64((const __m128i *)low), _mm_loadl_epi64((const __m128i *)high)));
}

VECTOR_FUNCTION uints uints_spread_last(uints value) {
    return (uints)_mm256_permutevar8x32_epi32((__m256i)value, _mm256_set1_epi32(7));
}

VECTOR_FUNCTION uints uints_evens(uints low, uints high) {
    __m256 mixed = _mm256_shuffle_ps((__m256)low, (__m256)high, _MM_SHUFFLE(2, 0, 2, 0));
    return (uints)_mm256_permute4x64_epi64((__m256i)mixed, _MM_SHUFFLE(3, 1, 2, 0));
}

VECTOR_FUNCTION uints uints_odds(uints low, uints high) {
    __m256 mixed = _mm256_shuffle_ps((__m256)low, (__m256)high, _MM_SHUFFLE(3, 1, 3, 1));
    return (uints)_mm256_permute4x64_epi64((__m256i)mixed, _MM_SHUFFLE(3, 1, 2, 0));
}

VECTOR_FUNCTION __m128 two_pairs(const uint32_t *base, const uint32_t *offsets) {
    return _mm_loadh_pi((__m128)_mm_loadl_epi64((const __m128i *)(base + offsets[0])),
                        (const __m64 *)(base + offsets[1]));
}

/* Plain loads, because the gather instructions are slow on AMD and under Intel's Downfall microcode. */
VECTOR_FUNCTION __m256 four_pairs(const uint32_t *base, const uint32_t *offsets) {
    return _mm256_set_m128(two_pairs(base, offsets + 4), two_pairs(base, offsets));
}

VECTOR_FUNCTION void uints_gather_pairs(const uint32_t *base, const uint32_t *offsets, uints *first,
                                        uints *second) {
    __m256 a = four_pairs(base, offsets), b = four_pairs(base, offsets + 2);
    *first = (uints)_mm256_shuffle_ps(a, b, _MM_SHUFFLE(2, 0, 2, 0));
    *second = (uints)_mm256_shuffle_ps(a, b, _MM_SHUFFLE(3, 1, 3, 1));
}

struct dots {
    ints total;
};

VECTOR_FUNCTION void dots_add(dots *sums, uints a, uints b) {
    sums->total += (ints)_mm256_madd_epi16((__m256i)a, (__m256i)b);
    /* Or GCC does all of a loop's multiplications first, and runs out of registers. */
    __asm__("" : "+x"(sums->total));
}

VECTOR_FUNCTION ints dots_total(const dots *sums) {
    return sums->total;
}

VECTOR_FUNCTION ints ints_clamp(ints value, int low, int high) {
    return (ints)_mm256_min_epi32(_mm256_max_epi32((__m256i)value, _mm256_set1_epi32(low)),
                                  _mm256_set1_epi32(high));
}

VECTOR_FUNCTION floats floats_max(floats a, floats b) {
    return _mm256_max_ps(a, b);
}

VECTOR_FUNCTION float floats_highest(floats value) {
    __m128 half = _mm_max_ps(_mm256_castps256_ps128(value), _mm256_extractf128_ps(value, 1));
    half = _mm_max_ps(half, _mm_movehl_ps(half, half));
    return _mm_cvtss_f32(_mm_max_ss(half, _mm_movehdup_ps(half)));
}

VECTOR_FUNCTION unsigned floats_above(floats a, floats b) {
    return (unsigned)_mm256_movemask_ps(_mm256_cmp_ps(a, b, _CMP_GT_OQ));
}

VECTOR_FUNCTION uints uints_mean_of_halves(uints a, uints b) {
    return (uints)_mm256_avg_epu16((__m256i)a, (__m256i)b);
}

VECTOR_FUNCTION shorts shorts_from_low_halves(uints low, uints high) {
    __m256i mixed = _mm256_packus_epi32((__m256i)(low & 0xFFFF), (__m256i)(high & 0xFFFF));
    return (shorts)_mm256_permute4x64_epi64(mixed, _MM_SHUFFLE(3, 1, 2, 0));
}

VECTOR_FUNCTION uints uints_from_shorts(shorts value, bool second) {
    return (uints)_mm256_cvtepi16_epi32(second ? _mm256_extracti128_si256((__m256i)value, 1)
                                               : _mm256_castsi256_si128((__m256i)value));
}

VECTOR_FUNCTION shorts shorts_high_product(shorts a, shorts b) {
    return (shorts)_mm256_mulhi_epi16((__m256i)a, (__m256i)b);
}

VECTOR_FUNCTION bool shorts_any_above(shorts a, shorts b) {
    return _mm256_movemask_epi8((__m256i)(a > b)) != 0;
}

VECTOR_FUNCTION uchars uchars_min(uchars a, uchars b) {
    return (uchars)_mm256_min_epu8((__m256i)a, (__m256i)b);
}

VECTOR_FUNCTION uchars uchars_spread_least(uchars value) {
    __m128i half =
        _mm_min_epu8(_mm256_castsi256_si128((__m256i)value), _mm256_extracti128_si256((__m256i)value, 1));
    return (uchars)_mm256_broadcastb_epi8(_mm_minpos_epu16(_mm_min_epu8(half, _mm_srli_epi16(half, 8))));
}

VECTOR_FUNCTION uchars uchars_from_before(uchars before, uchars value) {
    __m256i middle = _mm256_permute2x128_si256((__m256i)before, (__m256i)value, 0x21);
    return (uchars)_mm256_alignr_epi8((__m256i)value, middle, 15);
}

VECTOR_FUNCTION uchars uchars_from_after(uchars value, uchars after) {
    __m256i middle = _mm256_permute2x128_si256((__m256i)value, (__m256i)after, 0x21);
    return (uchars)_mm256_alignr_epi8(middle, (__m256i)value, 1);
}

VECTOR_FUNCTION uchars uchars_table(const uint8_t *entries) {
    return (uchars)_mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)entries));
}

VECTOR_FUNCTION uchars uchars_tables(const uint8_t *base, const uint32_t *offsets) {
    return (uchars)_mm256_set_m128i(_mm_loadu_si128((const __m128i *)(base + offsets[1])),
                                    _mm_loadu_si128((const __m128i *)(base + offsets[0])));
}

VECTOR_FUNCTION uchars uchars_look_up(uchars table, uchars indices) {
    return (uchars)_mm256_shuffle_epi8((__m256i)table, (__m256i)indices);
}

VECTOR_FUNCTION uint64_t uchars_at_most(uchars a, uchars b) {
    return (uint32_t)_mm256_movemask_epi8((__m256i)(uchars_min(a, b) == a));
}
