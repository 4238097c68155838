/* Reads the calibration files that people already have, recognised by content, and makes a rig of them. */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "base/text_file.h"
#include "camera/rig.h"

#define CALIBRATION_MAX_BYTES (1 << 20)
#define CALIBRATION_MAX_FILES 2

/* What is known besides the files. All of it may be zero. */
typedef struct calibration_options {
    int left_camera;   /* in KITTI's files, the pair is this camera and the one after it */
    bool is_rectified; /* the images were already rectified with this calibration */
    /* With is_rectified: files that give only lenses and a pose describe the images as they are. */
    bool may_be_recalibrated;
    int width, height; /* replace the size that the files state */
    /* The rig's size if nothing else gives one. Without it, the principal point is taken for the middle. */
    int image_width, image_height;
} calibration_options;

/* One file or two, left first where they are sided. Every number of the rig is finite, and its size, focal
 * lengths and baseline are positive. Logs nothing. On failure fills `error` with ERROR_CONFIG. */
bool calibration_read(const char *const *paths, int count, const calibration_options *options, rig *rig,
                      error *error);

/* The same, for files that are already in memory. */
bool calibration_parse(const text_file *files, int count, const calibration_options *options, rig *rig,
                       error *error);
