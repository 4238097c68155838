/* Writes the rendered sample to disk, in a layout that plays back to the same pixels and times. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "source/sample/export_plan.h"

#define EXPORT_MAX_FRAMES 1000000 /* KITTI's file names have six digits */
#define EXPORT_CONFIG_NAME "rig.yaml"

/* By name, in any letter case. On failure returns NULL and fills `error` with ERROR_CONFIG. */
const export_layout *export_layout_find(const char *name, error *error);

/* Whether the layout cannot tell the rig, so that the dataset gets a config, which is what plays it. */
bool export_has_config(const export_plan *plan);

/* Whether the layout has a place for an IMU. */
bool export_has_imu(const export_plan *plan);

/* Whether it has depth in place of the right images. */
bool export_has_depth(const export_plan *plan);

/* Makes the folder, and its parents. Refuses one that holds anything or, with `overwrites`, anything that the
 * new dataset would not replace, since that would be played with it. Shows the progress line. On failure
 * fills `error`. */
bool export_write(const export_plan *plan, error *error);
