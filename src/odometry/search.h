/* The order in which a frame's motion is looked for: the cheapest and likeliest way first. */
#pragma once

#include "odometry/relocaliser.h"

typedef struct search {
    pose_tracker *pose_tracker; /* its `best` is the result */
    relocaliser *relocaliser;
    double inlier_share; /* of the points in view, in the last frame that was located */
    double miss_px;      /* of the last predictions */

    /* All but the last are current_from_reference. */
    const pose *prediction;
    const pose *second_prediction; /* or NULL */
    const pose *last_located;
    const pose *reference_from_keyframe;

    bool is_close; /* search_start has begun with the prediction alone */
} search;

/* The first sets the device going, and one of the others follows. All are false only if the device fails. */
bool search_start(search *search, error *error);
bool search_drop(const search *search, error *error);
bool search_run(const search *search, const tracker_frame *frame, error *error);
