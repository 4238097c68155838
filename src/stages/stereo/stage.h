/* Looks for the left keypoints in the right image, and triangulates those found. */
#pragma once

#include "stages/stage.h"

extern const stage stereo_stage;
