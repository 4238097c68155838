#include "source/stream/repeats.h"

#include <string.h>

static bool rows_are_equal(const uint8_t *a, const uint8_t *b, size_t bytes, size_t stride, int count) {
    for (size_t y = 0; y < (size_t)count; y++)
        if (memcmp(a + y * stride, b + y * stride, bytes) != 0)
            return false;
    return true;
}

bool repeat_finder_check(repeat_finder *finder, const y4m_format *format, const uint8_t *luma,
                         const uint8_t *previous_luma) {
    size_t stride = luma_row_bytes(format->packing, format->width);
    size_t side_bytes = luma_row_bytes(format->packing, format->side.width);
    size_t pixel_bytes = luma_row_bytes(format->packing, 1);
    bool is_repeat = false;
    for (int side = 0; side < SIDES; side++) {
        split_corner corner = split_find_corner(format->split, &format->side, side);
        size_t start = corner.y * stride + corner.x * pixel_bytes;
        const uint8_t *now = luma + start, *before = previous_luma + start;
        if (!rows_are_equal(now, before, side_bytes, stride, format->side.height))
            finder->has_changed[side] = true;
        else if (finder->has_changed[side])
            is_repeat |= !rows_are_equal(now, now + pixel_bytes, side_bytes - pixel_bytes, stride,
                                         format->side.height);
    }
    return is_repeat;
}
