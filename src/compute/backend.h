/* What a back end gives the compute stage. A new one is a `backend` and a row in devices.c. An engine's
 * functions are called by the threads that compute.h names for their namesakes. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "compute/devices.h"
#include "compute/plan.h"
#include "compute/profile.h"

/* Every back end can open this many, since callers keep their lanes when another device takes over. */
enum { MAX_LANES = 3 };

/* A device that is open for one plan. Each back end keeps its own state behind it. */
typedef void engine;

struct backend {
    const char *name;

    /* Appends this back end's devices, best first. If it can have none here, it appends one that says why. */
    void (*list)(device_list *list);

    /* Chooses the kernels for `plan`, or fills `device->problem`. */
    void (*match)(device_info *device, const plan *plan);

    /* Allocates everything for a matched device, and copies the plan. The rest is as in compute.h. */
    engine *(*open)(const device_info *device, const plan *plan, int lane_count, error *error);
    void (*close)(engine *engine);

    /* A pair's buffer: left pixels, then right ones at plan_image_pitch. */
    uint8_t *(*allocate_pair)(engine *engine, error *error);
    void (*free_pair)(engine *engine, uint8_t *pair);

    bool (*start)(engine *engine, int lane, uint8_t *pair, unsigned outputs, error *error);
    const pair_results *(*finish)(engine *engine, int lane, error *error);
    bool (*track)(engine *engine, int lane, const track_task *task, error *error);
    bool (*keep_reference)(engine *engine, int lane, error *error);
    bool (*find_nearest)(engine *engine, const nearest_task *task, error *error);
    bool (*profile)(engine *engine, uint8_t *pair, unsigned outputs, profile *profile, error *error);

    /* Between host memory and the device's, either way. */
    bool (*copy)(engine *engine, void *to, const void *from, size_t bytes, error *error);

    int lanes_wanted; /* enough to overlap its work with the publisher's */
};

extern const backend cuda_backend, opencl_backend, cpu_backend;
