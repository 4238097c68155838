/* The detector's responses along a row, in vectors. Each filter is a pass down the columns and then one along
 * the row. */
#pragma once

#include "device/cpu/vector.h"
#include "stages/surf/loops.h"

/* A band is searched in strips of so many samples, so that the rows of the integral under a filter are still
 * in the cache for the next rows' filters. A run is what a vector of 16-bit sums holds. */
enum { STRIP_SAMPLES = 256, RUN = 2 * LANES };
_Static_assert(STRIP_SAMPLES % RUN == 0 && STRIP_SAMPLES / RUN <= 64, "a word has a bit for each run");

/* Octave 3 has four sums for each sample of a strip and of the largest filter. The rest is for whole vectors.
 */
enum { MOST_COLUMNS = 4 * (STRIP_SAMPLES + 9 + 6 * SURF_MAX_LAYERS) + RUN };

/* The three filters after their pass down the columns. */
typedef struct column_sums {
    _Alignas(uints) uint32_t xx[MOST_COLUMNS], yy[MOST_COLUMNS], xy[MOST_COLUMNS];
} column_sums;

typedef struct hessians {
    uints dxx, dyy, dxy;
} hessians;

/* `at(i)` is the integral on grid line i, and `at(name, i)` the column sums. */
#define FILTER_DOWN(at)                                                                                      \
    { at(7) - at(2), SURF_LOBES(at(0), at(3), at(6), at(9)), SURF_SIGNS(at(1), at(4), at(5), at(8)) }
#define FILTER_ALONG(at)                                                                                     \
    {                                                                                                        \
        SURF_LOBES(at(xx, 0), at(xx, 3), at(xx, 6), at(xx, 9)), at(yy, 7) - at(yy, 2),                       \
            SURF_SIGNS(at(xy, 1), at(xy, 4), at(xy, 5), at(xy, 8))                                           \
    }

VECTOR_FUNCTION floats hessians_respond(hessians h, const surf_filter *filter) {
    floats dxx = floats_from_signed(h.dxx), dyy = floats_from_signed(h.dyy), dxy = floats_from_signed(h.dxy);
    return SURF_RESPONSE(dxx, dyy, dxy, *filter);
}

VECTOR_FUNCTION hessians filter_down(const uint32_t *top, ptrdiff_t stride, const surf_filter *filter) {
#define AT(i) uints_load(top + filter->line[i] * stride)
    return (hessians)FILTER_DOWN(AT);
#undef AT
}

/* The even lanes of both vectors if `line` is even, or else the odd ones. */
VECTOR_FUNCTION uints lanes_like(int line, uints low, uints high) {
    typedef uint64_t pairs __attribute__((vector_size(4 * LANES)));
    int shift = line % 2 * 32;
    return uints_evens((uints)((pairs)low >> shift), (uints)((pairs)high >> shift));
}

/* After octave 0, filters start on even columns, and the lines that one of the three uses along the row are
 * all even or all odd. With `halved`, the other columns are left out. */
VECTOR_FUNCTION void filter_columns(const uint32_t *top, int stride, int width, const surf_filter *filter,
                                    bool halved, column_sums *sums) {
    for (ptrdiff_t i = 0; i <= width >> halved; i += LANES) {
        hessians h = filter_down(top + (i << halved), stride, filter);
        if (halved) {
            hessians next = filter_down(top + 2 * i + LANES, stride, filter);
            h = (hessians){uints_evens(h.dxx, next.dxx), lanes_like(filter->line[2], h.dyy, next.dyy),
                           lanes_like(filter->line[1], h.dxy, next.dxy)};
        }
        uints_store(sums->xx + i, h.dxx);
        uints_store(sums->yy + i, h.dyy);
        uints_store(sums->xy + i, h.dxy);
    }
}

/* The filters that start at LANES sums in a row, from x. */
VECTOR_FUNCTION hessians filter_along(const column_sums *sums, const surf_filter *filter, bool halved,
                                      ptrdiff_t x) {
#define AT(name, i) uints_load(sums->name + (filter->line[i] >> halved) + x)
    return (hessians)FILTER_ALONG(AT);
#undef AT
}

VECTOR_FUNCTION hessians hessians_evens(hessians low, hessians high) {
    return (hessians){uints_evens(low.dxx, high.dxx), uints_evens(low.dyy, high.dyy),
                      uints_evens(low.dxy, high.dxy)};
}

VECTOR_FUNCTION hessians filter_by_twos(const column_sums *sums, const surf_filter *filter, ptrdiff_t x) {
    return hessians_evens(filter_along(sums, filter, true, x), filter_along(sums, filter, true, x + LANES));
}

/* For `count` samples, whose filters start from `start` on. */
VECTOR_FUNCTION void respond(const uint32_t *start, int stride, surf_filter filter, int octave, int count,
                             column_sums *sums, float *responses) {
    bool halved = octave > 0;
    int early = (int)((uintptr_t)start / sizeof *start % LANES); /* so that the loads are aligned */
    filter_columns(start - early, stride, early + ((count - 1) << octave) + filter.size, &filter, halved,
                   sums);
    for (ptrdiff_t i = 0; i < count; i += LANES) {
        ptrdiff_t x = (early >> halved) + (i << (octave - halved));
        hessians h = octave < 2   ? filter_along(sums, &filter, halved, x)
                     : octave < 3 ? filter_by_twos(sums, &filter, x)
                                  : hessians_evens(filter_by_twos(sums, &filter, x),
                                                   filter_by_twos(sums, &filter, x + RUN));
        uints_store(responses + i, (uints)hessians_respond(h, &filter));
    }
}

/* The sums of octave 0's first layers nearly always fit 16 bits, so twice as many are made at once, from a
 * copy of the low halves of the integral's last rows. */
enum { SHORT_LAYERS = 2, SHORT_ROWS = 22, SHORT_COLUMNS = STRIP_SAMPLES + 64 };

/* Stands for a response that is known only to be under the bar. */
#define UNDER_BAR (-INFINITY)

typedef struct short_hessians {
    ushorts dxx, dyy, dxy;
} short_hessians;

typedef struct short_sums {
    uint16_t integral[SHORT_ROWS][SHORT_COLUMNS]; /* a ring */
    uint16_t xx[SHORT_COLUMNS], yy[SHORT_COLUMNS], xy[SHORT_COLUMNS];
    short_hessians runs[STRIP_SAMPLES / RUN];
} short_sums;

/* Copies row `y` of the integral, from column `left` on, for `count` samples. */
VECTOR_FUNCTION void short_sums_add_row(short_sums *sums, const integral_image *integral, int left, int y,
                                        int count) {
    const uint32_t *row = integral->sums + (ptrdiff_t)y * integral->stride + left,
                   *later = row + (ptrdiff_t)2 * integral->stride;
    uint16_t *copy = sums->integral[(unsigned)y % SHORT_ROWS];
    for (int x = 0; x < count + surf_filter_size(0, SHORT_LAYERS); x += RUN) {
        /* The processor does not foresee the step to the next row. */
        for (int i = 0; i < RUN; i += 16)
            __builtin_prefetch(later + x + i);
        uints_store(copy + x,
                    (uints)shorts_from_low_halves(uints_load(row + x), uints_load(row + x + LANES)));
    }
}

VECTOR_FUNCTION void short_filter_columns(short_sums *sums, const surf_filter *filter, int top, int width) {
    const uint16_t *rows[10];
    unsigned first = (unsigned)top % SHORT_ROWS;
    UNROLL
    for (int i = 0; i < 10; i++) {
        unsigned row = first + (unsigned)filter->line[i];
        rows[i] = sums->integral[row < SHORT_ROWS ? row : row - SHORT_ROWS];
    }
    for (ptrdiff_t x = 0; x < width; x += RUN) {
#define AT(i) (ushorts) uints_load(rows[i] + x)
        short_hessians h = FILTER_DOWN(AT);
#undef AT
        uints_store(sums->xx + x, (uints)h.dxx);
        uints_store(sums->yy + x, (uints)h.dyy);
        uints_store(sums->xy + x, (uints)h.dxy);
    }
}

/* In units of 2^16 weight_xx_yy, a response is less than 1 above this. Both layers' weight_xy is over twice
 * that weight. */
VECTOR_FUNCTION shorts short_estimate(short_hessians h) {
    ushorts square = (ushorts)shorts_high_product((shorts)h.dxy, (shorts)h.dxy);
    return (shorts)((ushorts)shorts_high_product((shorts)h.dxx, (shorts)h.dyy) - square - square);
}

/* For `count` samples of `row`, of which the first is the last short layer's margin from the copy's first
 * column. Gives the exact responses, and a bit in `runs`, for each run that may have one above `bar`. The
 * others get UNDER_BAR. False if a sum may have overflowed. */
VECTOR_FUNCTION bool short_respond(short_sums *sums, int layer, int row, int count, float bar,
                                   float *responses, uint64_t *runs) {
    const surf_filter filter = surf_filter_make(0, layer);
    int early = surf_filter_margin(SHORT_LAYERS) - filter.margin;
    short_filter_columns(sums, &filter, row - filter.margin, early + count + filter.size);
    /* The eighth is room for rounding. */
    float units = floorf(bar * (0x1p-16F / filter.weight_xx_yy) - 1.125F);
    shorts least = (shorts){0} + (int16_t)float_clamp(units, INT16_MIN, INT16_MAX);
    /* A sum that has overflowed is at most `most`, and at least `wrapped`, as an unsigned number. */
    int most = 2 * 255 * filter.line[3] * (filter.line[7] - filter.line[2]), wrapped = 65536 - most;
    shorts lane;
    for (int i = 0; i < RUN; i++)
        lane[i] = (int16_t)i;
    uchars nearest = ~(uchars){0}, past_end = (uchars)(lane > (int16_t)((count - 1) % RUN));
    uint64_t found = 0;
    for (ptrdiff_t run = divide_up(count, RUN) - 1; run >= 0; run--) {
#define AT(name, i) (ushorts) uints_load(sums->name + early + filter.line[i] + run * RUN)
        short_hessians h = sums->runs[run] = (short_hessians)FILTER_ALONG(AT);
#undef AT
        nearest = uchars_min(nearest, uchars_min((uchars)(h.dxx - (uint16_t)wrapped),
                                                 (uchars)(h.dyy - (uint16_t)wrapped))) |
                  past_end;
        past_end = (uchars){0};
        found = 2 * found + shorts_any_above(short_estimate(h), least);
        for (int half = 0; half < 2; half++)
            uints_store(responses + run * RUN + (ptrdiff_t)half * LANES, (uints)((floats){0} + UNDER_BAR));
    }
    if (most > INT16_MAX && shorts_any_above((shorts){0} + (int16_t)((most - wrapped) / 256 + 1),
                                             (shorts)((ushorts)nearest >> 8)))
        return false;
    for (*runs = found; found; found &= found - 1) {
        ptrdiff_t run = __builtin_ctzll(found);
        short_hessians h = sums->runs[run];
        for (int half = 0; half < 2; half++) {
            hessians wide = {uints_from_shorts((shorts)h.dxx, half), uints_from_shorts((shorts)h.dyy, half),
                             uints_from_shorts((shorts)h.dxy, half)};
            uints_store(responses + run * RUN + (ptrdiff_t)half * LANES,
                        (uints)hessians_respond(wide, &filter));
        }
    }
    return true;
}
