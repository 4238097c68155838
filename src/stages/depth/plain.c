/* Dense depth in plain C, which is the reference. */
#include "stages/depth/cpu.h"

_Static_assert(32 + 3 * LARGE_PENALTY < UINT8_MAX, "a sum fits a byte, and leaves a value for none");
_Static_assert(DEPTH_MOST_DISPARITIES *DISPARITY_SCALE + SPECKLE_STEP < DISPARITY_UNKNOWN,
               "no disparity is near to an unknown");

static void plain_describe(const image *image, int y, uint32_t kept_bits, uint32_t *descriptors) {
    for (int x = 0; x < image->width; x++)
        descriptors[x] = depth_describe_at(image, x, y) & kept_bits;
}

static uint8_t lesser(uint8_t a, uint8_t b) {
    return a < b ? a : b;
}

static uint8_t least_of(const uint8_t *values, int count) {
    uint8_t least = UINT8_MAX;
    for (int i = 0; i < count; i++)
        least = lesser(least, values[i]);
    return least;
}

/* Moves a path on to a pixel with these costs, and adds to its sums. */
static void path_step(uint8_t *path, const uint8_t *costs, int range, bool is_edge, uint8_t *sums) {
    uint8_t small = is_edge ? SMALL_AT_EDGE : SMALL_PENALTY, large = is_edge ? LARGE_AT_EDGE : LARGE_PENALTY;
    uint8_t least = least_of(path, range), before[DEPTH_MOST_DISPARITIES + 2];
    before[0] = before[range + 1] = UINT8_MAX;
    memcpy(before + 1, path, (size_t)range);
    for (int d = 0; d < range; d++) {
        uint8_t beside = (uint8_t)(lesser(before[d], before[d + 2]) + small);
        uint8_t added = lesser((uint8_t)(lesser(before[d + 1], beside) - least), large);
        path[d] = (uint8_t)(costs[d] + added);
        sums[d] = (uint8_t)(sums[d] + added);
    }
}

static void winner_pick(const depth_row *row, int x, uint8_t *sums) {
    int range = row->shape.range, sum = least_of(sums, range);
    int winner = (int)((uint8_t *)memchr(sums, sum, (size_t)range) - sums);
    for (int d = int_max(winner - 1, 0); d <= int_min(winner + 1, range - 1); d++)
        sums[d] = UINT8_MAX;
    depth_row_note_winner(row, x, winner, sum, least_of(sums, range) >= sum + UNIQUE_MARGIN);
}

static void row_follow(const depth_row *row, int segment, bool is_leftward) {
    row_path way = row_path_of(&row->shape, segment, is_leftward);
    uint8_t path[DEPTH_MOST_DISPARITIES] = {0}, unused[DEPTH_MOST_DISPARITIES] = {0};
    for (int i = 0, x = way.first; i < way.length; i++, x += way.step) {
        ptrdiff_t start = (ptrdiff_t)x * row->shape.range;
        path_step(path, row->costs + start, row->shape.range, row->left[x + is_leftward] & EDGE_ON_LEFT,
                  i < way.lead_in ? unused : row->sums + start);
    }
}

static void plain_match(const depth_row *row) {
    int range = row->shape.range;
    for (int x = 0; x < row->shape.padded_width; x++) {
        ptrdiff_t start = (ptrdiff_t)x * range;
        uint8_t *costs = row->costs + start, *sums = row->sums + start;
        for (int d = 0; d < range; d++)
            sums[d] = costs[d] = (uint8_t)descriptor_distance(row->left[x], row->right[x - d]);
        path_step(row->down + start, costs, range, row->left[x] & EDGE_ABOVE, sums);
    }
    if (!row->disparity)
        return;
    for (int segment = 0; segment < row->shape.segments; segment++) {
        row_follow(row, segment, false);
        row_follow(row, segment, true);
    }
    for (int x = 0; x < row->shape.width; x++)
        winner_pick(row, x, row->sums + (ptrdiff_t)x * range);
    depth_row_check(row);
}

static void plain_median(const uint16_t *from, int width, int height, int y, uint16_t *to) {
    for (int x = 0; x < width; x++)
        to[y * width + x] = depth_median(neighbours_at(from, width, height, x, y, MEDIAN_SPACING));
}

static void plain_mean(const uint16_t *from, int width, int height, int y, uint16_t *to) {
    for (int x = 0; x < width; x++)
        to[y * width + x] = depth_mean(neighbours_at(from, width, height, x, y, MEAN_SPACING));
}

const depth_loops depth_loops_scalar = {plain_describe, plain_match, plain_median, plain_mean};
