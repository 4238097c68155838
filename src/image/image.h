/* The 8-bit grey image that every stage works on. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define IMAGE_MAX_SIDE 8192

enum { LEFT, RIGHT, SIDES };

/* A view: whoever allocated the pixels owns them. Rows follow each other without padding. */
typedef struct image {
    int width, height;
    uint8_t *pixels;
} image;

static inline size_t image_bytes(const image *image) {
    return (size_t)image->width * (size_t)image->height;
}
