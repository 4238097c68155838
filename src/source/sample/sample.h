/* The rendered sample: a stereo camera on a closed loop through a textured scene, with exact poses. The
 * pixels depend on the rig, the effects and the frame's index alone. Once open it is read-only, so many
 * threads may render at once. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "camera/rig.h"
#include "image/image.h"
#include "source/sample/sensor.h"

#define SAMPLE_RATE_HZ 20

typedef struct sample sample;

/* What makes it harder to follow. A zeroed one has none of it. */
typedef struct sample_effects {
    sensor sensor;
    bool has_mover;
} sample_effects;

/* The rig for a config that gives none: New College's. */
rig sample_default_rig(void);

/* Frames in one lap. The frame after the last is the first again. */
int64_t sample_lap_frames(void);

/* On failure returns NULL and fills `error`. */
sample *sample_open(const rig *rig, error *error);
sample *sample_open_with(const rig *rig, sample_effects effects, error *error);
void sample_close(sample *sample); /* accepts NULL */

/* Fills one side's image, which has the rig's size. Allocates nothing. */
void sample_render(const sample *sample, int64_t index, int side, const image *target);

/* The left camera at `index` in the frame of the left camera at index 0: [R | t], 3x4, row by row. */
void sample_pose(const sample *sample, int64_t index, double world_from_camera[12]);
