/* How a kind of dataset lies on disk. Each layout is one file here, and one row in layout.c's table. */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "config/config.h"
#include "source/folder.h"
#include "source/inventory.h"

typedef struct layout {
    const char *name;       /* as in source.layout */
    const char *expects;    /* what a folder must hold, for messages */
    const char *times_name; /* the file that should have the times, if the layout has one */
    double depth_scale;     /* units to a metre, if it prescribes them */
    /* True for a damaged dataset of this layout too, so that `read` can say what is wrong with it. */
    bool (*recognise)(const folder *root);
    /* Fills a zeroed inventory with at least one pair. Opens no image. */
    bool (*read)(const folder *root, const source_settings *settings, inventory *inventory, error *error);
    /* Whether `read` follows this source.left and source.right. NULL if it follows none. */
    bool (*takes_sides)(const source_settings *settings);
} layout;

extern const layout layout_newcollege, layout_kitti, layout_kitti_360, layout_kitti_raw, layout_euroc,
    layout_tum_rgbd, layout_folders;

/* Fails with ERROR_CONFIG unless `name` is "auto", "bag", "video" or a layout's. */
bool layout_check_name(const char *name, error *error);

/* That of the layout with this name, or 0. */
double layout_depth_scale(const char *name);

/* Reads `path` in the layout that the settings name, or else that it is found to have, and returns that
 * layout. On failure returns NULL and fills `error`. Free the inventory either way. */
const layout *layout_read(const char *path, const source_settings *settings, inventory *inventory,
                          error *error);

/* Fails with ERROR_CONFIG if the inventory's images are raw, but `rig` is the one for their rectified copies.
 */
bool layout_check_rig(const inventory *inventory, const camera_settings *camera, const rig *rig,
                      error *error);

/* For a layout's `read` that finds nothing of its own. Fills `error` and is false. */
bool layout_mismatch(const layout *layout, const folder *root, error *error);
