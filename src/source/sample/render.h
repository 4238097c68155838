/* Draws textured rectangles as a pinhole camera sees them. It keeps no state and allocates nothing. */
#pragma once

#include "camera/rig.h"
#include "image/image.h"
#include "source/sample/mover.h"
#include "source/sample/path.h"
#include "source/sample/scene.h"

#define RENDER_MAX_FACES (MOVER_WALLS + SCENE_MAX_FACING)

/* `faces` are turned towards the camera, in order from front to back, and at most RENDER_MAX_FACES. Where
 * there is none, the image shows haze. With a `weight` under 1, the rest is what the image held. */
void render_faces(const face *const *faces, int face_count, const viewpoint *view, const rig *rig,
                  float weight, const image *target);

/* Fills the rig's pixels with the inverse depth of the nearest of the faces at each one's centre, or with 0.
 */
void render_inverse_depths(const face *const *faces, int face_count, const viewpoint *view, const rig *rig,
                           float *inverse_depths);
