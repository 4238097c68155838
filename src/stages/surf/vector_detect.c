/* The vector detector. It computes whole rows of only the layers that can hold candidates; the first and the
 * last layer are computed just around those samples that beat every other neighbour. */
#include "device/cpu/vector.h"
#include "stages/surf/loops.h"

static void vector_integrate(const plan *plan, const uint8_t *pixels, uint32_t *sums) {
    int width = plan->width, height = plan->height, stride = plan->integral_stride;
    memset(sums, 0, (size_t)(width + 1) * sizeof *sums);
    for (int y = 0; y < height; y++, pixels += width, sums += stride) {
        const uint32_t *above = sums + 1;
        uint32_t *row = sums + stride + 1;
        uints before = {0};
        int x = 0;
        row[-1] = 0;
        for (; x + LANES <= width; x += LANES) {
            uints running = uints_running_sum(pixels + x);
            uints_store(row + x, uints_load(above + x) + running + before);
            before += uints_spread_last(running);
        }
        for (uint32_t running = before[0]; x < width; x++) {
            running += pixels[x];
            row[x] = above[x] + running;
        }
    }
}

/* The three filters after their pass down the columns, for one row of samples. */
typedef struct column_sums {
    uint32_t *xx, *yy, *xy;
} column_sums;

typedef struct hessians {
    uints dxx, dyy, dxy;
} hessians;

VECTOR_FUNCTION void filter_columns(const uint32_t *top, int stride, int width, const surf_filter *filter,
                                    column_sums sums) {
    const uint32_t *rows[10];
    for (int i = 0; i < 10; i++)
        rows[i] = top + (ptrdiff_t)filter->line[i] * stride;
#define ROW(i) uints_load(rows[i] + x)
    for (int x = 0; x <= width; x += LANES) {
        uints_store(sums.xx + x, ROW(7) - ROW(2));
        uints_store(sums.yy + x, SURF_LOBES(ROW(0), ROW(3), ROW(6), ROW(9)));
        uints_store(sums.xy + x, SURF_SIGNS(ROW(1), ROW(4), ROW(5), ROW(8)));
    }
#undef ROW
}

/* The filters that start at LANES pixels in a row, from x. */
VECTOR_FUNCTION hessians filter_row(column_sums sums, const surf_filter *filter, ptrdiff_t x) {
#define AT(name, i) uints_load(sums.name + filter->line[i] + x)
    return (hessians){
        SURF_LOBES(AT(xx, 0), AT(xx, 3), AT(xx, 6), AT(xx, 9)),
        AT(yy, 7) - AT(yy, 2),
        SURF_SIGNS(AT(xy, 1), AT(xy, 4), AT(xy, 5), AT(xy, 8)),
    };
#undef AT
}

VECTOR_FUNCTION hessians hessians_evens(hessians low, hessians high) {
    return (hessians){uints_evens(low.dxx, high.dxx), uints_evens(low.dyy, high.dyy),
                      uints_evens(low.dxy, high.dxy)};
}

VECTOR_FUNCTION hessians filter_row_by_twos(column_sums sums, const surf_filter *filter, ptrdiff_t x) {
    return hessians_evens(filter_row(sums, filter, x), filter_row(sums, filter, x + LANES));
}

VECTOR_FUNCTION void respond(column_sums sums, surf_filter filter, int octave, int count, float *responses) {
    for (ptrdiff_t i = 0; i < count; i += LANES) {
        ptrdiff_t x = i << octave;
        hessians h = octave == 0   ? filter_row(sums, &filter, x)
                     : octave == 1 ? filter_row_by_twos(sums, &filter, x)
                                   : hessians_evens(filter_row_by_twos(sums, &filter, x),
                                                    filter_row_by_twos(sums, &filter, x + LANES + LANES));
        floats dxx = floats_from_signed(h.dxx), dyy = floats_from_signed(h.dyy),
               dxy = floats_from_signed(h.dxy);
        uints_store(responses + i, (uints)SURF_RESPONSE(dxx, dyy, dxy, filter));
    }
}

typedef struct detector {
    const detect_band *band;
    offers *offers;
    int columns, rows;
    float *scratch; /* three rows of column sums, then the last three rows of each layer from 1 on */
    ptrdiff_t pitch;
    surf_filter filters[SURF_MAX_LAYERS + 2];
} detector;

VECTOR_FUNCTION float *detector_row(const detector *detector, int layer, int row) {
    return detector->scratch + (layer * 3 + row % 3) * detector->pitch;
}

static void detector_respond(const detector *detector, int layer, int row) {
    const integral_image *integral = &detector->band->integral;
    const surf_filter *filter = &detector->filters[layer];
    int octave = detector->band->octave, margin = filter->margin, count = detector->columns - 2 * margin;
    if (row < margin || row >= detector->rows - margin)
        return;
    const uint32_t *top = surf_filter_start(integral, octave, margin, margin, row);
    float *responses = detector_row(detector, layer, row) + margin;
    if (octave > 2) {
        /* Too few of a vector's lanes would be samples. */
        for (int i = 0; i < count; i++)
            responses[i] =
                surf_response(surf_hessian_from(top + (i << octave), integral->stride, filter), filter);
        return;
    }
    uint32_t *words = (uint32_t *)detector->scratch;
    column_sums sums = {words, words + detector->pitch, words + 2 * detector->pitch};
    /* A piece of the row at a time, so that its sums are still in the L1 cache for the second pass. */
    enum { PIECE_PIXELS = 384 };
    _Static_assert(PIECE_PIXELS % (4 * LANES) == 0, "a piece is whole vectors in octave 2 too");
    for (int first = 0; first < count; first += PIECE_PIXELS >> octave) {
        int piece = int_min(PIECE_PIXELS >> octave, count - first);
        filter_columns(top + (first << octave), integral->stride, ((piece - 1) << octave) + filter->size,
                       filter, sums);
        if (octave == 0)
            respond(sums, *filter, 0, piece, responses + first);
        else if (octave == 1)
            respond(sums, *filter, 1, piece, responses + first);
        else
            respond(sums, *filter, 2, piece, responses + first);
    }
}

/* These two fill one layer of a cube, and tell whether `response` is above all nine. */

VECTOR_FUNCTION bool beats_stored(const detector *detector, int layer, int column, int row, float response,
                                  float *square) {
    bool beats = true;
    for (int y = 0; y < 3; y++) {
        const float *stored = detector_row(detector, layer, row + y - 1) + column - 1;
        for (int x = 0; x < 3; x++) {
            square[3 * y + x] = stored[x];
            beats &= response > stored[x];
        }
    }
    return beats;
}

/* The responses of the filters that start at LANES pixels in a row. */
VECTOR_FUNCTION floats respond_along(const uint32_t *start, ptrdiff_t stride, const surf_filter *filter) {
#define AT(x, y) uints_load(start + filter->line[y] * stride + filter->line[x])
    floats dxx = floats_from_signed(SURF_ROW_LOBES(AT, 7) - SURF_ROW_LOBES(AT, 2)),
           dyy = floats_from_signed(SURF_COLUMN_LOBES(AT, 7) - SURF_COLUMN_LOBES(AT, 2)),
           dxy = floats_from_signed(SURF_SIGNS(SURF_ROW_SIGNS(AT, 1), SURF_ROW_SIGNS(AT, 4),
                                               SURF_ROW_SIGNS(AT, 5), SURF_ROW_SIGNS(AT, 8)));
#undef AT
    return SURF_RESPONSE(dxx, dyy, dxy, *filter);
}

VECTOR_FUNCTION bool beats_filter(const integral_image *integral, int octave, const surf_filter *filter,
                                  int column, int row, float response, float *square) {
    static const int likeliest_first[3] = {1, 0, 2};
#pragma GCC unroll 1
    for (int k = 0; k < 3; k++) {
        int y = likeliest_first[k];
        const uint32_t *start = surf_filter_start(integral, octave, filter->margin, column - 1, row + y - 1);
        float three[3];
        if (2 << octave < LANES) {
            floats responses = respond_along(start, integral->stride, filter);
            for (int x = 0; x < 3; x++)
                three[x] = responses[x << octave];
        } else {
            for (int x = 0; x < 3; x++)
                three[x] =
                    surf_response(surf_hessian_from(start + (x << octave), integral->stride, filter), filter);
        }
        if ((response <= three[0]) | (response <= three[1]) | (response <= three[2]))
            return false;
        for (int x = 0; x < 3; x++)
            square[3 * y + x] = three[x];
    }
    return true;
}

/* With a constant octave and layer, the filter's corners become the loads' own offsets. */
static bool beats_computed(const detector *detector, int layer, int column, int row, float response,
                           float *square) {
    const detect_band *band = detector->band;
#define BEATS_CONSTANT(own_octave, own_layer)                                                                \
    if (band->octave == (own_octave) && layer == (own_layer)) {                                              \
        surf_filter filter = surf_filter_make(own_octave, own_layer);                                        \
        return beats_filter(&band->integral, own_octave, &filter, column, row, response, square);            \
    }
    BEATS_CONSTANT(0, 0)
    BEATS_CONSTANT(0, 3)
    BEATS_CONSTANT(1, 0)
    BEATS_CONSTANT(1, 3)
#undef BEATS_CONSTANT
    return beats_filter(&band->integral, band->octave, &detector->filters[layer], column, row, response,
                        square);
}

/* For a sample that beats its own layer's neighbours. */
static void detector_examine(const detector *detector, int layer, int column, int row, float response) {
    float cube[CUBE_SIZE], *below = cube, *own = below + CUBE_LAYER, *above = own + CUBE_LAYER;
    bool is_first = layer == 1, is_last = layer == detector->band->layers;
    if ((!is_first && !beats_stored(detector, layer - 1, column, row, response, below)) ||
        (!is_last && !beats_stored(detector, layer + 1, column, row, response, above)) ||
        (is_first && !beats_computed(detector, layer - 1, column, row, response, below)) ||
        (is_last && !beats_computed(detector, layer + 1, column, row, response, above)))
        return;
    beats_stored(detector, layer, column, row, response, own);
    detect_accept(detector->band, cube, layer, column, row, detector->offers);
}

VECTOR_FUNCTION floats most_of_three(const float *centre) {
    return floats_max(floats_max(floats_load(centre - 1), floats_load(centre + 1)), floats_load(centre));
}

static void detector_search(const detector *detector, int layer, int row) {
    int margin = surf_candidate_margin(layer), end = detector->columns - margin;
    if (row < margin || row >= detector->rows - margin)
        return;
    const float *above = detector_row(detector, layer, row - 1), *own = detector_row(detector, layer, row),
                *below = detector_row(detector, layer, row + 1);
    floats bar = (floats){0} + selection_bar(detector->offers->selection);
    /* Peaks are rare and unpredictable, so they are gathered 64 samples at a time. Once the bar has risen,
     * most such runs lie under it. */
    for (int first = margin; first < end; first += 64) {
        /* Not by a maximum, which a NaN that is left over past the row's end would spoil. */
        ints passed = {0};
        for (int i = 0; i < 64; i += LANES)
            passed |= floats_load(own + first + i) > bar;
        if (!floats_above((floats){0}, floats_from_signed((uints)passed)))
            continue;
        uint64_t peaks = 0;
        for (int i = 0; i < 64; i += LANES) {
            int x = first + i;
            floats beside = floats_max(floats_max(floats_load(own + x - 1), floats_load(own + x + 1)), bar);
            floats around =
                floats_max(floats_max(most_of_three(above + x), most_of_three(below + x)), beside);
            peaks |= (uint64_t)floats_above(floats_load(own + x), around) << i;
        }
        for (; peaks; peaks &= peaks - 1) {
            int column = first + __builtin_ctzll(peaks);
            if (column < end)
                detector_examine(detector, layer, column, row, own[column]);
        }
    }
}

static void vector_detect(const detect_band *band, offers *offers, float *scratch) {
    detector detector = {
        .band = band,
        .offers = offers,
        .columns = band->integral.width >> band->octave,
        .rows = band->integral.height >> band->octave,
        .scratch = scratch,
        .pitch = band->integral.stride + SCRATCH_ROW_SLACK,
    };
    for (int layer = 0; layer <= band->layers + 1; layer++)
        detector.filters[layer] = surf_filter_make(band->octave, layer);
    for (int row = band->first_row - 1; row <= band->end_row; row++) {
        for (int layer = 1; layer <= band->layers; layer++)
            detector_respond(&detector, layer, row);
        for (int layer = 1; layer <= band->layers && row > band->first_row; layer++)
            detector_search(&detector, layer, row - 1);
    }
}

const detect_loops CPU_VARIANT(detect_loops) = {vector_integrate, vector_detect};
