/* The CPU's detector. Its loops have no branches, so the same source is the reference and, compiled for a
 * wider instruction set, its vector twin. */
#pragma once

#include "stages/binary/cpu.h"

MATHS_FUNCTION void row_extend(uint16_t *row, int width, int reach) {
    for (int i = 1; i <= reach; i++) {
        row[-i] = row[0];
        row[width - 1 + i] = row[width - 1];
    }
}

static void base_extend(uint16_t *base, int width, int height, ptrdiff_t pitch) {
    for (int y = 0; y < height; y++)
        row_extend(base + y * pitch, width, BLUR_REACH);
    uint16_t *top = base - BLUR_REACH, *bottom = top + (height - 1) * pitch;
    size_t bytes = (size_t)(width + 2 * BLUR_REACH) * sizeof *base;
    for (int i = 1; i <= BLUR_REACH; i++) {
        memcpy(top - i * pitch, top, bytes);
        memcpy(bottom + i * pitch, bottom, bytes);
    }
}

static void first_base_make(const scale_space *space, const uint8_t *restrict pixels, uint16_t *restrict base,
                            uint16_t *restrict sums) {
    ptrdiff_t width = space->width, base_width = octave_width(space, 0);
    sums += 2;
    for (int y = 0; y < octave_height(space, 0); y++, base += space->pitch) {
        const uint8_t *rows[5];
        for (int k = 0; k < 5; k++)
            rows[k] = pixels + int_clamp(2 * y + k - 2, 0, space->height - 1) * width;
        for (ptrdiff_t x = 0; x < width; x++)
            sums[x] = (uint16_t)binomial_sum(rows[0][x], rows[1][x], rows[2][x], rows[3][x], rows[4][x]);
        row_extend(sums, space->width, 2);
        for (ptrdiff_t x = 0; x < base_width; x++) {
            const uint16_t *at = sums + 2 * x;
            base[x] = base_from_pixels((uint16_t)binomial_sum(at[-2], at[-1], at[0], at[1], at[2]));
        }
    }
}

/* `from` has been extended. */
static void next_base_make(const uint16_t *restrict from, uint16_t *restrict base, ptrdiff_t width,
                           int height, ptrdiff_t pitch, uint32_t *restrict sums) {
    for (int y = 0; y < height; y++, base += pitch, from += 2 * pitch) {
        for (ptrdiff_t x = 0; x < 2 * width + 3; x++) {
            const uint16_t *at = from + x - 2;
            sums[x] = binomial_sum(at[-2 * pitch], at[-pitch], at[0], at[pitch], at[2 * pitch]);
        }
        for (ptrdiff_t x = 0; x < width; x++) {
            const uint32_t *at = sums + 2 * x;
            base[x] = base_from_samples(binomial_sum(at[0], at[1], at[2], at[3], at[4]));
        }
    }
}

/* Whole runs of this many samples leave a compiler no odd ones to do singly. A row has room for them. */
enum { RUN_SAMPLES = 32 };

MATHS_FUNCTION ptrdiff_t whole_runs(int samples) {
    return (samples + RUN_SAMPLES - 1) & -RUN_SAMPLES;
}

/* Whoever includes this file defines these two. The first blurs whole runs. The second gives a bit for each
 * of a run's samples that beats its own layer. */
MATHS_FUNCTION void row_blur(const uint16_t *from, uint16_t *to, ptrdiff_t count, ptrdiff_t spacing,
                             int layer);
MATHS_FUNCTION uint32_t run_find_peaks(const float *responses, int pitch, float bar);

/* Row `y` of a layer, with its margins. Their outer samples are wrong, but no later layer needs those. */
MATHS_FUNCTION void layer_row_make(const scale_space *space, uint16_t *planes, int octave, int layer, int y,
                                   uint16_t *halfway) {
    int start = y * space->pitch - SPACE_MARGIN_COLUMNS, spacing = blur_spacing(layer);
    ptrdiff_t count = whole_runs(octave_width(space, octave) + SPACE_MARGIN_COLUMNS + BLUR_REACH);
    row_blur(planes + layer_origin(space, octave, layer == 0 ? BASE_PLANE : layer - 1) + start, halfway,
             count, (ptrdiff_t)spacing * space->pitch, layer);
    row_blur(halfway, planes + layer_origin(space, octave, layer) + start, count, spacing, layer);
}

/* Each layer follows the one before by a few rows, which are still in the cache. */
static void layers_make(const scale_space *space, uint16_t *planes, int octave, uint16_t *halfway) {
    int height = octave_height(space, octave);
    for (int y = -BLUR_REACH; y < height + BLUR_REACH; y++) {
        int rim = 0;
        UNROLL
        for (int layer = 0; layer < SPACE_LAYERS; layer++) {
            rim += 2 * blur_spacing(layer);
            if (y - rim >= rim - BLUR_REACH)
                layer_row_make(space, planes, octave, layer, y - rim, halfway + RUN_SAMPLES);
        }
    }
}

static void build_loop(const scale_space *space, const binary_side *side, void *scratch) {
    for (int octave = 0; octave < SPACE_OCTAVES; octave++) {
        int width = octave_width(space, octave), height = octave_height(space, octave);
        uint16_t *base = side->planes + layer_origin(space, octave, BASE_PLANE);
        if (octave == 0)
            first_base_make(space, side->pixels, base, scratch);
        else
            next_base_make(side->planes + layer_origin(space, octave - 1, BASE_PLANE), base, width, height,
                           space->pitch, (uint32_t *)scratch + 2 * (ptrdiff_t)space->pitch);
        base_extend(base, width, height, space->pitch);
        layers_make(space, side->planes, octave, scratch);
    }
}

MATHS_FUNCTION void row_respond(const uint16_t *restrict samples, float *restrict responses, ptrdiff_t count,
                                int pitch, int layer) {
    for (ptrdiff_t x = 0; x < count; x++)
        responses[x] = blob_response(samples + x, pitch, layer);
}

/* Appends the places in a row that beat their own layer, and returns the end of the list. */
static uint16_t *row_find_peaks(const float *restrict responses, int count, int pitch, float bar,
                                uint16_t *found) {
    for (int start = 0; start < count; start += RUN_SAMPLES) {
        for (uint32_t bits = run_find_peaks(responses + start, pitch, bar); bits; bits &= bits - 1) {
            int x = start + __builtin_ctz(bits);
            *found = (uint16_t)x;
            found += x < count;
        }
    }
    return found;
}

static void search_loop(const scale_space *space, const binary_side *side, int octave, item_range rows,
                        offers *offers, void *scratch) {
    ptrdiff_t pitch = space->pitch;
    int width = octave_width(space, octave);
    float *responses = scratch; /* [row][layer][pitch] */
    uint16_t *found = (uint16_t *)(responses + (BINARY_SCRATCH_ROWS - 1) * pitch);
    for (int y = rows.first - 1; y <= rows.end; y++) {
        float *row = responses + 2 * pitch * (y - rows.first + 1);
        const uint16_t *samples = side->planes + layer_origin(space, octave, 1) + y * pitch;
        row_respond(samples, row, whole_runs(width), space->pitch, 1);
        row_respond(samples + space->plane, row + pitch, whole_runs(width), space->pitch, 2);
        for (int layer = 1; y > rows.first && layer <= 2; layer++) {
            const float *own = row + (layer - 3) * pitch + PEAK_MARGIN,
                        *other = row - layer * pitch + PEAK_MARGIN;
            const uint16_t *end = row_find_peaks(own, width - 2 * PEAK_MARGIN, 2 * space->pitch,
                                                 selection_bar(offers->selection), found);
            for (const uint16_t *x = found; x < end; x++) {
                blob_peak peak = {octave,           layer,    *x + PEAK_MARGIN, y - 1, own + *x,
                                  2 * space->pitch, other[*x]};
                keypoint point;
                if (beats_other_layer(own[*x], layer, other + *x, 2 * space->pitch) &&
                    peak_to_keypoint(space, side->planes, &side->mask, &peak, &point))
                    offers_add(offers, &point);
            }
        }
    }
}
