/* Settles which rig a source has: the config's keys, each of them, over the calibration's. */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "camera/rig.h"
#include "config/config.h"
#include "source/inventory.h"

/* For the dataset in `path`, whose images are like the one at `image_path`. Fails with ERROR_CONFIG if the
 * calibration is missing, damaged or made for another size. */
bool source_rig_for_dataset(const camera_settings *camera, const inventory *inventory, const char *path,
                            const char *image_path, const image *size, rig *rig, error *error);

/* Never raw: the sample is rendered as the rectified rig sees it. */
bool source_rig_for_sample(const camera_settings *camera, rig *rig, error *error);
