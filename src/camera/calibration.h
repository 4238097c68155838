/* Reads the calibration files that people already have, recognised by content, and makes a rig of them. */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "base/text_file.h"
#include "camera/calibration_options.h"
#include "camera/camera_pair.h"
#include "camera/rig.h"

/* For choosing topics and folders. The list is empty unless the file is readable, and numbers its cameras. */
void calibration_list_cameras(const char *path, camera_list *list);

/* One file or two, left first if there is one for each camera. Every number of the rig is finite, and its
 * size, focal lengths and baseline are positive. Logs nothing. On failure fills `error` with ERROR_CONFIG. */
bool calibration_read(const char *const *paths, int count, const calibration_options *options, rig *rig,
                      error *error);

/* The same, for files that are already in memory. */
bool calibration_parse(const text_file *files, int count, const calibration_options *options, rig *rig,
                       error *error);

/* As calibration_read, for an RGB-D camera whose lens is known. */
bool calibration_of_lens(const lens *lens, image size, const calibration_options *options, rig *rig,
                         error *error);
