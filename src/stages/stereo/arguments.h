/* The argument of the kernels that find the left keypoints in the right image. An item is a keypoint. */
#pragma once

#include "stages/keypoints/select.h"
#include "stages/stereo/maths.h"

typedef struct stereo_arguments {
    stereo_rig rig;
    stereo_images images;
    ADDRESS(const keypoint_counts) counts; /* the left image's */
    ADDRESS(const keypoint) points;
    ADDRESS(float) right_positions;
    ADDRESS(uint32_t) published_count; /* this and the next three are a stereo_set */
    ADDRESS(uint32_t) left_index;
    ADDRESS(float) uvu;
    ADDRESS(float) xyz;
    item_range range;
} stereo_arguments;
