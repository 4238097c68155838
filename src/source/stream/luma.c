#include "source/stream/luma.h"

#include <string.h>

void luma_levels_set(luma_levels *levels, int bit_depth, bool is_limited) {
    int black = is_limited ? 16 << (bit_depth - 8) : 0;
    int span = is_limited ? 219 << (bit_depth - 8) : (1 << bit_depth) - 1;
    levels->is_identity = span == 255;
    memset(levels->greys, 255, sizeof levels->greys);
    memset(levels->greys, 0, (size_t)black);
    for (int step = 0; step < span; step++)
        levels->greys[black + step] = (uint8_t)((510 * step + span) / (2 * span));
}

static void row_convert(const uint8_t *restrict samples, luma_packing packing, const luma_levels *levels,
                        uint8_t *restrict grey, size_t width) {
    if (packing == LUMA_WORDS) {
        for (size_t x = 0; x < width; x++)
            grey[x] = levels->greys[samples[2 * x] | samples[2 * x + 1] << 8];
        return;
    }
    if (packing == LUMA_BYTES) {
        memcpy(grey, samples, width);
    } else {
        samples += packing == LUMA_ODD_BYTES;
        for (size_t x = 0; x < width; x++)
            grey[x] = samples[2 * x];
    }
    if (levels->is_identity)
        return;
    for (size_t x = 0; x < width; x++)
        grey[x] = levels->greys[grey[x]];
}

void luma_split(const luma_plane *plane, const image *images, int count) {
    size_t width = (size_t)images->width, side_bytes = luma_row_bytes(plane->packing, images->width);
    for (size_t y = 0; y < (size_t)images->height; y++)
        for (size_t side = 0; side < (size_t)count; side++)
            row_convert(plane->bytes + y * plane->stride + side * side_bytes, plane->packing, plane->levels,
                        images[side].pixels + y * width, width);
}
