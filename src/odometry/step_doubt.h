/* The errors of a step that its fit cannot show, since all points share them. They widen only the covariances
 * that are published, and so change no pose. */
#pragma once

#include "odometry/fit.h"
#include "odometry/path.h"

/* Both are for a frame that this fit has located, among points of this mean inverse depth. */
void step_doubt_rgbd(path *path, const fit *fit, double inverse_depth, bool is_unregistered);
void step_doubt_narrow_view(path *path, const fit *fit, const observations *observations,
                            double inverse_depth);
