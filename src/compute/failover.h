/* Keeps one device at work, and hands its work to the next candidate when it fails.
 *
 * Each device serves a shift. Steps run on the current shift, from any number of threads; a step that fails
 * waits for the others to end, begins the next shift, and is run again. Every shift stays open until the end,
 * because callers still hold its pair buffers and results. */
#pragma once

#include <stdbool.h>

#include "compute/backend.h"

typedef struct failover failover;

typedef struct shift {
    device_info device;
    engine *engine;
    struct shift *previous; /* that it took over from, or NULL */
    /* After a takeover, a pair buffer for each lane: a GPU can read only those that its own engine pinned. */
    uint8_t **copies;
    uint8_t **pairs; /* every buffer allocated from it */
    int pair_count;
} shift;

/* Begins the first shift, and logs the choice. `config` must outlive the result. NULL on failure. */
failover *failover_open(const config *config, const rig *rig, const plan *plan, error *error);
void failover_close(failover *failover); /* accepts NULL */

const shift *failover_current(const failover *failover);

/* The same in every shift. */
int failover_lane_count(const failover *failover);

typedef bool shift_step(shift *shift, void *context, error *error);

/* Runs the step until it succeeds. False, with ERROR_DEVICE, if it fails and no device is left. */
bool failover_run(failover *failover, shift_step *step, void *context, error *error);

/* For steps, so that the next shift can rebuild the reference. The first copies the left image of a lane's
 * pair, and the second takes that copy as the reference's. Neither does anything if no shift can follow. */
void failover_save_image(failover *failover, int lane, const uint8_t *pair);
void failover_note_reference(failover *failover, int lane);

/* The buffer lives until failover_close. One thread at a time. */
uint8_t *shift_allocate_pair(shift *shift, error *error);
