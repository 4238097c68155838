/* A binary feature's direction and descriptor. Both come from a square grid of samples, whose gradients
 * (Roberts' cross) are split between the two nearest of eight directions. */
#pragma once

#include "stages/angles.h"
#include "stages/binary/detect.h"

/* Samples along a side of the grids, which reach 4 and 8 sigmas from the keypoint. */
enum { DIRECTION_GRID = 8, DESCRIPTOR_GRID = 13 };

/* Direction d points 45 d degrees from the grid's rows towards its columns. */
enum { DIRECTIONS = 8, CELLS_ACROSS = 4, HISTOGRAM_LEVELS = 4 };

/* Places have PLACE_BITS bits after the point, of which WEIGHT_BITS count. A grid's values have VALUE_BITS,
 * so that a row's gradients add up within 16 bits. */
enum { PLACE_BITS = 16, WEIGHT_BITS = 7, VALUE_BITS = 4 };

typedef struct unit_vector {
    float x, y;
} unit_vector;

typedef struct sample_grid {
    int origin;         /* of its layer */
    int last_x, last_y; /* places beyond these, or under 0, take the edge */
    int x, y;           /* the place of its first sample */
    int step_x, step_y; /* along a row */
} sample_grid;

MATHS_FUNCTION sample_grid grid_make(const scale_space *space, const keypoint *point, int layer, int samples,
                                     float sigmas_a_step, unit_vector along) {
    float half_step = keypoint_sigma(point) * sigmas_a_step * (1 << (PLACE_BITS - 1));
    float places_a_pixel = (float)(1 << (PLACE_BITS - 1 - point->octave));
    int half_x = round_to_int(half_step * along.x), half_y = round_to_int(half_step * along.y);
    sample_grid grid = {layer_origin(space, point->octave, layer),
                        (octave_width(space, point->octave) - 1) << PLACE_BITS,
                        (octave_height(space, point->octave) - 1) << PLACE_BITS,
                        round_to_int(point->x * places_a_pixel) - (samples - 1) * (half_x - half_y),
                        round_to_int(point->y * places_a_pixel) - (samples - 1) * (half_y + half_x),
                        2 * half_x,
                        2 * half_y};
    return grid;
}

MATHS_FUNCTION sample_grid direction_grid(const scale_space *space, const keypoint *point) {
    unit_vector right = {1.0F, 0.0F};
    return grid_make(space, point, keypoint_layer(point), DIRECTION_GRID, 8.0F / (DIRECTION_GRID - 1), right);
}

/* In the layer under the keypoint's, whose detail tells more places apart. */
MATHS_FUNCTION sample_grid descriptor_grid(const scale_space *space, const keypoint *point,
                                           unit_vector along) {
    return grid_make(space, point, keypoint_layer(point) - 1, DESCRIPTOR_GRID, 16.0F / (DESCRIPTOR_GRID - 1),
                     along);
}

/* The upper left of four samples, and the weights of the right and the lower ones. */
typedef struct grid_place {
    int offset, right, lower;
} grid_place;

MATHS_FUNCTION grid_place grid_place_at(sample_grid grid, int pitch, int column, int row) {
    int x = int_clamp(grid.x + column * grid.step_x - row * grid.step_y, 0, grid.last_x);
    int y = int_clamp(grid.y + column * grid.step_y + row * grid.step_x, 0, grid.last_y);
    grid_place place = {grid.origin + (y >> PLACE_BITS) * pitch + (x >> PLACE_BITS),
                        x >> (PLACE_BITS - WEIGHT_BITS) & ((1 << WEIGHT_BITS) - 1),
                        y >> (PLACE_BITS - WEIGHT_BITS) & ((1 << WEIGHT_BITS) - 1)};
    return place;
}

MATHS_FUNCTION int weigh_two(int first, int second, int weight) {
    return (first << WEIGHT_BITS) + (second - first) * weight;
}

MATHS_FUNCTION int16_t grid_value(int upper_left, int upper_right, int lower_left, int lower_right, int right,
                                  int lower) {
    enum { SHIFT = 2 * WEIGHT_BITS + GREY_BITS - VALUE_BITS };
    int sum = weigh_two(weigh_two(upper_left, upper_right, right), weigh_two(lower_left, lower_right, right),
                        lower);
    return (int16_t)((sum + (1 << (SHIFT - 1))) >> SHIFT);
}

/* The sign of the cosine of 45 times `eighths` degrees. */
MATHS_FUNCTION int16_t cosine_sign(int eighths) {
    return (int16_t)((eighths & 3) == 2 ? 0 : ((eighths + 1) & 7) < 3 ? 1 : -1);
}

/* Of the gradient in the square whose upper left value is `at`. A grid's values lie `stride` apart. The share
 * is the smaller of its lengths along the two neighbouring directions, if both are positive. */
MATHS_FUNCTION uint16_t gradient_share(SHARED const int16_t *at, int samples, int stride, int direction) {
    int below = samples * stride;
    int16_t falling = (int16_t)(at[below + stride] - at[0]), rising = (int16_t)(at[below] - at[stride]);
    int16_t before = (int16_t)(cosine_sign(direction + 6) * falling + cosine_sign(direction + 4) * rising);
    int16_t after = (int16_t)(cosine_sign(direction) * falling + cosine_sign(direction + 6) * rising);
    int16_t smaller = before < after ? before : after;
    return (uint16_t)(smaller > 0 ? smaller : 0);
}

/* Shares of the even directions are short by the root of 2. This is applied to their sums. */
MATHS_FUNCTION int shares_to_length(int sum, int direction) {
    return direction % 2 ? sum : sum * 181 >> 7;
}

/* One row's part of the direction's histogram. Weights fall to 0 just outside the grid. */
MATHS_FUNCTION int direction_row_sum(SHARED const int16_t *values, int stride, int row, int direction) {
    enum { MIDDLE = DIRECTION_GRID / 2 - 1 };
    int sum = 0;
    UNROLL
    for (int i = 0; i < DIRECTION_GRID - 1; i++) {
        int weight =
            (MIDDLE + 1) * (MIDDLE + 1) - (i - MIDDLE) * (i - MIDDLE) - (row - MIDDLE) * (row - MIDDLE);
        int place = (row * DIRECTION_GRID + i) * stride;
        sum += int_max(weight, 0) * gradient_share(values + place, DIRECTION_GRID, stride, direction);
    }
    return sum;
}

/* To the right, for the zero vector. */
MATHS_FUNCTION unit_vector unit_along(float x, float y) {
    x = x * x + y * y > 0.0F ? x : 1.0F;
    float scale = float_divide(1.0F, float_root(x * x + y * y));
    unit_vector unit = {x * scale, y * scale};
    return unit;
}

/* Towards the top of the histogram, of which the first harmonic and half of the second are kept. With those
 * as a vector g and a matrix M, that is the unit u with the largest u g + u M u / 2. Each step from the mean
 * gradient gains, as in the power method. */
MATHS_FUNCTION unit_vector histogram_direction(SHARED const int *sums, int stride) {
    enum { STEPS = 4 };
    float bins[DIRECTIONS];
    UNROLL
    for (int i = 0; i < DIRECTIONS; i++, sums += stride)
        bins[i] = (float)shares_to_length(*sums, i);
    float falling = 0.707106781F * (bins[1] - bins[5]), rising = 0.707106781F * (bins[3] - bins[7]);
    float x = bins[0] - bins[4] + (falling - rising), y = bins[2] - bins[6] + (falling + rising);
    float level = bins[0] + bins[4] - (bins[2] + bins[6]), slant = bins[1] + bins[5] - (bins[3] + bins[7]);
    float shift = float_root(level * level + slant * slant);
    unit_vector u = unit_along(x, y);
    UNROLL
    for (int i = 0; i < STEPS; i++)
        u = unit_along(x + ((shift + level) * u.x + slant * u.y), y + (slant * u.x + (shift - level) * u.y));
    return u;
}

/* Cells are 3 gradients apart, and share those between their centres. */
MATHS_FUNCTION int cell_weight(int cell, int gradient) {
    return int_max(3 - int_abs(int_clamp(gradient, 1, DESCRIPTOR_GRID - 3) - (3 * cell + 1)), 0);
}

/* Adds up one direction of one row of gradients, for each column of cells. `sums` is [row][cell][direction].
 */
MATHS_FUNCTION void descriptor_row_sums(SHARED const int16_t *values, SHARED uint16_t *sums, int stride,
                                        int row, int direction) {
    uint16_t shares[DESCRIPTOR_GRID - 1];
    UNROLL
    for (int i = 0; i < DESCRIPTOR_GRID - 1; i++) {
        int place = (row * DESCRIPTOR_GRID + i) * stride;
        shares[i] = gradient_share(values + place, DESCRIPTOR_GRID, stride, direction);
    }
    UNROLL
    for (int cell = 0; cell < CELLS_ACROSS; cell++) {
        uint16_t sum = 0;
        UNROLL
        for (int i = 0; i < DESCRIPTOR_GRID - 1; i++)
            sum = (uint16_t)(sum + cell_weight(cell, i) * shares[i]);
        int place = ((row * CELLS_ACROSS + cell) * DIRECTIONS + direction) * stride;
        sums[place] = sum;
    }
}

/* A descriptor has a 16-bit word for each column of cells and each direction. */
enum { DESCRIPTOR_WORDS = CELLS_ACROSS * DIRECTIONS, ROW_SUMS = (DESCRIPTOR_GRID - 1) * DESCRIPTOR_WORDS };

/* One bin of the histogram. */
MATHS_FUNCTION int descriptor_bin(SHARED const uint16_t *sums, int stride, int word, int cell_row) {
    int sum = 0;
    UNROLL
    for (int row = 0; row < DESCRIPTOR_GRID - 1; row++) {
        int place = (row * DESCRIPTOR_WORDS + word) * stride;
        sum += cell_weight(cell_row, row) * sums[place];
    }
    return shares_to_length(sum, word);
}

/* Whether the bin is above a quarter, a half, once and twice the mean of all 128. So the Hamming distance of
 * two descriptors adds up how many of those levels lie between their bins. */
MATHS_FUNCTION int descriptor_bits(int bin, int total) {
    int bits = 0;
    UNROLL
    for (int level = 0; level < HISTOGRAM_LEVELS; level++)
        bits |= bin > total >> (9 - level) ? 1 << level : 0;
    return bits;
}
