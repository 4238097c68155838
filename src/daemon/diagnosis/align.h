/* Refines a match to a small fraction of a pixel in x and y, whatever the cameras' gain and offset. */
#pragma once

#include "daemon/diagnosis/ties.h"

enum { ALIGN_RADIUS = 5 };

/* Moves the left end to the nearest pixel, and the right end to where the patch around that fits best. False
 * if it fits badly, or does not pin down the row, as along an upright edge. */
bool tie_align(tie *tie, const image images[SIDES]);
