/* Fits the rig's error to stereo matches. */
#pragma once

#include "odometry/pose_tracker.h"

enum { RIG_FIT_SAMPLES = 160 };

typedef struct rig_sample {
    point2 ray; /* in the right image, from the principal point, over the focal length */
    float row;  /* in the right image, less that in the left */
    bool has_disparity;
    float disparity_error;
} rig_sample;

typedef struct rig_samples {
    int count;
    rig_sample at[RIG_FIT_SAMPLES];
} rig_samples;

/* Spread over the best candidate's matches, its outliers too, since a wrong rig makes outliers of the very
 * points that show it. With `uses_depths`, the reference frame's depths give the disparities' errors. */
void rig_samples_take(rig_samples *samples, const pose_tracker *tracker, bool uses_depths);

typedef struct rig_fit {
    rig_error mean, sigma;
} rig_fit;

/* The terms whose bits are in `free_terms` are fitted from `start`, which is within `start_px` for most of
 * the samples. */
rig_fit rig_fit_solve(const rig_samples *samples, const rig_error *start, unsigned free_terms,
                      float start_px);

enum { RIG_ROW_TERMS = 1 << RIG_PITCH | 1 << RIG_ROLL | 1 << RIG_YAW | 1 << RIG_ROW_OFFSET };

/* The turn that shifts the middle of the image as far as all of the error does. */
static inline rig_error rig_error_as_turn(const rig_error *error) {
    const float *terms = error->terms;
    return (rig_error){.terms = {[RIG_PITCH] = terms[RIG_PITCH] - terms[RIG_ROW_OFFSET],
                                 [RIG_ROLL] = terms[RIG_ROLL],
                                 [RIG_YAW] = terms[RIG_YAW] - terms[RIG_OFFSET]}};
}

static inline float rig_errors_distance_px(const rig_error *a, const rig_error *b) {
    float sum = 0;
    for (int i = 0; i < RIG_TERMS; i++)
        sum += fabsf(a->terms[i] - b->terms[i]);
    return sum;
}
