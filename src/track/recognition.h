/* The keyframe's SURF features, which find it again from wherever the camera has got to. */
#pragma once

#include "track/locator.h"
#include "track/tracker.h"

typedef struct recognition recognition;

/* NULL if the config has no SURF. The rest accept that, and are false only if the device fails. */
recognition *recognition_open(compute *compute);
void recognition_close(recognition *recognition);

/* Both add the features and stereo to the frame's results, if nobody has asked for them yet. */
bool recognition_remember(recognition *recognition, const tracker_frame *frame, error *error);
bool recognition_try(recognition *recognition, const tracker_frame *frame, locator *locator,
                     const pose *guess, error *error);
