/* The diagnosis within a run: it picks pairs as they pass, and warns once if the rig is wrong. The compute
 * thread calls it. */
#pragma once

#include "daemon/diagnosis/diagnosis.h"

typedef struct watch {
    diagnosis *diagnosis;
    int64_t position, next_position; /* among the pairs that passed the screen */
    bool reported_mismatch;
} watch;

watch watch_start(compute *compute, const rig *rig);

/* True if the pair is to be computed for DIAGNOSIS_OUTPUTS too, and handed to watch_examine. */
bool watch_picks(watch *watch, const stereo_pair *pair);

/* While no lane is in flight. False if the device failed. */
bool watch_examine(watch *watch, const stereo_pair *pair, const pair_results *results, error *error);

/* A run that was too short for a full diagnosis is judged by what it had. */
void watch_end(watch *watch);
