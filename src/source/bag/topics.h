/* Chooses a bag's stereo pair of image topics. */
#pragma once

#include "config/config.h"
#include "source/bag/topic_index.h"

/* Those that the config or its calibration names, or else the only pair; with source.split, one topic twice.
 * Without a pair, or with source.depth, they are an RGB-D camera's, and this sets `has_depth`. Otherwise the
 * error lists the candidates. */
bool topics_choose_images(const topic_index *topic_index, const config *config, const char *path,
                          const bag_topic *images[SIDES], bool *has_depth, error *error);

/* Finds the CameraInfo topic that the setting `key` names. Does nothing for a NULL `name`. */
bool topics_find_info(const topic_index *topic_index, const char *key, const char *name, const char *path,
                      const bag_topic **found, error *error);

/* Whether this CameraInfo topic and another are named like a stereo pair, with this one on `side`. */
bool topics_info_is_on_side(const topic_index *topic_index, const bag_topic *info, int side);

/* Adds a line for each CameraInfo topic to the message. */
void topics_list_infos(const topic_index *topic_index, error *error);
