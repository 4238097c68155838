/* The vector detector. It computes whole rows of only the layers that can hold candidates; the first and the
 * last layer are computed just around those samples that beat every other neighbour. */
#include "stages/surf/vector_filters.h"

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

typedef struct detector_sums {
    column_sums words;
    short_sums shorts;
} detector_sums;
_Static_assert(sizeof(detector_sums) <= DETECT_SUM_WORDS * sizeof(float), "they are in the scratch");

typedef struct detector {
    const detect_band *band;
    offers *offers;
    int columns, rows;
    int first_column, count; /* of the strip; its outer two samples are only neighbours */
    detector_sums *sums;
    float *responses; /* the strip's last three rows of each layer from 1 on */
    ptrdiff_t pitch;
    uint64_t runs[SURF_MAX_LAYERS + 1][2]; /* in a layer's last two rows, those that may pass the bar */
    surf_filter filters[SURF_MAX_LAYERS + 2];
} detector;

VECTOR_FUNCTION float *detector_row(const detector *detector, int layer, int row) {
    return detector->responses + ((layer - 1) * 3 + row % 3) * detector->pitch;
}

static void detector_respond(const detector *detector, int layer, int row, float *responses) {
    const integral_image *integral = &detector->band->integral;
    const surf_filter *filter = &detector->filters[layer];
    int octave = detector->band->octave, margin = filter->margin,
        first = int_max(detector->first_column, margin),
        count = int_min(detector->first_column + detector->count, detector->columns - margin) - first;
    if (count < 1)
        return;
    const uint32_t *start = surf_filter_start(integral, octave, margin, first, row);
    responses += first - detector->first_column;
    column_sums *sums = &detector->sums->words;
    if (octave == 0) {
        respond(start, integral->stride, *filter, 0, count, sums, responses);
    } else if (octave == 1) {
        respond(start, integral->stride, *filter, 1, count, sums, responses);
    } else if (octave == 2) {
        respond(start, integral->stride, *filter, 2, count, sums, responses);
    } else if (octave == 3) {
        respond(start, integral->stride, *filter, 3, count, sums, responses);
    } else {
        /* Too few of a vector's lanes would be samples. */
        for (int i = 0; i < count; i++)
            responses[i] =
                surf_response(surf_hessian_from(start + (i << octave), integral->stride, filter), filter);
    }
}

/* Stores a row of a layer, and gives its runs that may pass the bar. */
static uint64_t detector_fill(const detector *detector, int layer, int row) {
    int margin = surf_filter_margin(layer), count = detector->count;
    if (row < margin || row >= detector->rows - margin)
        return 0;
    float *responses = detector_row(detector, layer, row), bar = selection_bar(detector->offers->selection);
    short_sums *sums = &detector->sums->shorts;
    uint64_t runs = 0;
    if (detector->band->octave == 0 && layer <= SHORT_LAYERS &&
        (layer == 1 ? short_respond(sums, 1, row, count, bar, responses, &runs)
                    : short_respond(sums, 2, row, count, bar, responses, &runs)))
        return runs;
    detector_respond(detector, layer, row, responses);
    for (ptrdiff_t run = divide_up(count, RUN) - 1; run >= 0; run--) {
        /* Not by a maximum, which a NaN that is left over past the row's end would spoil. */
        unsigned above = floats_above(floats_load(responses + run * RUN), (floats){0} + bar) |
                         floats_above(floats_load(responses + run * RUN + LANES), (floats){0} + bar);
        runs = 2 * runs + (above != 0);
    }
    return runs;
}

/* These two fill one layer of a cube, and tell whether `response` is above all nine. */

VECTOR_FUNCTION bool beats_stored(const detector *detector, int layer, int column, int row, float response,
                                  float *square) {
    bool beats = true;
    for (int y = 0; y < 3; y++) {
        const float *stored =
            detector_row(detector, layer, row + y - 1) + (column - 1 - detector->first_column);
        for (int x = 0; x < 3; x++) {
            square[3 * y + x] = stored[x];
            beats &= response > stored[x];
        }
    }
    return beats;
}

/* The responses of three samples in a row. Up to octave 1 they are lanes of one short vector, which seldom
 * crosses a cache line. */
VECTOR_FUNCTION void respond_to_three(const uint32_t *start, int stride, int octave,
                                      const surf_filter *filter, float three[3]) {
#define AT(x, y) (*(const words *)(start + (ptrdiff_t)filter->line[y] * stride + filter->line[x]))
#define REAL(sums) __builtin_convertvector((signed_words)(sums), reals)
#define RESPOND_IN(lanes)                                                                                    \
    do {                                                                                                     \
        typedef uint32_t words __attribute__((vector_size(4 * (lanes)), aligned(4), may_alias));             \
        typedef int32_t signed_words __attribute__((vector_size(4 * (lanes))));                              \
        typedef float reals __attribute__((vector_size(4 * (lanes))));                                       \
        reals dxx = REAL(SURF_ROW_LOBES(AT, 7) - SURF_ROW_LOBES(AT, 2)),                                     \
              dyy = REAL(SURF_COLUMN_LOBES(AT, 7) - SURF_COLUMN_LOBES(AT, 2)),                               \
              dxy = REAL(SURF_SIGNS(SURF_ROW_SIGNS(AT, 1), SURF_ROW_SIGNS(AT, 4), SURF_ROW_SIGNS(AT, 5),     \
                                    SURF_ROW_SIGNS(AT, 8))),                                                 \
              responses = SURF_RESPONSE(dxx, dyy, dxy, *filter);                                             \
        for (int x = 0; x < 3; x++)                                                                          \
            three[x] = responses[x * (lanes) / 4];                                                           \
    } while (0)
    if (octave == 0)
        RESPOND_IN(4);
    else if (octave == 1)
        RESPOND_IN(8);
    else
        for (int x = 0; x < 3; x++)
            three[x] = surf_response(surf_hessian_from(start + (x << octave), stride, filter), filter);
#undef RESPOND_IN
#undef REAL
#undef AT
}

VECTOR_FUNCTION bool beats_filter(const integral_image *integral, int octave, const surf_filter *filter,
                                  int column, int row, float response, float *square) {
    static const int likeliest_first[3] = {1, 0, 2};
#pragma GCC unroll 1
    for (int k = 0; k < 3; k++) {
        int y = likeliest_first[k];
        const uint32_t *start = surf_filter_start(integral, octave, filter->margin, column - 1, row + y - 1);
        float three[3];
        respond_to_three(start, integral->stride, octave, filter, three);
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
    BEATS_CONSTANT(0, 1)
    BEATS_CONSTANT(0, 2)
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
    for (int i = 0; i < 3; i++) {
        float *square = cube + (ptrdiff_t)i * CUBE_LAYER;
        bool is_exact = true;
        for (int k = 0; k < CUBE_LAYER; k++)
            is_exact &= square[k] != UNDER_BAR;
        if (!is_exact)
            beats_computed(detector, layer - 1 + i, column, row, INFINITY, square);
    }
    detect_accept(detector->band, cube, layer, column, row, detector->offers);
}

VECTOR_FUNCTION floats most_of_three(const float *centre) {
    return floats_max(floats_max(floats_load(centre - 1), floats_load(centre + 1)), floats_load(centre));
}

static void detector_search(const detector *detector, int layer, int row, uint64_t runs) {
    int margin = surf_candidate_margin(layer);
    if (row < margin || row >= detector->rows - margin)
        return;
    const float *above = detector_row(detector, layer, row - 1), *own = detector_row(detector, layer, row),
                *below = detector_row(detector, layer, row + 1);
    floats bar = (floats){0} + selection_bar(detector->offers->selection);
    /* Peaks are rare and unpredictable, so they are gathered without a branch. */
    struct {
        int first;
        uint32_t peaks;
    } found[STRIP_SAMPLES / RUN];
    int count = 0;
    for (; runs; runs &= runs - 1) {
        int first = __builtin_ctzll(runs) * RUN;
        uint32_t peaks = 0;
        for (int i = 0; i < RUN; i += LANES) {
            int x = first + i;
            floats beside = floats_max(floats_max(floats_load(own + x - 1), floats_load(own + x + 1)), bar);
            floats around =
                floats_max(floats_max(most_of_three(above + x), most_of_three(below + x)), beside);
            peaks |= floats_above(floats_load(own + x), around) << i;
        }
        found[count].first = first;
        found[count].peaks = peaks;
        count += peaks != 0;
    }
    int left = detector->first_column, start = int_max(1, margin - left),
        end = int_min(detector->count - 1, detector->columns - margin - left);
    for (int i = 0; i < count; i++) {
        for (uint32_t peaks = found[i].peaks; peaks; peaks &= peaks - 1) {
            int x = found[i].first + __builtin_ctz(peaks);
            if (x >= start && x < end)
                detector_examine(detector, layer, left + x, row, own[x]);
        }
    }
}

static void detector_scan(detector *detector) {
    const detect_band *band = detector->band;
    int margin = surf_filter_margin(SHORT_LAYERS), copied = band->first_row - 1 - margin;
    for (int row = band->first_row - 1; row <= band->end_row; row++) {
        for (; band->octave == 0 && copied <= row + margin + 1; copied++)
            short_sums_add_row(&detector->sums->shorts, &band->integral, detector->first_column - margin,
                               copied, detector->count);
        for (int layer = 1; layer <= band->layers; layer++)
            detector->runs[layer][row % 2] = detector_fill(detector, layer, row);
        for (int layer = 1; layer <= band->layers && row > band->first_row; layer++)
            detector_search(detector, layer, row - 1, detector->runs[layer][(row - 1) % 2]);
    }
}

static void vector_detect(const detect_band *band, offers *offers, float *scratch) {
    detector detector = {
        .band = band,
        .offers = offers,
        .columns = band->integral.width >> band->octave,
        .rows = band->integral.height >> band->octave,
        .sums = (detector_sums *)scratch,
        .responses = scratch + DETECT_SUM_WORDS,
        .pitch = int_min(band->integral.stride, STRIP_SAMPLES) + RUN,
    };
    for (int layer = 0; layer <= band->layers + 1; layer++)
        detector.filters[layer] = surf_filter_make(band->octave, layer);
    int margin = surf_candidate_margin(1) - 1, end = detector.columns - margin;
    for (int first = margin; first + 2 < end; first += STRIP_SAMPLES - 2) {
        detector.first_column = first;
        detector.count = int_min(STRIP_SAMPLES, end - first);
        detector_scan(&detector);
    }
}

const detect_loops CPU_VARIANT(detect_loops) = {vector_integrate, vector_detect};
