/* The rig of a ROS bag: from the config, or else from the bag's CameraInfo. Private to bag. */
#pragma once

#include "source/bag/contents.h"

bool ros_resolve_rig(bag *bag, const char *image_name, const image sizes[SIDES], rig *rig, error *error);
