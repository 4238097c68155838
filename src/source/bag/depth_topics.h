/* Tells a bag's depth topics by their names, and which camera each goes with. Private to bag. */
#pragma once

#include "source/bag/topic_index.h"

bool depth_topics_is_depth(const bag_topic *topic);

/* How well a depth topic goes with a camera's images. More is better. */
int depth_topics_fit(const bag_topic *colour, const bag_topic *depth);
