/* A ROS bag or one of slamd's own recordings, as an inventory of pairs. */
#pragma once

#include "config/config.h"
#include "image/decode.h"
#include "source/inventory.h"
#include "source/recording_codec.h"

#define BAG_LAYOUT "bag"

typedef struct bag bag;

/* Whether source.layout asks for a bag or, if it is `auto`, `path` is one. */
bool bag_probe(const char *path, const source_settings *settings);

/* Fills a zeroed inventory with at least one pair; free that either way. Without a `codec`, recordings are
 * not recognised. `path` and `config` must outlive the result. On failure returns NULL and fills `error`. */
bag *bag_open(const char *path, const config *config, const recording_codec *codec, inventory *inventory,
              error *error);
void bag_close(bag *bag); /* accepts NULL */

/* As source_rig_for_dataset, with the bag's own calibration. */
bool bag_resolve_rig(bag *bag, const char *image_name, const image sizes[SIDES], rig *rig, error *error);

/* Whether the file that holds this image is shorter than when it was opened, or cannot be read any more. Any
 * thread may call it. */
bool bag_has_shrunk(const bag *bag, const image_file *file);

/* Like image_decode for one of the inventory's images or, if `target` has no pixels, sets its size. Any
 * thread may call it. */
decode_status bag_read(bag *bag, const image_file *file, int side, image_decoder *decoder, image *target,
                       error *error);
