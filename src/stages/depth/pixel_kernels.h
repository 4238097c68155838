/* The kernels of dense depth that work on pixels, before and after the paths. They need nothing that CUDA and
 * OpenCL do not share, so both compile this text. The grid's y is the row. */
#pragma once

#include "device/shared_kernel.h"
#include "stages/depth/arguments.h"

#define DEPTH_KERNEL(name) SHARED_KERNEL(name, depth_arguments)
#define LANE_ARRAY(type, member) ARRAY(type, lane, arguments.member)
#define COMMON_ARRAY(type, member) ARRAY(type, common, arguments.member)
#define SIDE_MASK() MASK_VIEW(OWN_SIDE(arguments.masks, ))

/* A thread for some rows of a column of descriptors, the padding included. It also clears the votes. */
DEPTH_KERNEL(depth_descriptors) {
    depth_shape shape = arguments.shape;
    int side = side_index(), column = GRID_COLUMN - shape.range, top = GRID_ROW * DESCRIBED_ROWS;
    if (GRID_COLUMN >= descriptor_pitch(&shape) || (side == 0 && column < 0))
        return;
    int x = int_clamp(column, 0, shape.width - 1);
    GLOBAL const uint8_t *pixels = LANE_ARRAY(uint8_t, pair) + side * arguments.image_pitch;
    integral_image mask = SIDE_MASK();
    window_row rows[DESCRIBED_ROWS + WINDOW_ROWS - 1];
#pragma unroll
    for (int i = 0; i < DESCRIBED_ROWS + WINDOW_ROWS - 1; i++)
        rows[i] = window_row_at(pixels, shape.width, shape.height, x, top - WINDOW_REACH + i);
#pragma unroll
    for (int i = 0; i < DESCRIBED_ROWS; i++) {
        int y = top + i;
        if (y >= shape.height)
            break;
        uint32_t descriptor = depth_describe(&rows[i]) & (side ? DESCRIPTOR_BITS : ~0U);
        if (!mask_allows_windows(&mask, x, x, y))
            descriptor = side ? MASKED_RIGHT : MASKED_LEFT;
        (COMMON_ARRAY(uint32_t, descriptors) + descriptor_row(&shape, side, y))[column] = descriptor;
        if (side && column == x)
            COMMON_ARRAY(uint32_t, votes)[y * shape.width + x] = NO_VOTE;
    }
}

DEPTH_KERNEL(depth_left_right) {
    depth_shape shape = arguments.shape;
    int x = GRID_COLUMN, y = GRID_ROW, row = y * shape.width;
    GLOBAL const uint32_t *descriptors = COMMON_ARRAY(uint32_t, descriptors);
    GLOBAL uint16_t *to = COMMON_ARRAY(uint16_t, to);
    if (x < shape.width)
        to[row + x] =
            depth_check(COMMON_ARRAY(uint16_t, from)[row + x], x, shape.max_disparity,
                        descriptors + descriptor_row(&shape, 0, y),
                        descriptors + descriptor_row(&shape, 1, y), COMMON_ARRAY(uint32_t, votes) + row);
}

DEPTH_KERNEL(depth_medians) {
    int width = arguments.shape.width, x = GRID_COLUMN, y = GRID_ROW;
    GLOBAL uint16_t *to = COMMON_ARRAY(uint16_t, to);
    if (x < width)
        to[y * width + x] = depth_median(
            neighbours_at(COMMON_ARRAY(uint16_t, from), width, arguments.shape.height, x, y, MEDIAN_SPACING));
}

/* Speckles are found by union-find, in which the lesser node becomes the parent. Node 0 is the root of every
 * region that is known to be large. */
enum { LARGE_REGION = 0, TILE_PIXELS = SPECKLE_TILE * SPECKLE_TILE };

/* A block for a tile. It takes the means, and joins each pixel to the one above it, or else to that on its
 * left. Most such trees are large enough by themselves, which leaves the next kernel few and short chains. */
DEPTH_KERNEL(depth_means_and_trees) {
    BLOCK_MEMORY uint16_t values[TILE_PIXELS], parents[TILE_PIXELS], roots[TILE_PIXELS];
    BLOCK_MEMORY uint32_t sizes[TILE_PIXELS];
    int width = arguments.shape.width, height = arguments.shape.height;
    int left = block_index() * SPECKLE_TILE, top = GRID_ROW * SPECKLE_TILE;
    for (int i = thread_index(); i < TILE_PIXELS; i += thread_count()) {
        int x = left + i % SPECKLE_TILE, y = top + i / SPECKLE_TILE;
        uint16_t mean =
            depth_mean(neighbours_at(COMMON_ARRAY(uint16_t, from), width, height, x, y, MEAN_SPACING));
        values[i] = x < width && y < height ? mean : (uint16_t)DISPARITY_UNKNOWN;
        sizes[i] = 0;
    }
    block_wait();
    for (int i = thread_index(); i < TILE_PIXELS; i += thread_count()) {
        bool is_known = values[i] != DISPARITY_UNKNOWN;
        bool joins_above =
            is_known && i >= SPECKLE_TILE && is_one_region(values[i], values[i - SPECKLE_TILE]);
        bool joins_left = is_known && i % SPECKLE_TILE > 0 && is_one_region(values[i], values[i - 1]);
        parents[i] = (uint16_t)(i - (joins_above ? SPECKLE_TILE : joins_left ? 1 : 0));
    }
    block_wait();
    /* A root is under 64 steps away. */
    for (int i = thread_index(); i < TILE_PIXELS; i += thread_count()) {
        int node = i;
        for (int step = 0; step < 8; step++)
            node = parents[node];
        roots[i] = (uint16_t)node;
    }
    block_wait();
    for (int i = thread_index(); i < TILE_PIXELS; i += thread_count()) {
        int node = i;
        for (int step = 0; step < 8; step++)
            node = roots[node];
        parents[i] = (uint16_t)node;
        atomic_add(&sizes[node], 1U);
    }
    block_wait();
    for (int i = thread_index(); i < TILE_PIXELS; i += thread_count()) {
        int x = left + i % SPECKLE_TILE, y = top + i / SPECKLE_TILE, pixel = y * width + x, root = parents[i];
        if (x >= width || y >= height)
            continue;
        int root_pixel = (top + root / SPECKLE_TILE) * width + left + root % SPECKLE_TILE;
        COMMON_ARRAY(uint16_t, to)[pixel] = values[i];
        COMMON_ARRAY(uint32_t, parents)
        [pixel + 1] = sizes[root] >= SPECKLE_PIXELS ? LARGE_REGION : root_pixel + 1;
        COMMON_ARRAY(uint32_t, sizes)[pixel + 1] = sizes[i];
    }
}

KERNEL_FUNCTION uint32_t region_root(GLOBAL const volatile uint32_t *parents, uint32_t node) {
    while (node != LARGE_REGION) {
        uint32_t parent = parents[node];
        if (parent == node)
            break;
        node = parent;
    }
    return node;
}

/* If another thread has given the greater root a parent meanwhile, that parent is joined instead. */
KERNEL_FUNCTION void regions_join(GLOBAL uint32_t *parents, uint32_t a, uint32_t b) {
    while (a != b) {
        uint32_t root_a = region_root(parents, a), root_b = region_root(parents, b);
        uint32_t greater = root_a > root_b ? root_a : root_b;
        a = root_a > root_b ? root_b : root_a;
        if (a == greater)
            return;
        b = atomic_min(&parents[greater], a);
        if (b == greater)
            return;
    }
}

DEPTH_KERNEL(depth_join_trees) {
    int width = arguments.shape.width, x = GRID_COLUMN, y = GRID_ROW, pixel = y * width + x;
    if (x >= width)
        return;
    GLOBAL const uint16_t *values = COMMON_ARRAY(uint16_t, from);
    GLOBAL uint32_t *parents = COMMON_ARRAY(uint32_t, parents);
    int left = x > 0 ? pixel - 1 : pixel, above = y > 0 ? pixel - width : pixel;
    uint16_t value = values[pixel];
    bool joins_left = is_one_region(value, values[left]), joins_above = is_one_region(value, values[above]);
    uint32_t own = parents[pixel + 1], of_left = parents[left + 1], of_above = parents[above + 1];
    if (value != DISPARITY_UNKNOWN && joins_left)
        regions_join(parents, own, of_left);
    if (value != DISPARITY_UNKNOWN && joins_above)
        regions_join(parents, own, of_above);
}

/* Only a region's root gains, and only the others' sizes are used. Every node then has the root as its
 * parent. */
DEPTH_KERNEL(depth_count_regions) {
    if (GRID_COLUMN >= arguments.shape.width * arguments.shape.height)
        return;
    GLOBAL uint32_t *sizes = COMMON_ARRAY(uint32_t, sizes);
    uint32_t node = (uint32_t)GRID_COLUMN + 1, root = region_root(COMMON_ARRAY(uint32_t, parents), node);
    COMMON_ARRAY(uint32_t, parents)[node] = root;
    if (root != node && root != LARGE_REGION && sizes[node] > 0)
        atomic_add(&sizes[root], sizes[node]);
}

DEPTH_KERNEL(depth_sweep_speckles) {
    int count = arguments.shape.width * arguments.shape.height, first = GRID_COLUMN * SWEPT_PIXELS;
    if (first >= count)
        return;
    uint64_t word = 0;
    for (int i = 0; i < SWEPT_PIXELS; i++) {
        int pixel = int_min(first + i, count - 1);
        uint32_t root = COMMON_ARRAY(uint32_t, parents)[pixel + 1];
        bool is_large = root == LARGE_REGION || COMMON_ARRAY(uint32_t, sizes)[root] >= SPECKLE_PIXELS;
        word |= (uint64_t)(is_large ? COMMON_ARRAY(uint16_t, from)[pixel] : DISPARITY_UNKNOWN) << 16 * i;
    }
    ((GLOBAL uint64_t *)LANE_ARRAY(uint16_t, disparity))[GRID_COLUMN] = word;
}
