/* What is fixed for each pixel of the rectified images: where it comes from, and whether it may hold a
 * feature. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "camera/rig.h"
#include "config/config.h"
#include "image/image.h"
#include "stages/rectify/maths.h"

/* An RGB-D camera has the left side's alone. */
typedef struct geometry {
    rectify_entry *maps[SIDES]; /* NULL unless the rig is raw */
    uint8_t *masks[SIDES];      /* 1 where features are allowed; NULL if that is everywhere */
} geometry;

/* Reads camera.mask, which is drawn on the input's images. `drawn` has no maps. Free it even on failure. */
bool geometry_load_masks(const rig *rig, const string_list *paths, geometry *drawn, error *error);

/* Its masks leave out what the drawn ones do, and what the raw camera does not see. Free it even on failure.
 */
bool geometry_make(const rig *rig, const geometry *drawn, geometry *made, error *error);
void geometry_free(geometry *geometry);

/* For raw position (x, y), moved inside an image of at least 2x2. */
rectify_entry rectify_entry_make(double x, double y, int width, int height);

/* Fills `error` for maps or masks that there is no memory for, and is false. */
bool geometry_refuse(int width, int height, error *error);
