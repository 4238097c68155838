/* What RealSense Viewer's bags say of their cameras. Their CameraInfo has only K and D, under the SDK's names
 * for the lenses, and each stream's place is a Transform beside it. */
#pragma once

#include "camera/camera_info.h"
#include "source/bag/bag_reader.h"

#define REALSENSE_INFO_ENDING "/info/camera_info" /* where the images' topic has /image/data */

/* Gives the SDK's lenses the names and counts that ROS has for them. */
void realsense_rename_lens(camera_info *info);

/* From the streams of these CameraInfo topics. False unless the bag places both against one reference. */
bool realsense_read_pose(bag_reader *reader, const bag_topic *const infos[SIDES], pose *left_from_right);
