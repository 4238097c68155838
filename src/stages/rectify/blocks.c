#include "stages/rectify/blocks.h"

/* False if the neighbours are too far apart, or too near the image's edge. */
static bool run_fits(const rectify_entry *map, image size, uint32_t *start, uint8_t places[RUN_PIXELS]) {
    int rows[RUN_PIXELS], columns[RUN_PIXELS], top = size.height, left = size.width;
    for (int i = 0; i < RUN_PIXELS; i++) {
        rows[i] = (int)map[i].offset / size.width;
        columns[i] = (int)map[i].offset % size.width;
        top = int_min(top, rows[i]);
        left = int_min(left, columns[i]);
    }
    bool fits = (top + 2) * size.width + left + RUN_WINDOW <= size.width * size.height;
    for (int i = 0; i < RUN_PIXELS; i++)
        fits &= rows[i] - top < 2 && columns[i] - left < RUN_WINDOW - 1 && map[i].right < RECTIFY_UNIT &&
                map[i].down < RECTIFY_UNIT;
    if (!fits)
        return false;
    *start = (uint32_t)(top * size.width + left);
    for (int i = 0; i < RUN_PIXELS; i++)
        places[i] = (uint8_t)(columns[i] - left + (rows[i] - top) * PLACE_BELOW);
    return true;
}

rectify_block rectify_block_make(const rectify_entry *map, image size) {
    rectify_block block = {0};
    for (int i = 0; i < BLOCK_PIXELS; i++)
        block.fractions[i] = (uint16_t)(map[i].right | map[i].down << RECTIFY_BITS);
    for (ptrdiff_t run = 0; run < BLOCK_RUNS; run++) {
        if (!run_fits(map + run * RUN_PIXELS, size, &block.starts[run], block.places + run * RUN_PIXELS))
            block.scattered |= 1U << run;
    }
    return block;
}
