/* The diagnosis without a run: reads and computes the input's first pairs on the calling thread. */
#pragma once

#include "daemon/diagnosis/diagnosis.h"
#include "daemon/stages.h"

/* The pair that shows the findings best: the first that they rest on or, if there is none, the first that
 * could be read. */
typedef struct exhibit {
    int64_t index;               /* -1 if no pair could be read */
    const pair_results *results; /* from trial_show; valid until the stages are used again */
    int tie_count;
    tie ties[TIES_PER_PAIR];
} exhibit;

/* Both use the stages' first pair and lane. On failure they fill `error`. A stop signal that is held cuts the
 * search short. */
bool trial_run(const stages *stages, findings *findings, exhibit *exhibit, error *error);

/* Computes the exhibit again, for its rectified images and, where the config allows, its stereo points. */
bool trial_show(const stages *stages, exhibit *exhibit, error *error);

/* What the trial of a stream shares. As the steps grow, this many tries reach about 9000 pairs into the
 * input. */
enum { TRIAL_MAX_TRIES = 80 };

const pair_results *trial_compute(const stages *stages, const stereo_pair *pair, error *error);

/* Makes the pair the exhibit if it is the first, or the first with ties. Returns what diagnosis_add does. */
int trial_try(const stages *stages, const stereo_pair *pair, diagnosis *diagnosis, exhibit *exhibit,
              error *error);
