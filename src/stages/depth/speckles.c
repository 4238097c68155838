#include "stages/depth/speckles.h"

#include "stages/depth/maths.h"

/* It halves the path as it goes. */
static uint32_t root_find(uint32_t *parents, uint32_t node) {
    while (parents[node] != node)
        node = parents[node] = parents[parents[node]];
    return node;
}

static void regions_join(const speckles *planes, uint32_t a, uint32_t b) {
    a = root_find(planes->parents, a);
    b = root_find(planes->parents, b);
    uint32_t lesser = a < b ? a : b, greater = a < b ? b : a;
    if (a != b) {
        planes->parents[greater] = lesser;
        planes->sizes[lesser] += planes->sizes[greater];
    }
}

/* Runs are long, so it first looks at blocks of pixels, which the compiler vectorises. */
static int run_end(const uint16_t *row, int start, int width) {
    enum { BLOCK_PIXELS = 16 };
    int end = start + 1;
    for (; end + BLOCK_PIXELS <= width; end += BLOCK_PIXELS) {
        const uint16_t *block = row + end;
        uint16_t steps = 0;
        KEEP_LOOP
        for (int i = 0; i < BLOCK_PIXELS; i++)
            steps |= is_one_region(block[i - 1], block[i]) ? 0 : 1;
        if (steps)
            break;
    }
    while (end < width && is_one_region(row[end - 1], row[end]))
        end++;
    return end;
}

static void row_label(const speckles *planes, int y) {
    int width = planes->width;
    uint32_t node = (uint32_t)(y * width);
    const uint16_t *row = planes->disparity + node;
    for (int start = 0, end; start < width; start = end, node++) {
        end = run_end(row, start, width);
        planes->ends[node] = (uint16_t)end;
        planes->parents[node] = node;
        planes->sizes[node] = row[start] == DISPARITY_UNKNOWN ? SPECKLE_PIXELS : (uint32_t)(end - start);
    }
}

/* Goes through the stretches in which neither this row nor the one above changes its run. */
void speckles_join_rows(const speckles *planes, int y) {
    int width = planes->width;
    uint32_t own = (uint32_t)(y * width), above = own - (uint32_t)width;
    const uint16_t *row = planes->disparity + own;
    for (int x = 0, end; x < width; x = end) {
        end = int_min(planes->ends[own], planes->ends[above]);
        if (row[x] != DISPARITY_UNKNOWN && row[x - width] != DISPARITY_UNKNOWN) {
            while (x < end && !is_one_region(row[x], row[x - width]))
                x++;
            if (x < end)
                regions_join(planes, own, above);
        }
        own += planes->ends[own] == end;
        above += planes->ends[above] == end;
    }
}

void speckles_label(const speckles *planes, int first_row, int end_row) {
    for (int y = first_row; y < end_row; y++) {
        row_label(planes, y);
        if (y > first_row)
            speckles_join_rows(planes, y);
    }
}

void speckles_remove(const speckles *planes, int height) {
    for (int y = 0; y < height; y++) {
        uint32_t node = (uint32_t)(y * planes->width);
        uint16_t *row = planes->disparity + node;
        for (int x = 0; x < planes->width; x = planes->ends[node++]) {
            if (planes->sizes[root_find(planes->parents, node)] < SPECKLE_PIXELS) {
                for (; x < planes->ends[node]; x++)
                    row[x] = DISPARITY_UNKNOWN;
            }
        }
    }
}
