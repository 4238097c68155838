/* The errors of an RGB-D camera's step that its fit cannot show, since all points share them. They widen only
 * the covariances that are published, and so change no pose. */
#pragma once

#include "odometry/fit.h"
#include "odometry/path.h"

/* For a frame that this fit has located, among points of this mean inverse depth. */
void rgbd_doubt_step(path *path, const fit *fit, double inverse_depth, bool is_unregistered);
