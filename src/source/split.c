#include "source/split.h"

#include <string.h>

#include "image/bayer.h"

image split_whole_size(image_split split, const image *side) {
    return (image){.width = side->width * (split == SPLIT_SIDE_BY_SIDE ? SIDES : 1),
                   .height = side->height * (split == SPLIT_TOP_BOTTOM ? SIDES : 1)};
}

bool split_halve(image_split split, const char *name, image *size, error *error) {
    if (split == SPLIT_NONE)
        return true;
    bool is_stacked = split == SPLIT_TOP_BOTTOM;
    int *length = is_stacked ? &size->height : &size->width;
    if (*length % SIDES)
        return error_set(error, ERROR_INPUT,
                         "%s is %d pixels %s, which is odd, so it is not two images %s; check source.split, "
                         "or crop it",
                         name, *length, is_stacked ? "high" : "wide",
                         is_stacked ? "one above the other" : "side by side");
    *length /= SIDES;
    return true;
}

split_corner split_find_corner(image_split split, const image *size, int side) {
    return (split_corner){split == SPLIT_SIDE_BY_SIDE ? (size_t)side * (size_t)size->width : 0,
                          split == SPLIT_TOP_BOTTOM ? (size_t)side * (size_t)size->height : 0};
}

static bool refuse_size(const image *whole, error *error) {
    return error_set(error, ERROR_INPUT, "no memory for a %dx%d image; use smaller ones", whole->width,
                     whole->height);
}

bool splitter_reserve(splitter *splitter, const image *side, error *error) {
    if (!splitter->whole.pixels) {
        splitter->whole = split_whole_size(splitter->split, side);
        splitter->whole.pixels = malloc(image_bytes(&splitter->whole));
    }
    return splitter->whole.pixels || refuse_size(&splitter->whole, error);
}

bool splitter_cut(const splitter *splitter, const image images[SIDES], raw_image raws[SIDES], error *error) {
    const raw_image *whole_raw = &splitter->raw;
    for (int side = 0; side < SIDES; side++) {
        const image *half = &images[side];
        raw_image *raw = &raws[side];
        split_corner corner = split_find_corner(splitter->split, half, side);
        raw->pattern = bayer_pattern_at(whole_raw->pattern, corner.x, corner.y);
        raw->is_16_bit = whole_raw->is_16_bit;
        raw->black = whole_raw->black;
        raw->white = whole_raw->white;
        if (raw->is_16_bit && !raw_image_reserve(raw, image_bytes(half)))
            return refuse_size(&splitter->whole, error);
        for (size_t y = 0, width = (size_t)half->width; y < (size_t)half->height; y++) {
            size_t start = (corner.y + y) * (size_t)splitter->whole.width + corner.x;
            memcpy(half->pixels + y * width, splitter->whole.pixels + start, width);
            if (raw->is_16_bit)
                memcpy(raw->samples + y * width, whole_raw->samples + start, width * sizeof *raw->samples);
        }
    }
    return true;
}

void splitter_free(splitter *splitter) {
    free(splitter->whole.pixels);
    free(splitter->raw.samples);
}
