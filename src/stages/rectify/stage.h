/* The first stage: brings the pair to the device, rectifies it if the rig is raw, and holds the masks. */
#pragma once

#include "stages/rectify/maths.h"
#include "stages/stage.h"

/* The second brings the rectified images back. */
extern const stage rectify_stage, images_stage;

/* The integral of a side's mask. It has no sums where that side has no mask. */
integral_image rectify_mask(const placement *placement, int side);

/* The job's pair as it came, where its device reads it. */
const uint8_t *rectify_input(const job *job);

typedef void rectify_function(const uint8_t *raw, image size, const rectify_entry *map, uint8_t *rectified,
                              int count);

typedef struct rectify_loops {
    rectify_function *rectify;
} rectify_loops;

extern const rectify_loops CPU_VARIANTS(rectify_loops);
