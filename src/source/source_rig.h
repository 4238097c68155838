/* Settles which rig a source has: the config's keys, each of them, over the input's own. */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "camera/rig.h"
#include "config/config.h"
#include "source/inventory.h"

/* The size stays 0 where neither gives it. Fails with ERROR_CONFIG if any other value is missing. */
bool source_rig_for_dataset(const camera_settings *camera, const inventory *inventory, const char *path,
                            rig *rig, error *error);

/* Takes what is unset of the rig's size from the images, such as `path`. ERROR_CONFIG if they disagree. */
bool source_rig_fit(rig *rig, int width, int height, const char *path, error *error);

rig source_rig_for_sample(const camera_settings *camera);
