/* Semi-global matching, a pixel at a time. All of it is whole numbers, so any order of work gives the same
 * bytes.
 *
 * The cost C of a disparity is the Hamming distance of two descriptors. Paths run along each row in both
 * directions, and down each column. With L the path's costs at the pixel before, it adds to this pixel's
 *
 *     added(d) = min(L(d), L(d - 1) + small, L(d + 1) + small, least L + large) - least L
 *
 * and goes on with L = C + added. The winner has the least sum of C and what the three paths add. */
#pragma once

#include "device/exact.h"
#include "image/disparity.h"
#include "stages/integral.h"

enum {
    RANGE_STEP = 64,      /* the disparities searched are a multiple of this */
    COLUMN_GROUP = 4,     /* rows are lengthened to a multiple of this, by repeating their last descriptor */
    LEAD_IN_ROWS = 8,     /* a stripe's downward paths start this far above it */
    LEAD_IN_COLUMNS = 32, /* and a segment's paths this far beside it */
    UNIQUE_MARGIN = 4,    /* by which the winner's sum is less than that of all but its two neighbours */
    SPECKLE_PIXELS = 200, /* a region with fewer is removed */
    SPECKLE_STEP = 2 * DISPARITY_SCALE, /* neighbours of one region differ by at most this */
};

/* Depth changes mostly where the image does, so penalties are lower across an edge. */
enum { EDGE_GREYS = 8, SMALL_PENALTY = 20, LARGE_PENALTY = 74, SMALL_AT_EDGE = 10, LARGE_AT_EDGE = 30 };

/* The size of the search. Paths are cut, so that there are enough for all threads: the downward ones into
 * stripes of rows, and the others into segments of a row. Both depend on the image's size alone. */
typedef struct depth_shape {
    int width, height;
    int padded_width;  /* a multiple of COLUMN_GROUP */
    int range;         /* disparities searched */
    int max_disparity; /* a winner from here on is unknown */
    int stripes, segments;
} depth_shape;

MATHS_FUNCTION int stripe_start(const depth_shape *shape, int stripe) {
    return stripe * shape->height / shape->stripes;
}

/* A multiple of COLUMN_GROUP. */
MATHS_FUNCTION int segment_start(const depth_shape *shape, int segment) {
    return segment * (shape->padded_width / COLUMN_GROUP) / shape->segments * COLUMN_GROUP;
}

/* A path along a row, through one segment. */
typedef struct row_path {
    int first, step; /* its first column, and 1 or -1 */
    int lead_in;     /* so many pixels come before the segment */
    int length;      /* with those */
} row_path;

MATHS_FUNCTION row_path row_path_of(const depth_shape *shape, int segment, bool is_leftward) {
    int start = segment_start(shape, segment), end = segment_start(shape, segment + 1);
    int lead_in = int_min(is_leftward ? shape->padded_width - end : start, LEAD_IN_COLUMNS);
    row_path path = {is_leftward ? end + lead_in - 1 : start - lead_in, is_leftward ? -1 : 1, lead_in,
                     lead_in + end - start};
    return path;
}

/* A row of descriptors repeats its first `range` times to the left, so that a match beyond the image's border
 * costs what the border does, and favours no disparity. It has a group to spare on the right. */
MATHS_FUNCTION int descriptor_pitch(const depth_shape *shape) {
    return shape->range + shape->padded_width + COLUMN_GROUP;
}

/* The index of the descriptor of pixel (0, y). */
MATHS_FUNCTION size_t descriptor_row(const depth_shape *shape, int side, int y) {
    return (size_t)(side * shape->height + y) * (size_t)descriptor_pitch(shape) + (size_t)shape->range;
}

/* A descriptor has two flags, 10 bits of the horizontal gradient in a thermometer code, and 20 of a census.
 * Only the left image sets the flags, so they add the same to each of a pixel's costs. */
#define EDGE_ON_LEFT 1U
#define EDGE_ABOVE 2U
#define DESCRIPTOR_BITS 0xFFFFFFFCU
#define FLAT_DESCRIPTOR 0x7CU /* of a window without any texture */

/* For windows that touch the mask. No gradient has their codes, and they are far from one another. */
#define MASKED_LEFT (0x55555554U | EDGE_ON_LEFT | EDGE_ABOVE)
#define MASKED_RIGHT 0xAAAAAAA8U

/* A descriptor's window starts this far above its pixel and to the left. */
enum { WINDOW_REACH = 2, WINDOW_ROWS = 5, WINDOW_COLUMNS = 6 };

typedef struct window_row {
    uint8_t greys[WINDOW_COLUMNS];
} window_row;

MATHS_FUNCTION window_row window_row_at(GLOBAL const uint8_t *pixels, int width, int height, int x, int y) {
    GLOBAL const uint8_t *line = pixels + (ptrdiff_t)int_clamp(y, 0, height - 1) * width;
    window_row row;
    for (int i = 0; i < WINDOW_COLUMNS; i++)
        row.greys[i] = line[int_clamp(x - WINDOW_REACH + i, 0, width - 1)];
    return row;
}

/* The census is of means of two pixels, which takes out the pattern of odd and even columns that many sensors
 * have. */
MATHS_FUNCTION uint8_t window_mean(const window_row *row, int column) {
    return (uint8_t)((row->greys[column] + row->greys[column + 1] + 1) >> 1);
}

/* Without a branch, which would keep the compiler from vectorising. */
MATHS_FUNCTION uint8_t bit_if(bool is_set, uint8_t bit) {
    return (uint8_t)(-(int)is_set & bit);
}

MATHS_FUNCTION uint8_t census_bit(const window_row *row, int column, uint8_t centre, uint8_t bit) {
    return bit_if(window_mean(row, column) > centre, bit);
}

/* Row 0 or 4 has three bits, and row 1 or 3 the other five. */
MATHS_FUNCTION uint8_t census_byte(const window_row *outer, const window_row *inner, uint8_t centre) {
    return census_bit(outer, 1, centre, 1) | census_bit(outer, 2, centre, 2) |
           census_bit(outer, 3, centre, 4) | census_bit(inner, 0, centre, 8) |
           census_bit(inner, 1, centre, 16) | census_bit(inner, 2, centre, 32) |
           census_bit(inner, 3, centre, 64) | census_bit(inner, 4, centre, 128);
}

MATHS_FUNCTION uint8_t gradient_bit(int16_t gradient, int16_t level, uint8_t bit) {
    return bit_if(gradient > level, bit);
}

MATHS_FUNCTION uint8_t edge_bit(uint8_t a, uint8_t b, uint8_t bit) {
    uint8_t high = a > b ? a : b, low = a > b ? b : a;
    return bit_if((uint8_t)(high - low) >= EDGE_GREYS, bit);
}

/* No gain or offset changes the census, and the gradient's levels double, so a gain moves it by a bit at
 * most. It is put together from bytes, of which a vector holds the most. */
MATHS_FUNCTION uint32_t depth_describe(const window_row *rows) {
    uint8_t centre = window_mean(&rows[2], 2);
    int16_t gradient =
        (int16_t)(rows[1].greys[3] - rows[1].greys[1] + 2 * (rows[2].greys[3] - rows[2].greys[1]) +
                  rows[3].greys[3] - rows[3].greys[1]);
    uint8_t first = edge_bit(rows[2].greys[2], rows[2].greys[1], EDGE_ON_LEFT) |
                    edge_bit(rows[2].greys[2], rows[1].greys[2], EDGE_ABOVE) |
                    gradient_bit(gradient, -46, 4) | gradient_bit(gradient, -21, 8) |
                    gradient_bit(gradient, -10, 16) | gradient_bit(gradient, -5, 32) |
                    gradient_bit(gradient, -2, 64) | gradient_bit(gradient, 1, 128);
    uint8_t second = gradient_bit(gradient, 4, 1) | gradient_bit(gradient, 9, 2) |
                     gradient_bit(gradient, 20, 4) | gradient_bit(gradient, 45, 8) |
                     census_bit(&rows[2], 0, centre, 16) | census_bit(&rows[2], 1, centre, 32) |
                     census_bit(&rows[2], 3, centre, 64) | census_bit(&rows[2], 4, centre, 128);
    uint16_t high =
        (uint16_t)(census_byte(&rows[0], &rows[1], centre) | census_byte(&rows[4], &rows[3], centre) << 8);
    return (uint16_t)(first | second << 8) | (uint32_t)high << 16;
}

/* Whether the mask allows the windows of all pixels from `first_x` to `last_x`. */
MATHS_FUNCTION bool mask_allows_windows(const integral_image *mask, int first_x, int last_x, int y) {
    if (!mask->sums)
        return true;
    int left = int_max(first_x - WINDOW_REACH, 0),
        right = int_min(last_x - WINDOW_REACH + WINDOW_COLUMNS, mask->width);
    int top = int_max(y - WINDOW_REACH, 0), bottom = int_min(y - WINDOW_REACH + WINDOW_ROWS, mask->height);
    GLOBAL const uint32_t *above = mask->sums + (ptrdiff_t)top * mask->stride,
                          *below = mask->sums + (ptrdiff_t)bottom * mask->stride;
    return above[left] - above[right] - below[left] + below[right] ==
           (uint32_t)((right - left) * (bottom - top));
}

MATHS_FUNCTION int descriptor_distance(uint32_t a, uint32_t b) {
#if defined __CUDA_ARCH__
    return __popc(a ^ b);
#elif defined __OPENCL_VERSION__
    return (int)popcount(a ^ b);
#else
    return __builtin_popcount(a ^ b);
#endif
}

/* The left-right check: each unique winner votes for its right pixel, which keeps the least vote. That is the
 * cheapest match, and of equals the nearest. */
#define NO_VOTE 0xFFFFFFFFU

MATHS_FUNCTION uint32_t depth_vote(int sum, int disparity) {
    return (uint32_t)sum << 16 | (uint32_t)(0xFFFF - disparity);
}

MATHS_FUNCTION int vote_disparity(uint32_t vote) {
    return 0xFFFF - (int)(vote & 0xFFFF);
}

/* A pixel that is beyond the right camera's view finds a false match at a small disparity, and now and then
 * keeps its vote. The right pixels around that match then show a surface too near for its column. */
MATHS_FUNCTION bool is_out_of_view(int x, int match, GLOBAL const uint32_t *votes) {
    enum { REACH = 2 };
    bool is_out = false;
    for (int i = int_max(match - REACH, 0); i <= int_min(match + REACH, x); i++)
        is_out |= votes[i] != NO_VOTE && vote_disparity(votes[i]) > x + REACH;
    return is_out;
}

/* The disparity of pixel x, from its winner and its row's descriptors and votes. A winner that is not unique,
 * or lies beyond the border, is DISPARITY_UNKNOWN already.
 *
 * The fraction comes from a V through the three costs themselves: the paths' penalties would pull it towards
 * whole pixels. */
MATHS_FUNCTION uint16_t depth_check(int winner, int x, int max_disparity, GLOBAL const uint32_t *left,
                                    GLOBAL const uint32_t *right, GLOBAL const uint32_t *votes) {
    if (winner >= max_disparity)
        return DISPARITY_UNKNOWN;
    uint32_t own = left[x];
    GLOBAL const uint32_t *match = right + x - winner;
    int voted = vote_disparity(votes[x - winner]);
    if (int_abs(voted - winner) > 1 || own == MASKED_LEFT || *match == MASKED_RIGHT ||
        (own & DESCRIPTOR_BITS) == FLAT_DESCRIPTOR ||
        (x < max_disparity && is_out_of_view(x, x - winner, votes)))
        return DISPARITY_UNKNOWN;
    int below = descriptor_distance(own, match[1]), above = descriptor_distance(own, match[-1]);
    int slope = int_max(int_max(below, above) - descriptor_distance(own, *match), 1);
    int half_pixel = DISPARITY_SCALE / 2;
    int fraction = int_clamp((below - above) * half_pixel / slope, -half_pixel, half_pixel);
    return (uint16_t)int_max(winner * DISPARITY_SCALE + fraction, 0);
}

/* Three by three disparities, row by row. */
enum { MEDIAN_SPACING = 1, MEAN_SPACING = 2 };

typedef struct neighbours {
    uint16_t values[9];
} neighbours;

MATHS_FUNCTION neighbours neighbours_at(GLOBAL const uint16_t *plane, int width, int height, int x, int y,
                                        int spacing) {
    neighbours around;
    for (int i = 0; i < 9; i++)
        around.values[i] = plane[int_clamp(y + (i / 3 - 1) * spacing, 0, height - 1) * width +
                                 int_clamp(x + (i % 3 - 1) * spacing, 0, width - 1)];
    return around;
}

MATHS_FUNCTION void order_two(uint16_t *a, uint16_t *b) {
    uint16_t low = *a < *b ? *a : *b, high = *a < *b ? *b : *a;
    *a = low;
    *b = high;
}

MATHS_FUNCTION void order_three(uint16_t *values, int spacing) {
    order_two(&values[0], &values[spacing]);
    order_two(&values[spacing], &values[2 * (ptrdiff_t)spacing]);
    order_two(&values[0], &values[spacing]);
}

/* The median of those that are known. An unknown pixel takes it if three are. */
MATHS_FUNCTION uint16_t depth_median(neighbours around) {
    uint16_t *v = around.values, own = v[4];
    /* With its rows and columns in order, seven more exchanges sort the square. Unknowns come last. */
    order_three(&v[0], 1), order_three(&v[3], 1), order_three(&v[6], 1);
    order_three(&v[0], 3), order_three(&v[1], 3), order_three(&v[2], 3);
    order_two(&v[1], &v[3]), order_two(&v[5], &v[7]), order_two(&v[2], &v[6]), order_two(&v[4], &v[6]);
    order_two(&v[2], &v[4]), order_two(&v[2], &v[3]), order_two(&v[5], &v[6]);
    uint16_t median = own == DISPARITY_UNKNOWN ? own : v[0];
    median = v[2] == DISPARITY_UNKNOWN ? median : v[1];
    median = v[4] == DISPARITY_UNKNOWN ? median : v[2];
    median = v[6] == DISPARITY_UNKNOWN ? median : v[3];
    return v[8] == DISPARITY_UNKNOWN ? median : v[4];
}

MATHS_FUNCTION uint16_t disparity_distance(uint16_t a, uint16_t b) {
    uint16_t low = a < b ? a : b, high = a < b ? b : a;
    return (uint16_t)(high - low);
}

/* The mean of those within a pixel of the middle one. An unknown is near only to unknowns. */
MATHS_FUNCTION uint16_t depth_mean(neighbours around) {
    uint16_t own = around.values[4], sum = 0, count = 0;
    for (int i = 0; i < 9; i++) {
        bool is_near = disparity_distance(around.values[i], own) <= DISPARITY_SCALE;
        sum =
            (uint16_t)(sum + (is_near ? (uint16_t)(around.values[i] - own + DISPARITY_SCALE) : (uint16_t)0));
        count = (uint16_t)(count + (is_near ? 1 : 0));
    }
    int mean = (int)float_divide((float)(uint16_t)(sum + (count >> 1)), (float)count);
    return (uint16_t)(own + mean - DISPARITY_SCALE);
}

/* Of two neighbours, the first of which is known. */
MATHS_FUNCTION bool is_one_region(uint16_t known, uint16_t other) {
    return disparity_distance(known, other) <= SPECKLE_STEP;
}
