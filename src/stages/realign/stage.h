/* Stereo points and dense depth are searched along rows, which fails once the cameras have turned against
 * each other. While a job has a realignment, those stages match a copy of the pair that is free of that
 * error. All other stages, and all published coordinates, keep to the images as they are. */
#pragma once

#include "stages/realign/maths.h"
#include "stages/stage.h"

/* It holds the buffers and the kernel. It is only called by itself to be tested. */
extern const stage realign_call;

/* For a stage's `begin`. */
void realign_begin(job *job);

/* For its `launch` or its `run`. Returns the two images to match, which are the pair's own without a
 * realignment. */
const image *realign_images(job *job);
