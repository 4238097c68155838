/* Cuts an image that holds both cameras' views into its halves, as source.split says. */
#pragma once

#include "config/config.h"
#include "image/raw_image.h"

/* The size of an image that holds two of this size. */
image split_whole_size(image_split split, const image *side);

/* Turns the size of the image called `name` into one side's. Fails with ERROR_INPUT if it is odd. */
bool split_halve(image_split split, const char *name, image *size, error *error);

typedef struct split_corner {
    size_t x, y;
} split_corner;

/* Where a side of this size starts. */
split_corner split_find_corner(image_split split, const image *size, int side);

/* One device or video always holds both sides. */
static inline image_split split_of_stream(const source_settings *settings) {
    return settings->split == SPLIT_NONE ? SPLIT_SIDE_BY_SIDE : settings->split;
}

/* What a decoder fills before the cut. It starts zeroed but for `split`. One thread at a time. */
typedef struct splitter {
    image_split split;
    image whole;
    raw_image raw;
} splitter;

/* Allocates `whole`, for sides that are of the same size at each call. Both fail, with ERROR_INPUT, only if
 * memory is out. */
bool splitter_reserve(splitter *splitter, const image *side, error *error);
bool splitter_cut(const splitter *splitter, const image images[SIDES], raw_image raws[SIDES], error *error);

void splitter_free(splitter *splitter);
