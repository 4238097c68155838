#include "compute/compute.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/memory.h"
#include "compute/backend.h"
#include "compute/match.h"

struct compute {
    plan plan;
    device_info device;
    engine *engine;
    int lane_count;
    int pair_count;
    uint8_t **pairs;
};

/* Past this many pixels a lane's pyramids take hundreds of megabytes, and a second lane gains little. */
#define MANY_PIXELS (16 << 20)

static bool device_open(compute *compute, device_info *device, const config *config) {
    if (!device_prove(device, config))
        return false;
    error error;
    bool large = plan_image_pitch(&compute->plan) > MANY_PIXELS;
    compute->lane_count = large ? 1 : device->backend->lanes_wanted;
    compute->engine = device->backend->open(device, &compute->plan, compute->lane_count, &error);
    if (!compute->engine) {
        device_reject(device, "%s", error.message);
        return false;
    }
    compute->device = *device;
    return true;
}

/* Stands in the list for a selector that matches nothing, so that it is reported like any unusable device. */
static void add_missing_device(device_list *list, const char *selector) {
    device_list *all = memory_zeroed(1, sizeof *all);
    char *family = memory_print("%.*s", (int)strcspn(selector, ":"), selector),
         *known = memory_print("%s", "");
    error unused;
    devices_select(family, all, &unused);
    for (int i = 0; i < all->count; i++) {
        char *description = device_describe(&all->devices[i]);
        char *longer = memory_print("%s%s%s", known, i ? ", " : "", description);
        free(description);
        free(known);
        known = longer;
    }
    device_info *device = device_list_add(list, all->devices[0].backend, 0);
    snprintf(device->selector, sizeof device->selector, "%s", selector);
    device_reject(device, "there is no such device. Choose among %s, or use `--device auto`", known);
    free(known);
    free(family);
    free(all);
}

static bool list_candidates(const string_list *selectors, device_list *list, error *error) {
    for (int i = 0; i < selectors->count; i++) {
        int before = list->count;
        if (!devices_select(selectors->items[i], list, error))
            return false;
        if (list->count == before)
            add_missing_device(list, selectors->items[i]);
    }
    return true;
}

static bool device_choose(compute *compute, const config *config, device_list *list, error *error) {
    for (int i = 0; i < list->count; i++) {
        device_info *device = &list->devices[i];
        char *description = device_describe(device);
        bool opened = device_open(compute, device, config);
        if (opened)
            log_info("using %s", description);
        else if (i + 1 == list->count)
            error_format(error, ERROR_DEVICE, "cannot use %s: %s", description, device->problem);
        else
            log_info("passing over %s: %s", description, device->problem);
        free(description);
        if (opened)
            return true;
    }
    return false;
}

compute *compute_open(const config *config, const rig *rig, error *error) {
    compute *compute = memory_zeroed(1, sizeof *compute);
    device_list *list = memory_zeroed(1, sizeof *list);
    compute->plan = plan_make(config, rig);
    bool ready = geometry_load(rig, &config->camera.mask, &compute->plan.geometry, error) &&
                 list_candidates(&config->devices, list, error) &&
                 device_choose(compute, config, list, error);
    geometry_free(&compute->plan.geometry);
    free(list);
    if (ready)
        return compute;
    free(compute);
    return NULL;
}

void compute_close(compute *compute) {
    if (!compute)
        return;
    for (int i = 0; i < compute->pair_count; i++)
        compute->device.backend->free_pair(compute->engine, compute->pairs[i]);
    compute->device.backend->close(compute->engine);
    free(compute->pairs);
    free(compute);
}

const char *compute_selector(const compute *compute) {
    return compute->device.selector;
}

const device_info *compute_device(const compute *compute) {
    return &compute->device;
}

unsigned compute_outputs(const compute *compute) {
    return compute->plan.outputs;
}

int compute_lane_count(const compute *compute) {
    return compute->lane_count;
}

bool compute_allocate_pair(compute *compute, image pair[SIDES], error *error) {
    uint8_t *pixels = compute->device.backend->allocate_pair(compute->engine, error);
    if (!pixels)
        return false;
    compute->pairs = memory_resize(compute->pairs, (size_t)compute->pair_count + 1, sizeof *compute->pairs);
    compute->pairs[compute->pair_count++] = pixels;
    plan_place_images(&compute->plan, pixels, pair);
    return true;
}

bool compute_start(compute *compute, int lane, const image pair[SIDES], unsigned outputs, error *error) {
    return compute->device.backend->start(compute->engine, lane, pair[LEFT].pixels,
                                          outputs & compute->plan.outputs, error);
}

const pair_results *compute_finish(compute *compute, int lane, error *error) {
    return compute->device.backend->finish(compute->engine, lane, error);
}

int compute_match(compute *compute, const keypoint_set *a, const keypoint_set *b, float ratio,
                  keypoint_match *matches, error *error) {
    return match_keypoints(compute->device.backend, compute->engine, a, b, ratio, matches, error);
}

int compute_track_levels(const compute *compute) {
    return compute->plan.track_levels;
}

bool compute_follow(compute *compute, int lane, const track_request *requests, int count,
                    track_result *results, error *error) {
    track_task task = {.requests = requests, .count = count, .results = results};
    return count == 0 || compute->device.backend->track(compute->engine, lane, &task, error);
}

bool compute_find_corners(compute *compute, int lane, const corner_cell *cells, int count,
                          track_result *results, error *error) {
    track_task task = {.cells = cells, .count = count, .results = results};
    return count == 0 || compute->device.backend->track(compute->engine, lane, &task, error);
}

bool compute_keep_reference(compute *compute, int lane, error *error) {
    return compute->device.backend->keep_reference(compute->engine, lane, error);
}

bool compute_profile(compute *compute, const image pair[SIDES], unsigned outputs, profile *profile,
                     error *error) {
    profile->count = 0;
    return compute->device.backend->profile(compute->engine, pair[LEFT].pixels,
                                            outputs & compute->plan.outputs, profile, error);
}
