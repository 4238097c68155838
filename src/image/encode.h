/* Writes images to files. On failure each fills `error` with ERROR_OUTPUT. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

/* `channels` is 1 for grey or 3 for RGB; rows follow each other without padding. */
bool image_write_png(const char *path, const uint8_t *pixels, int width, int height, int channels,
                     error *error);
bool image_write_png_16(const char *path, const uint16_t *samples, int width, int height, error *error);
bool image_write_pnm(const char *path, const uint8_t *pixels, int width, int height, int channels,
                     error *error);
