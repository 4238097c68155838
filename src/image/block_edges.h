/* Damage to a JPEG's data moves all later blocks along, and changes their brightness. That leaves a straight
 * step along the grid of 8x8 blocks, which a scene seldom has. Private to image. */
#pragma once

#include <stdbool.h>

#include "image/image.h"

/* Whether some row or column of the grid is far steeper than the lines on either side of it. The middle
 * one does not count, since a stereo camera may join its two images there. */
bool block_edges_show_step(const image *image);
