/* The picture that `slamd check` draws. */
#pragma once

#include "cli/canvas.h"
#include "daemon/check/assessment.h"

/* The rectified pair with row lines, the mask, the fixed pattern, the tracks coloured by depth, and the
 * matches that break the rig. Below them any dense depth. It opens `canvas`, which the caller closes, or
 * fills `error`. */
bool check_picture_draw(canvas *canvas, const example_pair *example, const rig *rig,
                        const string_list *mask_paths, error *error);
