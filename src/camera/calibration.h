/* Reads the calibration files that people already have, recognised by content. */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "camera/rig.h"

/* Where a file describes more than two cameras, the pair is `left_camera` and the one after it. The rig's
 * size is 0 if the file does not give one. On failure fills `error` with ERROR_CONFIG. */
bool calibration_read(const char *path, int left_camera, rig *rig, error *error);
