/* Finds and reads the CameraInfo that goes with a bag's image topics. Private to bag. */
#pragma once

#include "source/bag/contents.h"

/* The topics that the settings name, or else those that best fit images of `size`. A side that is neither
 * named nor found is NULL, which is not a failure. */
bool info_topics_choose(const bag *bag, const image sizes[SIDES], const bag_topic *infos[SIDES],
                        error *error);

/* One message and its stamp. False if it is damaged. With `is_quick`, its chunk's checksum may go unchecked.
 */
bool info_topic_read(const bag *bag, const bag_topic *topic, size_t position, bool is_quick,
                     camera_info *info, int64_t *time_ns);
