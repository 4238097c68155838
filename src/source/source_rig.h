/* Resolves a source's rig. Each key of the config overrides the calibration's value. The rig gets a body,
 * but its IMU is only what the calibration says, for source/imu/imu_input.h to complete. */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "camera/calibration.h"
#include "config/config.h"
#include "source/inventory.h"

/* For the dataset in `path`, whose images have these sizes, the left one as at `image_path`. Fails with
 * ERROR_CONFIG if the calibration is missing, damaged or made for another size, and warns of one that is
 * unlikely. */
bool source_rig_for_dataset(const camera_settings *camera, const inventory *inventory, const char *path,
                            const char *image_path, const image sizes[SIDES], rig *rig, error *error);

/* Which numbered cameras should play, left first: camera.pair, else 1 and 0 if a chain lists the right one
 * first. */
camera_numbers source_rig_pair(const camera_settings *camera);

/* Whether that side's input images have this size. */
bool source_rig_fits(const rig *rig, int side, const image *size);

/* Whether the config's five keys may have been written for another input, and so need the next check. */
bool source_rig_keys_need_check(const camera_settings *camera);

/* Fails if those keys are clearly not of the input's own rig, which is in `origin`. */
bool source_rig_check_keys(const camera_settings *camera, const rig *own, const char *origin, error *error);

/* Whether the config gives a whole rig, by files or by keys. With depth, that needs no baseline. */
bool source_rig_is_configured(const camera_settings *camera, bool has_depth);

/* For an input at `path` that has no rig. Says what to set, and returns false. */
bool source_rig_refuse_missing(const camera_settings *camera, bool has_depth, const char *path, error *error);

calibration_options source_rig_options(const camera_settings *camera, const inventory *inventory,
                                       const image sizes[SIDES]);

/* Applies the config's keys to a rig that the input holds, in `origin`, and checks it against the images. */
bool source_rig_apply_keys(const camera_settings *camera, const char *origin, const char *image_path,
                           const image sizes[SIDES], rig *rig, error *error);

/* Leaves `result` as it is if the key is not set. Fails with ERROR_CONFIG if its matrix is not rigid. */
bool source_rig_read_transform(const char *key, const transform_setting *setting, pose *result, error *error);

/* Never raw: the sample is rendered as the rectified rig sees it. */
bool source_rig_for_sample(const camera_settings *camera, rig *rig, error *error);
