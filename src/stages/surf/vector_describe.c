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

enum { WAVELET_SLOTS = (SURF_WAVELETS + LANES - 1) / LANES * LANES };

/* surf_haar of every wavelet, or zero for those outside the image. Only the loads and one subtraction for
 * each two are done a wavelet at a time. */
VECTOR_FUNCTION void wavelets_apply(integral_image integral, const surf_tables *tables,
                                    surf_wavelets wavelets, int32_t x[WAVELET_SLOTS],
                                    int32_t y[WAVELET_SLOTS]) {
    int32_t start[WAVELET_SLOTS];
    uint32_t at[WAVELET_SLOTS], falling[WAVELET_SLOTS], rising[WAVELET_SLOTS], down[WAVELET_SLOTS],
        across[WAVELET_SLOTS];
    for (int i = 0; i < WAVELET_SLOTS; i++) {
        start[i] = surf_wavelet_start(&wavelets, &integral, tables->wavelet_i[i], tables->wavelet_j[i]);
        at[i] = (uint32_t)int_max(start[i], 0);
    }
    ptrdiff_t half = 2 * wavelets.half <= int_min(integral.width, integral.height) ? wavelets.half : 0;
    const uint32_t *top = integral.sums, *middle = top + half * integral.stride,
                   *bottom = middle + half * integral.stride;
#pragma GCC unroll 2
    for (int i = 0; i < WAVELET_SLOTS; i++) {
        size_t k = at[i];
        __asm__("" : "+r"(k)); /* keeps the loop from being vectorised, with lanes put together one by one */
        falling[i] = (bottom + 2 * half)[k] - top[k];
        rising[i] = bottom[k] - (top + 2 * half)[k];
        down[i] = (bottom + half)[k] - (top + half)[k];
        across[i] = (middle + 2 * half)[k] - middle[k];
    }
    for (int i = 0; i < WAVELET_SLOTS; i++) {
        x[i] = start[i] < 0 ? 0 : (int32_t)(falling[i] + rising[i] - 2 * down[i]);
        y[i] = start[i] < 0 ? 0 : (int32_t)(rising[i] - falling[i] + 2 * across[i]);
    }
}

VECTOR_FUNCTION floats floats_choose(ints is_first, floats first, floats second) {
    return (floats)((is_first & (ints)first) | (~is_first & (ints)second));
}

/* atan2_degrees, for whole numbers. The compiler's own vectors for it have the polynomial once for each
 * branch. */
VECTOR_FUNCTION floats vector_atan2_degrees(floats y, floats x) {
    floats across = (floats)((ints)x & INT32_MAX), up = (floats)((ints)y & INT32_MAX);
    ints is_steep = across < up;
    floats t = floats_choose(is_steep, across, up) / floats_max(floats_max(across, up), (floats){0} + 1.0F),
           u = t * t;
    floats angle = ATAN_DEGREES(t, u);
    angle = floats_choose(is_steep, 90.0F - angle, angle);
    angle = floats_choose(x < 0.0F, 180.0F - angle, angle);
    angle = floats_choose(y < 0.0F, 360.0F - angle, angle);
    return (floats)((angle < 360.0F) & (ints)angle);
}

static float vector_orient(const integral_image *integral, const surf_tables *tables, const keypoint *point) {
    surf_wavelets wavelets = surf_wavelets_make(point);
    int32_t x[WAVELET_SLOTS], y[WAVELET_SLOTS];
    uint32_t first[WAVELET_SLOTS], last[WAVELET_SLOTS];
    uint64_t both[WAVELET_SLOTS];
    wavelets_apply(*integral, tables, wavelets, x, y);
    float degrees[WAVELET_SLOTS];
    for (int i = 0; i < WAVELET_SLOTS; i += LANES)
        uints_store(degrees + i, (uints)vector_atan2_degrees(floats_from_signed(uints_load(y + i)),
                                                             floats_from_signed(uints_load(x + i))));
    for (int i = 0; i < WAVELET_SLOTS; i++) {
        int direction = round_to_int(degrees[i]);
        first[i] = (uint32_t)surf_first_window(direction);
        last[i] = (uint32_t)surf_last_window(direction);
    }
    for (int i = 0; i < WAVELET_SLOTS; i++)
        both[i] = (uint64_t)surf_weigh(x[i], tables->wavelet_weight[i], &wavelets) +
                  ((uint64_t)surf_weigh(y[i], tables->wavelet_weight[i], &wavelets) << 32);
    uint64_t changes[SURF_WINDOW_SLOTS] = {0};
#pragma GCC unroll 4
    for (int i = 0; i < SURF_WAVELETS; i++) {
        changes[first[i]] += both[i];
        (changes + 1)[last[i]] -= both[i];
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
VECTOR_FUNCTION uints split_coordinate(ints coordinate, ints bits, int size, bool is_inside,
                                       uint32_t *fractions) {
    ints whole = is_inside ? coordinate >> bits : ints_clamp(coordinate >> bits, 0, size - 1);
    uints_store(fractions,
                (uints)(is_inside ? coordinate & ((1 << bits) - 1) : coordinate - (whole << bits)));
    return (uints)whole;
}

/* `is_inside`: no coordinate needs clamping. */
VECTOR_FUNCTION void place_cells(integral_image integral, surf_patch patch, bool is_inside,
                                 cell_corners *corners) {
    ints column, bits = (ints){0} + patch.bits;
    for (int i = 0; i < LANES; i++)
        column[i] = i;
    ints x = SURF_CELL_X(patch, 0, column), y = SURF_CELL_Y(patch, 0, column);
    for (int i = 0; i < CELL_SLOTS; i += LANES) {
        uint32_t stride = (uint32_t)integral.stride;
        uints left = split_coordinate(x, bits, integral.width, is_inside, corners->left + i);
        uints right = split_coordinate(x + patch.side, bits, integral.width, is_inside, corners->right + i);
        uints top = split_coordinate(y, bits, integral.height, is_inside, corners->top + i) * stride;
        uints bottom =
            split_coordinate(y + patch.side, bits, integral.height, is_inside, corners->bottom + i) * stride;
        uints_store(corners->offsets[0] + i, top + left);
        uints_store(corners->offsets[1] + i, top + right);
        uints_store(corners->offsets[2] + i, bottom + left);
        uints_store(corners->offsets[3] + i, bottom + right);
        column += LANES;
        ints wrapped = column >= SURF_PATCH;
        column -= wrapped & SURF_PATCH;
        x += LANES * patch.along - (wrapped & (SURF_PATCH * patch.along + patch.aside));
        y += LANES * patch.aside - (wrapped & (SURF_PATCH * patch.aside - patch.along));
    }
}

/* The slots after the last cell make a row more. */
static bool patch_is_inside(const integral_image *integral, const surf_patch *patch) {
    bool is_inside = true;
    for (int corner = 0; corner < 4; corner++) {
        int row = corner / 2 * SURF_PATCH, column = corner % 2 * (SURF_PATCH - 1);
        int x = SURF_CELL_X(*patch, row, column), y = SURF_CELL_Y(*patch, row, column);
        is_inside &= int_min(x, y) >= 0 && (x + patch->side) >> patch->bits < integral->width &&
                     (y + patch->side) >> patch->bits < integral->height;
    }
    return is_inside;
}

/* The two columns of the integral that a cell's left or right edge lies between, at the cell's bottom less at
 * its top, and then between the two. All is modulo 2^32, so the order differs from surf_cell's to no effect.
 */
VECTOR_FUNCTION uints edge_between(integral_image integral, const uint32_t *top, const uint32_t *bottom,
                                   uints top_fraction, uints bottom_fraction, uints fraction, uints bits) {
    uints above[2], below[2], whole[2], part[2];
    uints_gather_pairs(integral.sums, top, &above[0], &above[1]);
    uints_gather_pairs(integral.sums + integral.stride, top, &below[0], &below[1]);
    for (int i = 0; i < 2; i++) {
        whole[i] = above[i];
        part[i] = (below[i] - above[i]) * top_fraction;
    }
    uints_gather_pairs(integral.sums, bottom, &above[0], &above[1]);
    uints_gather_pairs(integral.sums + integral.stride, bottom, &below[0], &below[1]);
    for (int i = 0; i < 2; i++)
        whole[i] = ((above[i] - whole[i]) << bits) + (below[i] - above[i]) * bottom_fraction - part[i];
    return SURF_LERP(whole[0], whole[1], fraction, bits);
}

static void vector_sample(const integral_image *view, const surf_patch *patch, int32_t cells[PATCH_SLOTS]) {
    integral_image integral = *view;
    uints bits = (uints){0} + (uint32_t)patch->bits;
    _Alignas(64) cell_corners at;
    if (patch_is_inside(view, patch))
        place_cells(integral, *patch, true, &at);
    else
        place_cells(integral, *patch, false, &at);
    for (int i = 0; i < CELL_SLOTS; i += LANES) {
        uints top = uints_load(at.top + i), bottom = uints_load(at.bottom + i);
        uints left = edge_between(integral, at.offsets[0] + i, at.offsets[2] + i, top, bottom,
                                  uints_load(at.left + i), bits);
        uints right = edge_between(integral, at.offsets[1] + i, at.offsets[3] + i, top, bottom,
                                   uints_load(at.right + i), bits);
        uints_store(cells + i, SURF_CELL_VALUE(right - left));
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
