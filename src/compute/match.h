/* The ratio test and the cross-check, on a back end's nearest neighbours. See compute_match. */
#pragma once

#include "compute/backend.h"

int match_keypoints(const backend *backend, engine *engine, const keypoint_set *a, const keypoint_set *b,
                    float ratio, keypoint_match *matches, error *error);
