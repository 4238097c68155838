#include "compute/failover.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "base/log.h"
#include "base/memory.h"
#include "compute/candidates.h"

/* Past this many pixels a lane's pyramids take hundreds of megabytes, and a second lane gains little. */
#define MANY_PIXELS (16 << 20)

struct failover {
    plan plan;
    rig rig;
    geometry drawn; /* the masks, whose files may be gone by a takeover; the maps are made anew */
    candidates *candidates;
    int lane_count;
    uv_rwlock_t lock; /* shared by steps; a takeover holds it alone */
    shift *_Atomic current;
    /* 8-bit input images: one for each lane, and the reference's. NULL if there is no spare or no tracking.
     */
    uint8_t **saved, *reference;
    bool has_reference;
    error end; /* why no shift can follow the current one, once that has failed */
};

uint8_t *shift_allocate_pair(shift *shift, error *error) {
    uint8_t *pair = shift->device.backend->allocate_pair(shift->engine, error);
    if (pair) {
        shift->pairs = memory_resize(shift->pairs, (size_t)shift->pair_count + 1, sizeof *shift->pairs);
        shift->pairs[shift->pair_count++] = pair;
    }
    return pair;
}

static void shift_close(shift *shift) {
    for (int i = 0; i < shift->pair_count; i++)
        shift->device.backend->free_pair(shift->engine, shift->pairs[i]);
    if (shift->engine)
        shift->device.backend->close(shift->engine);
    free(shift->pairs);
    free(shift->copies);
    free(shift);
}

/* No caller has used this engine yet, so any lane will do. The reference takes nothing from the right image.
 */
static bool shift_rebuild_reference(const shift *shift, const failover *failover, error *error) {
    const backend *backend = shift->device.backend;
    size_t pitch = plan_image_pitch(&failover->plan);
    memcpy(shift->copies[0], failover->reference, pitch);
    memset(shift->copies[0] + pitch, 0, pitch);
    return backend->start(shift->engine, 0, shift->copies[0], OUTPUT_TRACKING, error) &&
           backend->finish(shift->engine, 0, error) && backend->keep_reference(shift->engine, 0, error);
}

static bool shift_inherit(shift *shift, const failover *failover, error *error) {
    shift->copies = memory_zeroed((size_t)failover->lane_count, sizeof *shift->copies);
    for (int lane = 0; lane < failover->lane_count; lane++) {
        shift->copies[lane] = shift_allocate_pair(shift, error);
        if (!shift->copies[lane])
            return false;
    }
    return !failover->has_reference || shift_rebuild_reference(shift, failover, error);
}

static bool shift_begin(void *context, const device_info *device, error *error) {
    failover *failover = context;
    shift *shift = memory_zeroed(1, sizeof *shift);
    shift->device = *device;
    shift->previous = failover->current;
    if (!shift->previous)
        failover->lane_count =
            plan_image_pitch(&failover->plan) > MANY_PIXELS ? 1 : device->backend->lanes_wanted;
    plan plan = failover->plan;
    plan.geometry = geometry_make(&failover->rig, &failover->drawn);
    shift->engine = device->backend->open(&shift->device, &plan, failover->lane_count, error);
    geometry_free(&plan.geometry);
    if (!shift->engine || (shift->previous && !shift_inherit(shift, failover, error))) {
        shift_close(shift);
        return false;
    }
    failover->current = shift;
    return true;
}

static void failover_allocate_images(failover *failover) {
    failover->reference = memory_zeroed(plan_image_pitch(&failover->plan), 1);
    failover->saved = memory_zeroed((size_t)failover->lane_count, sizeof *failover->saved);
    for (int lane = 0; lane < failover->lane_count; lane++)
        failover->saved[lane] = memory_zeroed(plan_image_pitch(&failover->plan), 1);
}

failover *failover_open(const config *config, const rig *rig, const plan *plan, error *error) {
    failover *failover = memory_zeroed(1, sizeof *failover);
    failover->plan = *plan;
    failover->rig = *rig;
    uv_rwlock_init(&failover->lock);
    if (geometry_load_masks(rig, &config->camera.mask, &failover->drawn, error))
        failover->candidates = candidates_open(config, error);
    if (!failover->candidates || !candidates_take(failover->candidates, shift_begin, failover, error)) {
        failover_close(failover);
        return NULL;
    }
    if (!candidates_remain(failover->candidates))
        geometry_free(&failover->drawn);
    else if (plan->outputs & OUTPUT_TRACKING)
        failover_allocate_images(failover);
    char *description = device_describe(&failover_current(failover)->device);
    log_info("using %s", description);
    free(description);
    return failover;
}

void failover_close(failover *failover) {
    if (!failover)
        return;
    for (shift *shift = failover->current, *previous; shift; shift = previous) {
        previous = shift->previous;
        shift_close(shift);
    }
    candidates_close(failover->candidates);
    geometry_free(&failover->drawn);
    uv_rwlock_destroy(&failover->lock);
    for (int lane = 0; failover->saved && lane < failover->lane_count; lane++)
        free(failover->saved[lane]);
    free(failover->saved);
    free(failover->reference);
    free(failover);
}

const shift *failover_current(const failover *failover) {
    return failover->current;
}

int failover_lane_count(const failover *failover) {
    return failover->lane_count;
}

void failover_save_image(failover *failover, int lane, const uint8_t *pair) {
    if (failover->saved)
        memcpy(failover->saved[lane], pair, (size_t)failover->plan.width * (size_t)failover->plan.height);
}

void failover_note_reference(failover *failover, int lane) {
    if (!failover->saved)
        return;
    uint8_t *image = failover->saved[lane];
    failover->saved[lane] = failover->reference;
    failover->reference = image;
    failover->has_reference = true;
}

/* Begins the next shift, or fills `failover->end`. */
static void failover_take_over(failover *failover, const char *cause) {
    char *failed = device_describe(&failover_current(failover)->device);
    error refusal = {0};
    bool has_spare = candidates_remain(failover->candidates);
    candidates_note_failure(failover->candidates);
    if (has_spare && candidates_take(failover->candidates, shift_begin, failover, &refusal)) {
        char *next = device_describe(&failover_current(failover)->device);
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

/* Whether a later shift than `failed` is at work now. Another thread may have met the failure first. */
static bool failover_recover(failover *failover, const shift *failed, error *error) {
    uv_rwlock_wrlock(&failover->lock);
    if (failover->current == failed && failover->end.code == ERROR_NONE)
        failover_take_over(failover, error->message);
    bool has_recovered = failover->current != failed;
    if (!has_recovered)
        *error = failover->end;
    uv_rwlock_wrunlock(&failover->lock);
    return has_recovered;
}

bool failover_run(failover *failover, shift_step *step, void *context, error *error) {
    for (;;) {
        uv_rwlock_rdlock(&failover->lock);
        shift *shift = failover->current;
        bool is_done = step(shift, context, error);
        uv_rwlock_rdunlock(&failover->lock);
        if (is_done || !failover_recover(failover, shift, error))
            return is_done;
    }
}
