#include "compute/failover.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "base/log.h"
#include "base/memory.h"
#include "compute/candidates.h"
#include "stages/align/stage.h"

/* Past this many pixels a lane's pyramids take hundreds of megabytes, and a second lane gains little. */
#define MANY_PIXELS (16 << 20)

struct failover {
    plan plan;
    geometry drawn; /* the masks, whose files may be gone by a takeover; the maps are made anew */
    candidates *candidates;
    int lane_count;
    uv_rwlock_t lock; /* shared by steps; a takeover holds it alone */
    active_device *_Atomic current;
    const uint8_t *reference; /* some device's reference_image; NULL before the first */
    error end;                /* why no device can follow the current one, once that has failed */
};

static void active_close(active_device *active) {
    engine_close(active->engine);
    device_close(active->context);
    free(active);
}

/* No caller has used this engine yet, so any lane will do. The reference takes nothing from the right image.
 */
static bool active_rebuild_reference(const active_device *active, const failover *failover, error *error) {
    size_t pitch = plan_image_pitch(&failover->plan);
    // NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): there is at least one lane
    memcpy(active->copies[0], failover->reference, pitch);
    memset(active->copies[0] + pitch, 0, pitch);
    return engine_start(active->engine, 0, active->copies[0], OUTPUT_TRACKING, error) &&
           engine_finish(active->engine, 0, error) &&
           engine_call(active->engine, 0, &corners_call, &(track_task){.keeps_reference = true}, CALL_WHOLE,
                       error);
}

static bool active_inherit(active_device *active, const failover *failover, error *error) {
    for (int lane = 0; lane < failover->lane_count; lane++) {
        active->copies[lane] = engine_allocate_pair(active->engine, error);
        if (!active->copies[lane])
            return false;
    }
    return !failover->reference || active_rebuild_reference(active, failover, error);
}

static bool active_prepare(active_device *active, const failover *failover, error *error) {
    if (failover->plan.outputs & OUTPUT_TRACKING && candidates_remain(failover->candidates) &&
        !(active->reference_image = engine_allocate_pair(active->engine, error)))
        return false;
    return !active->previous || active_inherit(active, failover, error);
}

static bool failover_activate(void *context, const device_info *device, device_context *opened,
                              error *error) {
    failover *failover = context;
    active_device *active = memory_zeroed(1, sizeof *active);
    *active = (active_device){*device, opened, .previous = failover->current};
    if (!active->previous)
        failover->lane_count = plan_image_pitch(&failover->plan) > MANY_PIXELS
                                   ? 1
                                   : int_min(device->family->lanes_wanted, MAX_LANES);
    plan plan = failover->plan;
    if (geometry_make(&plan.rig, &failover->drawn, &plan.geometry, error))
        active->engine = engine_open(opened, &plan, failover->lane_count, error);
    geometry_free(&plan.geometry);
    if (!active->engine || !active_prepare(active, failover, error)) {
        active_close(active);
        return false;
    }
    failover->current = active;
    return true;
}

failover *failover_open(const config *config, const plan *plan, error *error) {
    failover *failover = memory_zeroed(1, sizeof *failover);
    failover->plan = *plan;
    uv_rwlock_init(&failover->lock);
    if (geometry_load_masks(&plan->rig, &config->camera.mask, &failover->drawn, error))
        failover->candidates = candidates_open(config, error);
    bool ok =
        failover->candidates && candidates_take(failover->candidates, failover_activate, failover, error);
    if (ok && !candidates_remain(failover->candidates))
        geometry_free(&failover->drawn);
    if (!ok) {
        failover_close(failover);
        return NULL;
    }
    char *description = device_describe(&failover_current(failover)->info);
    log_info("using %s", description);
    free(description);
    return failover;
}

void failover_close(failover *failover) {
    if (!failover)
        return;
    for (active_device *active = failover->current, *previous; active; active = previous) {
        previous = active->previous;
        active_close(active);
    }
    candidates_close(failover->candidates);
    geometry_free(&failover->drawn);
    uv_rwlock_destroy(&failover->lock);
    free(failover);
}

const active_device *failover_current(const failover *failover) {
    return failover->current;
}

int failover_lane_count(const failover *failover) {
    return failover->lane_count;
}

void failover_note_reference(failover *failover) {
    failover->reference = failover_current(failover)->reference_image;
}

/* Activates the next device, or fills `failover->end`. */
static void failover_take_over(failover *failover, const char *cause) {
    char *failed = device_describe(&failover_current(failover)->info);
    error refusal = {0};
    bool has_spare = candidates_remain(failover->candidates);
    candidates_note_failure(failover->candidates);
    if (has_spare && candidates_take(failover->candidates, failover_activate, failover, &refusal)) {
        char *next = device_describe(&failover_current(failover)->info);
        log_warning("%s takes over from %s, which failed: %s", next, failed, cause);
        free(next);
    } else if (refusal.code == ERROR_NONE) {
        error_format(&failover->end, ERROR_DEVICE, "%s failed: %s", failed, cause);
    } else {
        error_format(&failover->end, ERROR_DEVICE, "%s failed: %s. No device could take over: %s", failed,
                     cause, refusal.message);
    }
    free(failed);
}

/* Whether a later device than `failed` is at work now. Another thread may have met the failure first. */
static bool failover_recover(failover *failover, const active_device *failed, error *error) {
    uv_rwlock_wrlock(&failover->lock);
    if (failover->current == failed && failover->end.code == ERROR_NONE)
        failover_take_over(failover, error->message);
    bool has_recovered = failover->current != failed;
    if (!has_recovered)
        *error = failover->end;
    uv_rwlock_wrunlock(&failover->lock);
    return has_recovered;
}

bool failover_run(failover *failover, device_step *step, void *context, error *error) {
    for (;;) {
        uv_rwlock_rdlock(&failover->lock);
        active_device *active = failover->current;
        bool is_done = step(active, context, error);
        uv_rwlock_rdunlock(&failover->lock);
        if (is_done || !failover_recover(failover, active, error))
            return is_done;
    }
}
