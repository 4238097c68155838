/* Tells whether the texture repeats, so that another motion would fit as well as the one that was found. */
#pragma once

#include "image/image.h"
#include "odometry/health/probe.h"

/* Of the tracker's best candidate. `period_px` becomes the distance to the nearest other fit, or 0 if there
 * is none. False only if the device fails. */
bool repetition_measure(const pose_tracker *tracker, probe *probe, float *period_px, error *error);

/* Whether most of an input image's texture comes again within this far along its row, so that no stereo match
 * is the only one. */
bool repetition_is_along_rows(const image *image, int reach_px);
