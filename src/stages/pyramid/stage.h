/* Both images' float pyramids, and their gradients. A side's intensities lie one level after the other. */
#pragma once

#include "stages/pyramid/maths.h"
#include "stages/stage.h"

/* The first makes the intensities, which is all that tracking needs. The second adds the gradients, and
 * brings both to the host. */
extern const stage pyramid_stage, gradients_stage;

/* The levels that are built for tracking, whatever pyramid.levels says; 0 with tracking off. */
int pyramid_track_levels(const plan *plan);

/* Tracking seldom reads the right image's levels after the first, so a CPU leaves them out unless the
 * pyramids are an output. A call that needs them makes them with this. */
void pyramid_complete(job *job);

typedef struct pyramid_loops {
    void (*convert)(const uint8_t *pixels, float *intensity, size_t count);
    void (*reduce)(const pyramid_level *finer, const pyramid_level *level, int y, float *scratch);
    void (*gradients)(const pyramid_level *level, int y, gradient_weights weights);
} pyramid_loops;

extern const pyramid_loops CPU_VARIANTS(pyramid_loops);
