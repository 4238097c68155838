#include "source/stream/luma.h"

#include <string.h>

#include "image/bayer.h"
#include "image/grey.h"

void luma_levels_set(luma_levels *levels, int bit_depth, int used_bits, bool is_limited) {
    if (bit_depth > 8 && used_bits && used_bits != bit_depth) {
        bit_depth = used_bits;
        is_limited = false;
    }
    levels->black = is_limited ? 16 << (bit_depth - 8) : 0;
    levels->white = is_limited ? 235 << (bit_depth - 8) : (1 << bit_depth) - 1;
    grey_table_fill(levels->greys, levels->black, levels->white);
}

static void row_convert_words(const uint8_t *restrict samples, const luma_levels *levels,
                              uint8_t *restrict grey, uint16_t *restrict raw, size_t width) {
    for (size_t x = 0; x < width; x++)
        raw[x] = (uint16_t)(samples[2 * x] | samples[2 * x + 1] << 8);
    for (size_t x = 0; x < width; x++)
        grey[x] = levels->greys[raw[x]];
}

static void row_convert(const uint8_t *restrict samples, luma_packing packing, const luma_levels *levels,
                        uint8_t *restrict grey, size_t width) {
    if (packing == LUMA_BYTES) {
        memcpy(grey, samples, width);
    } else {
        samples += packing == LUMA_ODD_BYTES;
        for (size_t x = 0; x < width; x++)
            grey[x] = samples[2 * x];
    }
    if (levels->black == 0 && levels->white == UINT8_MAX)
        return;
    for (size_t x = 0; x < width; x++)
        grey[x] = levels->greys[grey[x]];
}

bool luma_split(const luma_plane *plane, const image *images, raw_image *raws) {
    size_t width = (size_t)images->width;
    for (int side = 0; side < (plane->split == SPLIT_NONE ? 1 : SIDES); side++) {
        split_corner corner = split_find_corner(plane->split, images, side);
        const uint8_t *start =
            plane->bytes + corner.y * plane->stride + luma_row_bytes(plane->packing, (int)corner.x);
        raw_image *raw = &raws[side];
        raw->pattern = bayer_pattern_at(plane->pattern, corner.x, corner.y);
        raw->is_16_bit = plane->packing == LUMA_WORDS;
        raw->black = plane->levels->black;
        raw->white = plane->levels->white;
        if (raw->is_16_bit && !raw_image_reserve(raw, image_bytes(images)))
            return false;
        for (size_t y = 0; y < (size_t)images->height; y++) {
            const uint8_t *row = start + y * plane->stride;
            uint8_t *grey = images[side].pixels + y * width;
            if (raw->is_16_bit)
                row_convert_words(row, plane->levels, grey, raw->samples + y * width, width);
            else
                row_convert(row, plane->packing, plane->levels, grey, width);
        }
    }
    return true;
}
