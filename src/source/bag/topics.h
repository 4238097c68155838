/* Chooses a bag's stereo pair of image topics, and the CameraInfo topics that go with them. */
#pragma once

#include "config/config.h"
#include "source/bag/catalogue.h"

/* Those that the settings name, or else the only pair. Otherwise the error lists the candidates. */
bool topics_choose_images(const catalogue *catalogue, const source_settings *settings, const char *path,
                          const bag_topic *images[SIDES], error *error);

/* The same, but a side that is neither named nor found is NULL, and no failure. */
bool topics_choose_infos(const catalogue *catalogue, const source_settings *settings, const char *path,
                         const bag_topic *const images[SIDES], const bag_topic *infos[SIDES], error *error);

/* Adds a line for each CameraInfo topic to the message. */
void topics_list_infos(const catalogue *catalogue, error *error);

/* By ROS's convention, as in image_rect and image_rect_raw. */
bool topic_is_rectified(const bag_topic *topic);
