/* The rig of a ROS bag: from its CameraInfo messages, unless the config gives one. libslamd applies the same
 * rules to a program's messages. */
#pragma once

#include "source/bag/contents.h"

#define ROS_RIG_REPLACEMENT                                                                                  \
    "name files in camera.calibration, or for rectified images set camera.fx, fy, cx, cy and baseline"

bool ros_resolve_rig(bag *bag, const char *image_name, const image sizes[SIDES], rig *rig, error *error);

/* Sets `input` to what the names of the images' topics say. It points to them. */
bool ros_rig_describe_topics(const camera_settings *camera, const char *const topics[SIDES],
                             const image sizes[SIDES], inventory *input, error *error);

/* For camera_info_has_changed. `baseline_m` is camera.baseline. */
double ros_rig_max_shift_m(double baseline_m, const rig *rig);
