/* Turns what a calibration says into the rig that is published. Private to camera. */
#pragma once

#include "camera/calibration.h"
#include "camera/description.h"

bool rectify_description(const description *description, const calibration_options *options, rig *rig,
                         error *error);
