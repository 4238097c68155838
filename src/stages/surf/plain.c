/* The reference SURF kernels: the definition, step by step, with no short cuts. */
#include "stages/surf/loops.h"

void detect_accept(const detect_band *band, const float *cube, int layer, int column, int row,
                   offers *offers) {
    keypoint point;
    if (!surf_refine(cube, band->octave, layer, column, row, &point) ||
        !surf_mask_allows(&band->mask, layer, column, row, &point))
        return;
    surf_filter filter = surf_filter_make(band->octave, layer);
    point.laplacian = surf_laplacian(surf_hessian_at(&band->integral, band->octave, &filter, column, row));
    offers_add(offers, &point);
}

/* Scratch holds the last three rows of every layer. */
static float *response_row(const detect_band *band, float *scratch, int layer, int row) {
    return scratch + (ptrdiff_t)(layer * 3 + row % 3) * band->integral.stride;
}

static void respond_row(const detect_band *band, float *scratch, int layer, int row) {
    int columns = band->integral.width >> band->octave, rows = band->integral.height >> band->octave;
    surf_filter filter = surf_filter_make(band->octave, layer);
    if (row < filter.margin || row >= rows - filter.margin)
        return;
    float *responses = response_row(band, scratch, layer, row);
    for (int column = filter.margin; column < columns - filter.margin; column++)
        responses[column] =
            surf_response(surf_hessian_at(&band->integral, band->octave, &filter, column, row), &filter);
}

static void search_row(const detect_band *band, float *scratch, int layer, int row, offers *offers) {
    int columns = band->integral.width >> band->octave, rows = band->integral.height >> band->octave;
    int margin = surf_candidate_margin(layer);
    if (row < margin || row >= rows - margin)
        return;
    const float *around[9];
    for (int i = 0; i < 9; i++)
        around[i] = response_row(band, scratch, layer + i / 3 - 1, row + i % 3 - 1);
    for (int column = margin; column < columns - margin; column++) {
        float cube[CUBE_SIZE], response = around[4][column];
        bool is_maximum = response > offers->selection->threshold;
        for (int i = 0; i < CUBE_SIZE && is_maximum; i++) {
            cube[i] = around[i / 3][column + i % 3 - 1];
            is_maximum = i == CUBE_CENTRE || response > cube[i];
        }
        if (is_maximum)
            detect_accept(band, cube, layer, column, row, offers);
    }
}

static void plain_detect(const detect_band *band, offers *offers, float *scratch) {
    for (int row = band->first_row - 1; row <= band->end_row; row++) {
        for (int layer = 0; layer <= band->layers + 1; layer++)
            respond_row(band, scratch, layer, row);
        for (int layer = 1; layer <= band->layers && row > band->first_row; layer++)
            search_row(band, scratch, layer, row - 1, offers);
    }
}

static float plain_orient(const integral_image *integral, const surf_tables *tables, const keypoint *point) {
    surf_wavelets wavelets = surf_wavelets_make(point);
    surf_vector windows[SURF_WINDOWS] = {0};
    for (int i = 0; i < SURF_WAVELETS; i++) {
        int start = surf_wavelet_start(&wavelets, integral, tables->wavelet_i[i], tables->wavelet_j[i]);
        if (start < 0)
            continue;
        surf_vector haar = surf_haar(integral->sums + start, integral->stride, wavelets.half);
        int32_t x = surf_weigh(haar.x, tables->wavelet_weight[i], &wavelets);
        int32_t y = surf_weigh(haar.y, tables->wavelet_weight[i], &wavelets);
        int direction = surf_direction(haar.x, haar.y);
        for (int window = 0; window < SURF_WINDOWS; window++) {
            int away = int_abs(direction - 5 * window);
            if (int_min(away, 360 - away) <= SURF_WINDOW_REACH) {
                windows[window].x += x;
                windows[window].y += y;
            }
        }
    }
    surf_vector best = windows[0];
    for (int i = 1; i < SURF_WINDOWS; i++) {
        if (surf_window_strength(windows[i].x, windows[i].y) > surf_window_strength(best.x, best.y))
            best = windows[i];
    }
    return surf_window_angle(best.x, best.y);
}

static void plain_sample(const integral_image *integral, const surf_patch *patch,
                         int32_t cells[PATCH_SLOTS]) {
    for (int i = 0; i < SURF_CELLS; i++)
        cells[i] = surf_cell(integral, patch, i / SURF_PATCH, i % SURF_PATCH);
}

static void plain_resample(const surf_window *window, int32_t cells[PATCH_SLOTS]) {
    for (int i = 0; i < SURF_CELLS; i++)
        cells[i] = surf_window_cell(window, i / SURF_PATCH, i % SURF_PATCH);
}

static void plain_describe(const int32_t cells[PATCH_SLOTS], const surf_tables *tables, int length,
                           float *descriptor) {
    int32_t sums[SURF_MAX_LENGTH] = {0};
    for (int row = 0; row < SURF_GRADIENTS; row++) {
        for (int column = 0; column < SURF_GRADIENTS; column++) {
            int block = row / SURF_BLOCK * 4 + column / SURF_BLOCK;
            surf_add_gradient(&cells[row * SURF_PATCH + column], tables->gradient_weight[row][column],
                              length == SURF_MAX_LENGTH, &sums[block * length / 16]);
        }
    }
    surf_normalise(sums, length, descriptor);
}

const detect_loops detect_loops_scalar = {plan_integrate, plain_detect};
const describe_loops describe_loops_scalar = {plain_orient, plain_sample, plain_resample, plain_describe};
