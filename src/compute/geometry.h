/* What is fixed for each pixel of the rectified images: where it comes from, and whether it may hold a
 * feature. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "camera/rig.h"
#include "compute/maths/rectify.h"
#include "config/config.h"
#include "image/image.h"

typedef struct geometry {
    rectify_entry *maps[SIDES]; /* NULL unless the rig is raw */
    uint8_t *masks[SIDES];      /* 1 where features are allowed; NULL if that is everywhere */
} geometry;

/* The masks are camera.mask, which is drawn on the input's images, and what the raw camera does not see. Free
 * the result even on failure. */
bool geometry_load(const rig *rig, const string_list *mask_paths, geometry *geometry, error *error);
void geometry_free(geometry *geometry);

/* For raw position (x, y), moved inside an image of at least 2x2. */
rectify_entry rectify_entry_make(double x, double y, int width, int height);
