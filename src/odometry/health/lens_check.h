/* Looks for radial distortion in images that should have none. Where both lenses are alike, the rows stay in
 * line, and only the residuals of a moving camera show it. */
#pragma once

#include "odometry/health/refit.h"

typedef struct lens_check {
    double distortion; /* the share by which the image's corners are too far out; negative for a barrel */
    double evidence;
    bool has_proved_good; /* so a later failure is no fault of the set-up */
    int check_count, skipped_count, wrong_count;
} lens_check;

/* For a frame whose points have moved by several pixels. Once the lens has proved good, it passes over most.
 */
void lens_check_add(lens_check *check, const pose_candidate *candidate, refit *refit);

bool lens_check_fails(const lens_check *check);
