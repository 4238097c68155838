/* What KITTI-360 shares with KITTI's raw recordings. */
#pragma once

#include "source/layouts/kitti_cameras.h"

#define KITTI_RAW_TIMES_NAME "timestamps.txt"

/* Lists, stamps and pairs two cameras' images, which each has in its folder `images`. */
bool kitti_raw_read_cameras(const folder *drive, const camera_folder_names *cameras, const char *images,
                            const source_settings *settings, inventory *inventory, error *error);
