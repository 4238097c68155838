/* patch.h's two sums in 256-bit vectors, for AVX2 and AVX-512. A vector holds two of the patch's rows. */
#pragma once

#include <immintrin.h>

enum { ROW_PAIRS = PATCH_SIDE / 2 };

VECTOR_FUNCTION __m256 row_mix(__m256 a, __m256 b, __m256 share) {
    return a + (b - a) * share;
}

VECTOR_FUNCTION __m256 row_between(const float *first, __m256 right) {
    return row_mix(_mm256_loadu_ps(first), _mm256_loadu_ps(first + 1), right);
}

/* The rest of align_blend. */
VECTOR_FUNCTION __m256i rows_round(__m256 upper, __m256 lower) {
    __m256i mixed = _mm256_packs_epi32(_mm256_cvttps_epi32(upper * 4080.0F + 0.5F),
                                       _mm256_cvttps_epi32(lower * 4080.0F + 0.5F));
    return _mm256_sub_epi16(_mm256_permute4x64_epi64(mixed, _MM_SHUFFLE(3, 1, 2, 0)),
                            _mm256_set1_epi16(2040));
}

/* `count` pairs of upright rows. */
VECTOR_FUNCTION void rows_sample(const float *first, ptrdiff_t width, float right, float down, int count,
                                 __m256i *rows) {
    __m256 across = _mm256_set1_ps(right), along = _mm256_set1_ps(down), top = row_between(first, across);
    UNROLL
    for (ptrdiff_t i = 0; i < count; i++) {
        __m256 middle = row_between(first + (2 * i + 1) * width, across),
               bottom = row_between(first + (2 * i + 2) * width, across);
        rows[i] = rows_round(row_mix(top, middle, along), row_mix(middle, bottom, along));
        top = bottom;
    }
}

VECTOR_FUNCTION __m256 pairs_gather(const float *base, const int32_t *at) {
    __m128 low =
        _mm_loadh_pi((__m128)_mm_loadl_epi64((const __m128i *)(base + at[0])), (const __m64 *)(base + at[1]));
    __m128 high =
        _mm_loadh_pi((__m128)_mm_loadl_epi64((const __m128i *)(base + at[4])), (const __m64 *)(base + at[5]));
    return _mm256_set_m128(high, low);
}

VECTOR_FUNCTION __m256 pairs_mix(const float *base, const int32_t *at, __m256 right) {
    __m256 a = pairs_gather(base, at), b = pairs_gather(base, at + 2);
    return row_mix(_mm256_shuffle_ps(a, b, _MM_SHUFFLE(2, 0, 2, 0)),
                   _mm256_shuffle_ps(a, b, _MM_SHUFFLE(3, 1, 3, 1)), right);
}

/* The grid without its corners: its rows' middle eight, and then its first and last column. */
enum { LINES = GRID_SIDE + 2 };

VECTOR_FUNCTION void lines_sample(plane image, point2 centre, warp2 warp, __m256i pairs[LINES / 2]) {
    const __m256 steps = {-3.5F, -2.5F, -1.5F, -0.5F, 0.5F, 1.5F, 2.5F, 3.5F}, zero = {0};
    const __m256 last_x = zero + (float)(image.width - 1), last_y = zero + (float)(image.height - 1);
    int32_t indices[LINES][PATCH_SIDE];
    __m256 rights[LINES], downs[LINES];
    UNROLL
    for (int i = 0; i < LINES; i++) {
        __m256 across = steps, along = steps;
        if (i < GRID_SIDE)
            along = _mm256_set1_ps((float)i - 4.5F);
        else
            across = _mm256_set1_ps(i == GRID_SIDE ? -4.5F : 4.5F);
        __m256 x = _mm256_min_ps(_mm256_max_ps(centre.x + (warp.xx * across + warp.xy * along), zero),
                                 last_x),
               y = _mm256_min_ps(_mm256_max_ps(centre.y + (warp.yx * across + warp.yy * along), zero),
                                 last_y);
        __m256i left = _mm256_min_epi32(_mm256_cvttps_epi32(x), _mm256_set1_epi32(image.width - 2)),
                top = _mm256_min_epi32(_mm256_cvttps_epi32(y), _mm256_set1_epi32(image.height - 2));
        _mm256_storeu_si256((__m256i *)indices[i],
                            _mm256_add_epi32(_mm256_mullo_epi32(top, _mm256_set1_epi32(image.width)), left));
        rights[i] = x - _mm256_cvtepi32_ps(left);
        downs[i] = y - _mm256_cvtepi32_ps(top);
    }
    KEEP_LOOP
    for (int pair = 0; pair < LINES / 2; pair++) {
        __m256 lines[2];
        for (int k = 0, i = 2 * pair; k < 2; k++, i++)
            lines[k] = row_mix(pairs_mix(image.pixels, indices[i], rights[i]),
                               pairs_mix(image.pixels + image.width, indices[i], rights[i]), downs[i]);
        pairs[pair] = rows_round(lines[0], lines[1]);
    }
}

/* The second row of one pair and the first of the next. */
VECTOR_FUNCTION __m256i rows_straddle(const __m256i *pairs) {
    return _mm256_permute2x128_si256(pairs[0], pairs[1], 0x21);
}

/* The middle eight of the grid's rows, and the patch's dx. */
VECTOR_FUNCTION void grid_sample(plane image, point2 centre, warp2 warp, __m256i grid[LINES / 2],
                                 __m256i dx[ROW_PAIRS]) {
    if (align_is_upright(image, centre, warp)) {
        sample_place first = align_slot_place(image, centre, warp, 0);
        __m256i left[GRID_SIDE / 2], right[GRID_SIDE / 2], change[GRID_SIDE / 2];
        rows_sample(image.pixels + first.index, image.width, first.right, first.down, GRID_SIDE / 2, left);
        rows_sample(image.pixels + first.index + 2, image.width, first.right, first.down, GRID_SIDE / 2,
                    right);
        for (int i = 0; i < GRID_SIDE / 2; i++) {
            grid[i] = _mm256_blend_epi16(_mm256_srli_si256(left[i], 2), _mm256_slli_si256(right[i], 2), 0x80);
            change[i] = _mm256_sub_epi16(right[i], left[i]);
        }
        for (int i = 0; i < ROW_PAIRS; i++)
            dx[i] = rows_straddle(change + i);
        return;
    }
    lines_sample(image, centre, warp, grid);
    __m256i sides = grid[GRID_SIDE / 2], first = _mm256_permute2x128_si256(sides, sides, 0x00),
            last = _mm256_permute2x128_si256(sides, sides, 0x11);
    UNROLL
    for (int i = 0; i < ROW_PAIRS; i++) {
        /* Spreads each row's own entry of a column over that row. */
        __m256i own = _mm256_set_m128i(_mm_set1_epi16((int16_t)(0x0302 + 0x0404 * i)),
                                       _mm_set1_epi16((int16_t)(0x0100 + 0x0404 * i)));
        __m256i rows = rows_straddle(grid + i);
        dx[i] = _mm256_sub_epi16(_mm256_alignr_epi8(_mm256_shuffle_epi8(last, own), rows, 2),
                                 _mm256_alignr_epi8(rows, _mm256_shuffle_epi8(first, own), 14));
    }
}

VECTOR_FUNCTION __m256i rows_dot(const __m256i *a, const __m256i *b) {
    return _mm256_add_epi32(_mm256_add_epi32(_mm256_madd_epi16(a[0], b[0]), _mm256_madd_epi16(a[1], b[1])),
                            _mm256_add_epi32(_mm256_madd_epi16(a[2], b[2]), _mm256_madd_epi16(a[3], b[3])));
}

/* Four gradients, of at most 4080 each, fit 16 bits. */
VECTOR_FUNCTION __m256i rows_total(const __m256i *rows) {
    return _mm256_madd_epi16(
        _mm256_add_epi16(_mm256_add_epi16(rows[0], rows[1]), _mm256_add_epi16(rows[2], rows[3])),
        _mm256_set1_epi16(1));
}

VECTOR_FUNCTION __m128i lanes_add_up(__m256i a, __m256i b, __m256i c, __m256i d) {
    __m256i ab = _mm256_add_epi32(_mm256_unpacklo_epi32(a, b), _mm256_unpackhi_epi32(a, b)),
            cd = _mm256_add_epi32(_mm256_unpacklo_epi32(c, d), _mm256_unpackhi_epi32(c, d)),
            all = _mm256_add_epi32(_mm256_unpacklo_epi64(ab, cd), _mm256_unpackhi_epi64(ab, cd));
    return _mm_add_epi32(_mm256_castsi256_si128(all), _mm256_extracti128_si256(all, 1));
}

VECTOR_FUNCTION int32_t lane_total(__m256i a) {
    return _mm_cvtsi128_si32(lanes_add_up(a, a, a, a));
}

VECTOR_FUNCTION void rows_load(const int16_t *from, __m256i rows[ROW_PAIRS]) {
    for (int i = 0; i < ROW_PAIRS; i++)
        rows[i] = _mm256_loadu_si256((const __m256i *)from + i);
}

VECTOR_FUNCTION void align_patch_sums(plane image, point2 centre, warp2 warp, int16_t *shared,
                                      align_patch *patch, int32_t sums[9]) {
    (void)shared;
    __m256i grid[LINES / 2], values[ROW_PAIRS], dx[ROW_PAIRS], dy[ROW_PAIRS];
    grid_sample(image, centre, warp, grid, dx);
    for (int i = 0; i < ROW_PAIRS; i++) {
        values[i] = rows_straddle(grid + i);
        dy[i] = _mm256_sub_epi16(grid[i + 1], grid[i]);
        _mm256_storeu_si256((__m256i *)patch->values + i, values[i]);
        _mm256_storeu_si256((__m256i *)patch->dx + i, dx[i]);
        _mm256_storeu_si256((__m256i *)patch->dy + i, dy[i]);
    }
    _mm_storeu_si128((__m128i *)sums, lanes_add_up(rows_total(values), rows_total(dx), rows_total(dy),
                                                   rows_dot(values, values)));
    _mm_storeu_si128((__m128i *)sums + 1, lanes_add_up(rows_dot(dx, values), rows_dot(dy, values),
                                                       rows_dot(dx, dx), rows_dot(dx, dy)));
    sums[8] = lane_total(rows_dot(dy, dy));
}

VECTOR_FUNCTION void align_step_sums(const align_patch *patch, plane image, point2 at, int32_t sums[5]) {
    float x = floorf(at.x - 3.5F), y = floorf(at.y - 3.5F);
    int left = (int)x, top = (int)y;
    __m256i seen[ROW_PAIRS], values[ROW_PAIRS], dx[ROW_PAIRS], dy[ROW_PAIRS];
    if (left >= 0 && left < image.width - PATCH_SIDE && top >= 0 && top < image.height - PATCH_SIDE) {
        rows_sample(image.pixels + (ptrdiff_t)top * image.width + left, image.width, (at.x - 3.5F) - x,
                    (at.y - 3.5F) - y, ROW_PAIRS, seen);
    } else {
        int16_t at_edge[PATCH_PIXELS];
        align_sample(image, at, at_edge);
        rows_load(at_edge, seen);
    }
    rows_load(patch->values, values);
    rows_load(patch->dx, dx);
    rows_load(patch->dy, dy);
    sums[0] = lane_total(rows_total(seen));
    _mm_storeu_si128((__m128i *)(sums + 1), lanes_add_up(rows_dot(seen, seen), rows_dot(seen, values),
                                                         rows_dot(seen, dx), rows_dot(seen, dy)));
}
