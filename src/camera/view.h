/* Chooses the pinhole of a rig's rectified images. Private to camera. */
#pragma once

#include "camera/rig.h"

/* Given the size, lenses and rotations, sets fx = fy, cx and cy to the widest view that lies wholly inside
 * both raw images, without stretching the edge of a fisheye's image. Of views that are about as wide, it
 * takes the centred one. False if there is no useful one. */
bool view_choose(rig *rig);
