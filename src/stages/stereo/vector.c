/* The search along a row, in vectors. */
#include "device/cpu/vector.h"
#include "stages/stereo/search.h"

/* A patch with a spare tap in each row, and a spare row. Those weigh 0. */
enum { ROW_TAPS = STEREO_SIDE + 1, ALL = ROW_TAPS * ROW_TAPS };

#define WINDOW_ROW(down)                                                                                     \
    8 * (down), 12 * (down), 16 * (down), 16 * (down), 16 * (down), 12 * (down), 8 * (down), 0
static const float WINDOWS[ALL] = {WINDOW_ROW(2), WINDOW_ROW(3), WINDOW_ROW(4), WINDOW_ROW(4),
                                   WINDOW_ROW(4), WINDOW_ROW(3), WINDOW_ROW(2)};

VECTOR_FUNCTION uint64_t eight_bytes(const uint8_t *from) {
    uint64_t bytes;
    memcpy(&bytes, from, sizeof bytes);
    return bytes;
}

/* It reads only what the wide patch covers. */
VECTOR_FUNCTION void taps_read(const uint8_t *centre, int width, int spacing, int16_t values[ALL]) {
    const uint64_t evens = 0x00FF00FF00FF00FF;
    uint64_t words[ALL / 4] = {0};
    for (ptrdiff_t y = 0; y < STEREO_SIDE; y++) {
        const uint8_t *row = centre + stereo_tap_offset((int)y * STEREO_SIDE, width, spacing);
        if (spacing == 1) {
            words[y] = eight_bytes(row) << 8 >> 8;
        } else {
            words[2 * y] = eight_bytes(row) & evens;
            words[2 * y + 1] = eight_bytes(row + 5) >> 24 & evens;
        }
    }
    if (spacing == 2)
        memcpy(values, words, sizeof words);
    for (int i = 0; spacing == 1 && i < ALL; i++)
        values[i] = ((const uint8_t *)words)[i];
}

/* As stereo_patch_make, in loops without remainders or divisions of indices. */
VECTOR_FUNCTION void patch_make(const uint8_t *centre, int width, int spacing, stereo_patch *patch) {
    int16_t values[ALL], weights[ALL], weighted[ALL];
    int sum = 0, squares = 0, total = 0, weighted_sum = 0;
    taps_read(centre, width, spacing, values);
    for (int i = 0; i < ALL; i++) {
        sum += values[i];
        squares += values[i] * values[i];
    }
    float tolerance = stereo_tolerance(sum, squares);
    for (int i = 0, middle = *centre; i < ALL; i++) {
        float difference = (float)(values[i] - middle);
        weights[i] = (int16_t)round_to_int(WINDOWS[i] * tolerance / (tolerance + difference * difference));
    }
    for (int i = 0; i < ALL; i++) {
        total += weights[i];
        weighted_sum += weights[i] * values[i];
    }
    int mean = (weighted_sum + total / 2) / total;
    squares = 0;
    for (int i = 0; i < ALL; i++) {
        int16_t value = (int16_t)(values[i] - mean);
        weighted[i] = (int16_t)(weights[i] * value);
        squares += weighted[i] * value;
    }
    for (ptrdiff_t y = 0; y < STEREO_SIDE; y++) {
        size_t bytes = (y + 1 < STEREO_SIDE ? ROW_TAPS : STEREO_SIDE) * sizeof(int16_t);
        memcpy(patch->weight + y * STEREO_SIDE, weights + y * ROW_TAPS, bytes);
        memcpy(patch->weighted + y * STEREO_SIDE, weighted + y * ROW_TAPS, bytes);
    }
    stereo_patch_finish(patch, total, weighted_sum - mean * total, squares);
}

static void vector_patches(const uint8_t *centre, int width, stereo_patch patches[STEREO_PATCHES]) {
    patch_make(centre, width, 1, &patches[0]);
    patch_make(centre, width, 2, &patches[1]);
}

/* Two rows share each 32-bit word, so that one multiply-add takes two taps. The last pair's second row weighs
 * 0. */
enum { ROW_PAIRS = (STEREO_SIDE + 1) / 2 };

typedef struct paired_taps {
    uint32_t weights[ROW_PAIRS][ROW_TAPS], weighted[ROW_PAIRS][ROW_TAPS];
} paired_taps;

VECTOR_FUNCTION void taps_pair(const int16_t taps[STEREO_TAPS], uint32_t pairs[ROW_PAIRS][ROW_TAPS]) {
    for (int pair = 0; pair + 1 < ROW_PAIRS; pair++) {
        KEEP_LOOP
        for (int x = 0; x < ROW_TAPS; x++)
            pairs[pair][x] = (uint16_t)taps[2 * pair * STEREO_SIDE + x] |
                             (uint32_t)(uint16_t)taps[(2 * pair + 1) * STEREO_SIDE + x] << 16;
    }
    for (int x = 0; x < STEREO_SIDE; x++)
        pairs[ROW_PAIRS - 1][x] = (uint16_t)taps[STEREO_TAPS - STEREO_SIDE + x];
}

VECTOR_FUNCTION void patch_pair(const stereo_patch *patch, paired_taps *taps) {
    taps_pair(patch->weight, taps->weights);
    taps_pair(patch->weighted, taps->weighted);
}

VECTOR_FUNCTION void run_interleave(const uint8_t *upper, const uint8_t *lower, uint32_t *values,
                                    uint32_t *squares) {
    shorts both = (shorts)uints_from_byte_pairs(upper, lower) - STEREO_GREY;
    uints_store(values, (uints)both);
    uints_store(squares, (uints)(both * both));
}

/* The rows around `count` pixels from `first`, and then their squares: 2 ROW_PAIRS rows of `pitch` words. */
VECTOR_FUNCTION void rows_interleave(const uint8_t *first, int width, ptrdiff_t spacing, int count,
                                     float *rows, ptrdiff_t pitch) {
    ptrdiff_t pixels = count + (STEREO_SIDE - 1) * spacing;
    for (int pair = 0; pair < ROW_PAIRS; pair++) {
        const uint8_t *upper = first + stereo_tap_offset(2 * pair * STEREO_SIDE, width, (int)spacing),
                      *lower = pair + 1 < ROW_PAIRS ? upper + width * spacing : upper;
        uint32_t *values = (uint32_t *)(rows + pair * pitch),
                 *squares = (uint32_t *)(rows + (ROW_PAIRS + pair) * pitch);
        if (pixels < LANES) {
            uint8_t both[2][LANES] = {0};
            memcpy(both[0], upper, (size_t)pixels);
            memcpy(both[1], lower, (size_t)pixels);
            run_interleave(both[0], both[1], values, squares);
            continue;
        }
        ptrdiff_t last = pixels - LANES; /* it may overlap the one before it */
        for (ptrdiff_t x = 0; x < last; x += LANES)
            run_interleave(upper + x, lower + x, values + x, squares + x);
        run_interleave(upper + last, lower + last, values + last, squares + last);
    }
}

enum { BLOCK = 2 * LANES };

/* Puts the three sums of a block in place of the block's part of the first three rows. */
VECTOR_FUNCTION void block_sum(const paired_taps *taps, float *rows, ptrdiff_t pitch, ptrdiff_t spacing) {
    const float *values = rows, *squares = rows + ROW_PAIRS * pitch;
    dots sum[2] = {0}, square[2] = {0}, product[2] = {0};
#pragma GCC unroll 1
    for (int pair = 0; pair < ROW_PAIRS; pair++) {
        for (int x = 0; x < STEREO_SIDE; x++) {
            uints weight = (uints){0} + taps->weights[pair][x], tap = (uints){0} + taps->weighted[pair][x];
            for (ptrdiff_t k = 0; k < 2; k++) {
                ptrdiff_t at = pair * pitch + k * LANES + x * spacing;
                dots_add(&sum[k], uints_load(values + at), weight);
                dots_add(&product[k], uints_load(values + at), tap);
                dots_add(&square[k], uints_load(squares + at), weight);
            }
        }
    }
    for (ptrdiff_t k = 0; k < 2; k++) {
        uints_store(rows + k * LANES, (uints)dots_total(&sum[k]));
        uints_store(rows + pitch + k * LANES, (uints)dots_total(&square[k]));
        uints_store(rows + 2 * pitch + k * LANES, (uints)dots_total(&product[k]));
    }
}

/* A search's scores, and room for the rows around them. */
typedef struct row_scores {
    const uint8_t *first;
    int width, count;
    float *scores, *rows;
    ptrdiff_t pitch;
} row_scores;

/* Adds half the patch's score to those of the whole blocks from `start` to `end`. */
VECTOR_FUNCTION void blocks_score(const row_scores *row, const stereo_patch *patch, const paired_taps *taps,
                                  ptrdiff_t spacing, int start, int end) {
    ptrdiff_t pitch = row->pitch;
    float *rows = row->rows, *restrict scores = row->scores + start;
    rows_interleave(row->first + start, row->width, spacing, int_min(end, row->count) - start, rows, pitch);
    for (int i = 0; i < end - start; i += BLOCK)
        block_sum(taps, rows + i, pitch, spacing);
    const int32_t *sums = (const int32_t *)rows;
    KEEP_LOOP
    for (int i = 0; i < (end - start) / BLOCK * BLOCK; i++) {
        float score =
            scores[i] + 0.5F * stereo_correlation(patch, sums[i], sums[pitch + i], sums[2 * pitch + i]);
        scores[i] = start + i < row->count ? score : STEREO_NO_SCORE;
    }
}

VECTOR_FUNCTION float block_highest(const float *scores) {
    return floats_highest(floats_max(floats_load(scores), floats_load(scores + LANES)));
}

/* The dense patch adds at most this to a score, with room for rounding. */
#define MOST_OF_DENSE 0.502F

enum { MOST_BLOCKS = (IMAGE_MAX_SIDE + BLOCK - 1) / BLOCK };

/* The block with the highest bound. Floats that are not negative order as their bits do. */
VECTOR_FUNCTION int blocks_likeliest(const float *bounds, int count) {
    uint64_t best = 0;
    KEEP_LOOP
    for (int i = 0; i < count; i++) {
        uint64_t key = (uint64_t)float_to_bits(bounds[i]) << 32 | (uint32_t)i;
        best = key > best ? key : best;
    }
    return (int)(uint32_t)best;
}

/* Whether no match can be distinct. `known` are some of the peaks, `best` is the highest score so far, and
 * the others are at most `bound`. */
VECTOR_FUNCTION bool search_is_hopeless(stereo_peaks known, float best, float bound) {
    return !stereo_stands_out(best, best > known.best ? known.best : known.second) &&
           !stereo_stands_out(bound > best ? bound : best, known.best);
}

/* Of the scores above `bar`. */
VECTOR_FUNCTION stereo_peaks peaks_find(const row_scores *row, float bar, int first_column) {
    float *scores = row->scores;
    scores[-1] = scores[row->count] = STEREO_NO_SCORE;
    stereo_peaks peaks = stereo_peak(STEREO_NO_SCORE, 0);
    for (int start = 0; start < row->count; start += LANES) {
        floats own = floats_load(scores + start);
        floats beside = floats_max(floats_load(scores + start - 1), floats_load(scores + start + 1));
        for (unsigned found = floats_above(own, (floats){0} + bar) & ~floats_above(beside, own); found;
             found &= found - 1) {
            int i = start + __builtin_ctz(found);
            peaks = stereo_peaks_merge(peaks, stereo_peak(scores[i], first_column + i));
        }
    }
    return peaks;
}

/* The wide patch is scored everywhere. The dense one is then scored block by block, from the likeliest down,
 * for as long as one could change the outcome. */
static stereo_peaks vector_search(const stereo_patch *patches, const uint8_t *pixels, int width,
                                  stereo_range range, bool needs_second, float *scratch) {
    int count = range.last - range.first + 1, blocks = divide_up(count, BLOCK);
    ptrdiff_t pitch = (ptrdiff_t)(divide_up(count, LANES) + 4) * LANES;
    row_scores row = {pixels + range.first, width, count, scratch + LANES, scratch + pitch, pitch};
    memset(scratch, 0, (size_t)pitch * sizeof *scratch);
    paired_taps taps;
    patch_pair(&patches[1], &taps);
    blocks_score(&row, &patches[1], &taps, 2, 0, blocks * BLOCK);
    float bounds[MOST_BLOCKS]; /* 0 once a block is scored */
    for (ptrdiff_t i = 0; i < blocks; i++)
        bounds[i] = block_highest(row.scores + i * BLOCK) + MOST_OF_DENSE;

    patch_pair(&patches[0], &taps);
    stereo_peaks none = stereo_peak(STEREO_NO_SCORE, 0), known = none;
    float best = STEREO_NO_SCORE, least = STEREO_NO_SCORE;
    for (int i = 0; i < blocks; i++) {
        int block = blocks_likeliest(bounds, blocks), start = block * BLOCK;
        if (needs_second && search_is_hopeless(known, best, bounds[block]))
            return none;
        if (bounds[block] <= least)
            break;
        bounds[block] = 0;
        blocks_score(&row, &patches[0], &taps, 1, start, start + BLOCK);
        float highest = block_highest(row.scores + start);
        bool is_peak = (highest > row.scores[start]) & (highest > row.scores[start + BLOCK - 1]);
        known = stereo_peaks_merge(known, stereo_peak(is_peak ? highest : STEREO_NO_SCORE, start));
        best = highest > best ? highest : best;
        least = needs_second ? stereo_least_rival(best) : best;
    }
    return peaks_find(&row, least - 0.001F, range.first);
}

const stereo_loops CPU_VARIANT(stereo_loops) = {vector_patches, vector_search};
