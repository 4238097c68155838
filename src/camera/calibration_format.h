/* What a calibration format provides. Each is one file, and one row in calibration.c's table. */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "base/text_file.h"
#include "camera/rig.h"

typedef struct calibration_format {
    const char *description; /* for the message that lists the known formats */
    /* True for a damaged file of this format too, so that `read` can say what is wrong with it. */
    bool (*recognise)(const text_file *file);
    bool (*read)(const text_file *file, int left_camera, rig *rig, error *error);
} calibration_format;

extern const calibration_format calibration_kitti;
