/* The vector orientation and descriptor. Loops of a fixed length over the shared maths vectorise by
 * themselves. */
#include "device/cpu/vector.h"
#include "stages/surf/loops.h"

/* `changes` holds, for each slot, its window's sum less the one before, with x and y in the halves of one
 * word. */
static float strongest_window(const uint64_t changes[SURF_WINDOW_SLOTS]) {
    uint64_t slots[SURF_WINDOW_SLOTS], running = 0, *windows = slots + SURF_WINDOW_BIAS;
    for (int i = 0; i < SURF_WINDOW_SLOTS; i++)
        slots[i] = running += changes[i];
    for (int i = 0; i < SURF_WINDOW_BIAS; i++) {
        windows[i] += windows[SURF_WINDOWS + i];
        windows[SURF_WINDOWS - 1 - i] += windows[-1 - i];
    }
    int32_t x[SURF_WINDOWS], y[SURF_WINDOWS], strength[SURF_WINDOWS], most = 0;
    for (int i = 0; i < SURF_WINDOWS; i++) {
        x[i] = (int32_t)windows[i];
        y[i] = (int32_t)((windows[i] + 0x80000000U) >> 32); /* a negative x has borrowed from y */
        /* Floats that are not negative order as their bits do. */
        float value = surf_window_strength(x[i], y[i]);
        memcpy(&strength[i], &value, sizeof value);
        most = int_max(most, strength[i]);
    }
    int best = SURF_WINDOWS;
    for (int i = 0; i < SURF_WINDOWS; i++)
        best = int_min(best, strength[i] == most ? i : SURF_WINDOWS - 1);
    return surf_window_angle(x[best], y[best]);
}

static float vector_orient(const integral_image *integral, const surf_tables *tables, const keypoint *point) {
    surf_wavelets wavelets = surf_wavelets_make(point);
    int32_t start[SURF_WAVELET_SLOTS], x[SURF_WAVELET_SLOTS], y[SURF_WAVELET_SLOTS];
    int32_t first[SURF_WAVELET_SLOTS], last[SURF_WAVELET_SLOTS];
    integral_image copy = *integral; /* whose fields the loop may load ahead */
    for (int i = 0; i < SURF_WAVELET_SLOTS; i++) {
        start[i] = surf_wavelet_start(&wavelets, &copy, tables->wavelet_i[i], tables->wavelet_j[i]);
        x[i] = y[i] = 0;
    }
    for (int i = 0; i < SURF_WAVELETS; i++) {
        if (start[i] >= 0) {
            surf_vector haar = surf_haar(integral->sums + start[i], integral->stride, wavelets.half);
            x[i] = haar.x;
            y[i] = haar.y;
        }
    }
    for (int i = 0; i < SURF_WAVELET_SLOTS; i++) {
        int direction = surf_direction(x[i], y[i]);
        first[i] = surf_first_window(direction);
        last[i] = surf_last_window(direction);
        x[i] = surf_weigh(x[i], tables->wavelet_weight[i], &wavelets);
        y[i] = surf_weigh(y[i], tables->wavelet_weight[i], &wavelets);
    }
    uint64_t changes[SURF_WINDOW_SLOTS] = {0};
    for (int i = 0; i < SURF_WAVELETS; i++) {
        uint64_t both = (uint64_t)x[i] + ((uint64_t)y[i] << 32);
        changes[first[i]] += both;
        changes[last[i] + 1] -= both;
    }
    return strongest_window(changes);
}

enum { CELL_SLOTS = (SURF_CELLS + LANES - 1) / LANES * LANES };

/* The edges of every cell: where they lie between the integral's entries. */
typedef struct cell_corners {
    uint32_t offsets[4][CELL_SLOTS]; /* top left, top right, bottom left, bottom right */
    uint32_t left[CELL_SLOTS], right[CELL_SLOTS], top[CELL_SLOTS], bottom[CELL_SLOTS];
} cell_corners;

/* Returns the whole part of each coordinate, as integral_locate does, and stores the rest. */
VECTOR_FUNCTION uints split_coordinate(ints coordinate, int bits, int size, uint32_t *fractions) {
    ints whole = ints_clamp(coordinate >> bits, 0, size - 1);
    uints_store(fractions, (uints)(coordinate - (whole << bits)));
    return (uints)whole;
}

static void place_cells(integral_image integral, surf_patch patch, cell_corners *corners) {
    ints row = {0}, column;
    for (int i = 0; i < LANES; i++)
        column[i] = i;
    for (int i = 0; i < CELL_SLOTS; i += LANES) {
        ints x = SURF_CELL_X(patch, row, column), y = SURF_CELL_Y(patch, row, column);
        uint32_t stride = (uint32_t)integral.stride;
        uints left = split_coordinate(x, patch.bits, integral.width, corners->left + i);
        uints right = split_coordinate(x + patch.side, patch.bits, integral.width, corners->right + i);
        uints top = split_coordinate(y, patch.bits, integral.height, corners->top + i) * stride;
        uints bottom =
            split_coordinate(y + patch.side, patch.bits, integral.height, corners->bottom + i) * stride;
        uints_store(corners->offsets[0] + i, top + left);
        uints_store(corners->offsets[1] + i, top + right);
        uints_store(corners->offsets[2] + i, bottom + left);
        uints_store(corners->offsets[3] + i, bottom + right);
        column += LANES;
        ints wrapped = column >= SURF_PATCH;
        column -= wrapped & SURF_PATCH;
        row -= wrapped;
    }
}

VECTOR_FUNCTION uints corner_between(integral_image integral, const uint32_t *offsets, const uint32_t *right,
                                     const uint32_t *down, uints bits) {
    uints a, b, c, d;
    uints_gather_pairs(integral.sums, offsets, &a, &b);
    uints_gather_pairs(integral.sums + integral.stride, offsets, &c, &d);
    uints upper = SURF_LERP(a, b, uints_load(right), bits), lower = SURF_LERP(c, d, uints_load(right), bits);
    return SURF_LERP(upper, lower, uints_load(down), bits);
}

static void vector_sample(const integral_image *view, const surf_patch *patch, int32_t cells[PATCH_SLOTS]) {
    integral_image integral = *view;
    uints bits = (uints){0} + (uint32_t)patch->bits;
    _Alignas(64) cell_corners at;
    place_cells(integral, *patch, &at);
    for (int i = 0; i < CELL_SLOTS; i += LANES) {
        uints top_left = corner_between(integral, at.offsets[0] + i, at.left + i, at.top + i, bits);
        uints top_right = corner_between(integral, at.offsets[1] + i, at.right + i, at.top + i, bits);
        uints bottom_left = corner_between(integral, at.offsets[2] + i, at.left + i, at.bottom + i, bits);
        uints bottom_right = corner_between(integral, at.offsets[3] + i, at.right + i, at.bottom + i, bits);
        uints_store(cells + i, SURF_CELL_VALUE(top_left - top_right - bottom_left + bottom_right));
    }
}

enum { SAMPLE_SLOTS = (SURF_MAX_SAMPLES + LANES - 1) / LANES * LANES };

static void sample_row(surf_window window, int row, int32_t values[restrict SAMPLE_SLOTS]) {
    int count = divide_up(window.samples, LANES) * LANES;
    int32_t places[SAMPLE_SLOTS];
    float right[SAMPLE_SLOTS], down[SAMPLE_SLOTS];
    uint8_t squares[SAMPLE_SLOTS][4];
    for (int i = 0; i < count; i++)
        places[i] = surf_sample_place(&window, row, i, &right[i], &down[i]);
    for (int i = 0; i < count; i++) {
        memcpy(&squares[i][0], window.pixels + places[i], 2);
        memcpy(&squares[i][2], window.pixels + places[i] + window.width, 2);
    }
    for (int i = 0; i < count; i++) {
        int32_t packed; /* little-endian */
        memcpy(&packed, squares[i], sizeof packed);
        values[i] = surf_sample_blend(packed & 255, packed >> 8 & 255, packed >> 16 & 255, packed >> 24 & 255,
                                      right[i], down[i]);
    }
}

static void vector_resample(const surf_window *window, int32_t cells[PATCH_SLOTS]) {
    int samples = window->samples, sampled = -1;
    int32_t values[SAMPLE_SLOTS] = {0};
    for (int row = 0; row < SURF_PATCH; row++) {
        int32_t columns[SAMPLE_SLOTS] = {0};
        for (int i = surf_first_sample(row, samples); i < surf_end_sample(row, samples); i++) {
            if (i != sampled)
                sample_row(*window, sampled = i, values);
            int share = surf_sample_share(i, row, samples);
            for (int j = 0; j < samples; j++)
                columns[j] += values[j] * share;
        }
        for (int column = 0; column < SURF_PATCH; column++) {
            int32_t sum = 0;
            for (int j = surf_first_sample(column, samples); j < surf_end_sample(column, samples); j++)
                sum += columns[j] * surf_sample_share(j, column, samples);
            *cells++ = surf_window_mean(sum, samples);
        }
    }
}

VECTOR_FUNCTION void sum_blocks(const int32_t *cells, const surf_tables *tables, bool extended,
                                int32_t *sums) {
    enum { COLUMNS = (SURF_GRADIENTS + LANES - 1) / LANES * LANES };
    int kinds = extended ? 8 : 4;
    for (int first_row = 0; first_row < SURF_GRADIENTS; first_row += SURF_BLOCK) {
        int32_t columns[8][COLUMNS];
        for (int column = 0; column < COLUMNS; column++) {
            int32_t own[8] = {0};
#pragma GCC unroll 5
            for (int i = 0; i < SURF_BLOCK; i++)
                surf_add_gradient(&cells[(first_row + i) * SURF_PATCH + column],
                                  tables->gradient_weight[first_row + i][column], extended, own);
            for (int kind = 0; kind < kinds; kind++)
                columns[kind][column] = own[kind];
        }
        for (int column = 0; column < SURF_GRADIENTS; column += SURF_BLOCK) {
            for (int kind = 0; kind < kinds; kind++) {
                const int32_t *five = &columns[kind][column];
                *sums++ = five[0] + five[1] + five[2] + five[3] + five[4];
            }
        }
    }
}

static void vector_describe(const int32_t cells[PATCH_SLOTS], const surf_tables *tables, int length,
                            float *descriptor) {
    int32_t sums[SURF_MAX_LENGTH];
    if (length == SURF_MAX_LENGTH) {
        sum_blocks(cells, tables, true, sums);
        surf_normalise(sums, SURF_MAX_LENGTH, descriptor);
    } else {
        sum_blocks(cells, tables, false, sums);
        surf_normalise(sums, SURF_MAX_LENGTH / 2, descriptor);
    }
}

const describe_loops CPU_VARIANT(describe_loops) = {vector_orient, vector_sample, vector_resample,
                                                    vector_describe};
