/* The first stage: brings the pair to the device, rectifies it if the rig is raw, and holds the masks. */
#pragma once

#include "stages/rectify/blocks.h"
#include "stages/stage.h"

/* The second brings the rectified images back. */
extern const stage rectify_stage, images_stage;

/* The integral of a side's mask. It has no sums where that side has no mask. */
integral_image rectify_mask(const placement *placement, int side);

/* The job's pair as it came, where its device reads it. */
const uint8_t *rectify_input(const job *job);

typedef struct rectify_loops {
    /* `blocks` are those of the same part of the map. */
    void (*rectify)(const uint8_t *raw, int width, const rectify_entry *map, const rectify_block *blocks,
                    uint8_t *rectified, int count);
} rectify_loops;

extern const rectify_loops CPU_VARIANTS(rectify_loops);
