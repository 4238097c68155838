/* The camera's walk round the courtyard. The scene's axes are x east, y north and z up, in metres at life
 * size, from the middle of the paving. */
#pragma once

#include <stdint.h>

#define PATH_LAP_FRAMES 500

typedef struct viewpoint {
    double position[3];
    double axes[3][3]; /* the camera's x (right), y (down) and z (forward), in the scene's frame */
} viewpoint;

/* How far round its lap a frame is, from 0 up to 2 pi. */
double path_phase_rad(int64_t index);

/* The left camera at any index. Every lap has the same bits. */
viewpoint path_viewpoint(int64_t index);
