/* The 8-bit grey image that every stage works on, or an RGB-D camera's depth in the right one's place. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "image/disparity.h"

#define IMAGE_MAX_SIDE 8192

enum { LEFT, RIGHT, SIDES };

typedef enum image_format {
    IMAGE_GREY8,
    IMAGE_DISPARITY16, /* of a virtual right camera: in 1 / DISPARITY_SCALE pixels, or DISPARITY_UNKNOWN */
} image_format;

/* A view: whoever allocated the pixels owns them. Rows follow each other without padding. */
typedef struct image {
    int width, height;
    uint8_t *pixels;
    image_format format;
} image;

static inline size_t image_bytes(const image *image) {
    return (size_t)image->width * (size_t)image->height * (image->format == IMAGE_GREY8 ? 1 : 2);
}

static inline uint16_t *image_disparities(const image *image) {
    return (uint16_t *)(void *)image->pixels;
}
