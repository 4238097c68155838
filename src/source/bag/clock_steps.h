/* Pairing sorts by time, which suits messages that arrived out of order. But if the cameras' clock was set
 * back, sorting would shuffle the images from after that among those from before. */
#pragma once

#include "source/inventory.h"

/* The lists are in the bag's order. Where both sides step back and carry on from there, raises the times from
 * then on, so that they sort in the order of recording. */
void clock_steps_straighten(image_list lists[SIDES]);
