/* Reads camera.mask. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "config/config.h"
#include "image/image.h"

/* Each mask is 1 where its image is not black, or NULL if there is none. The caller frees both, even on
 * failure. */
bool masks_load(const string_list *paths, int width, int height, uint8_t *masks[SIDES], error *error);
