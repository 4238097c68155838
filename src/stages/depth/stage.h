/* Dense depth. It is a call, so that a frame's pose can go out before it starts. Its task is a disparity_map,
 * which it points at an array that lasts until the lane's next call of it. */
#pragma once

#include "stages/stage.h"

extern const stage depth_call;
