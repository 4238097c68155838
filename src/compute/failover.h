/* Keeps one device at work, and hands its work to the next candidate when it fails.
 *
 * Steps run on the active device, from any number of threads; a step that fails waits for the others to end,
 * activates the next device, and is run again. Every device stays open until the end, because callers still
 * hold its pair buffers and results. */
#pragma once

#include "stages/engine.h"

typedef struct failover failover;

typedef struct active_device {
    device_info info;
    device_context *context;
    engine *engine;
    struct active_device *previous; /* that it took over from, or NULL */
    /* After a takeover, a pair buffer for each lane: a GPU can read only those that its own engine pinned. */
    uint8_t *copies[MAX_LANES];
    uint8_t *reference_image; /* for its track_task; NULL if no device can follow it */
} active_device;

/* Activates the first device, and logs the choice. `config` must outlive the result. NULL on failure. */
failover *failover_open(const config *config, const plan *plan, error *error);
void failover_close(failover *failover); /* accepts NULL */

const active_device *failover_current(const failover *failover);

/* The same on every device. */
int failover_lane_count(const failover *failover);

typedef bool device_step(active_device *active, void *context, error *error);

/* Runs the step until it succeeds. False, with ERROR_DEVICE, if it fails and no device is left. */
bool failover_run(failover *failover, device_step *step, void *context, error *error);

/* For a step that has made that call, so that the next device can rebuild the reference. */
void failover_note_reference(failover *failover);
