#include "stages/lanes.h"

#include <stdlib.h>

#include "base/memory.h"

static void placement_run(placement *placement, bool is_own_lane) {
    const plan *plan = placement->plan;
    for (int i = 0; i < plan->stage_count; i++) {
        const stage *stage = plan->stages[i];
        if (stage->place && (stage->kind == STAGE_OWN_LANE) == is_own_lane) {
            placement->buffers[i] = memory_zeroed(1, stage->buffers_bytes);
            stage->place(placement, placement->buffers[i]);
        }
    }
}

static void placement_free(placement *placement) {
    for (int i = 0; i < MAX_STAGES; i++)
        free(placement->buffers[i]);
}

/* Its regions tell how much they need. Their addresses are made up, since no arithmetic is defined on NULL.
 */
static placement placement_measure(const plan *plan, bool is_for_cpu, bool is_own_lane) {
    region empty = {.start = (uint8_t *)BLOCK_ALIGNMENT}; // NOLINT(performance-no-int-to-ptr)
    placement sizes = {plan, is_for_cpu, empty, empty, empty, empty, .exchange = empty};
    placement_run(&sizes, is_own_lane);
    placement_free(&sizes);
    return sizes;
}

/* Both of a lane's blocks start with the mirrored region, and the exchange region follows it. A device leaves
 * out those that it uses on the host, and has its work region last. */
static size_t work_offset(const placement *sizes, host_access access) {
    return (access != HOST_ITSELF ? sizes->mirrored.used : 0) +
           (access == HOST_BY_COPY ? sizes->exchange.used : 0);
}

static void lane_place(lane_memory *lane, const placement *sizes, host_access access, bool is_own_lane) {
    gap_watcher *watch = sizes->plan->watch_gap;
    uint8_t *host = lane->host_block.start, *own = lane->blocks[BLOCK_LANE].start;
    lane->device = (placement){
        sizes->plan,
        sizes->is_for_cpu,
        .fixed = {lane->blocks[BLOCK_FIXED].start, 0, watch},
        .common = {lane->blocks[BLOCK_COMMON].start, 0, watch},
        .work = {own + work_offset(sizes, access), 0, watch},
        .mirrored = {own, 0, watch},
        .exchange = {(access == HOST_BY_COPY ? own : host) + sizes->mirrored.used, 0,
                     access == HOST_BY_COPY ? watch : NULL},
    };
    lane->host = lane->device;
    lane->host.mirrored = (region){host, 0, watch};
    lane->host.exchange = (region){host + sizes->mirrored.used, 0, watch};
    if (access != HOST_ITSELF) {
        lane->host.fixed.watch_gap = lane->host.common.watch_gap = lane->host.work.watch_gap = NULL;
        placement_run(&lane->device, is_own_lane);
    }
    placement_run(&lane->host, is_own_lane);
}

/* The first lane owns what all share. */
static bool lane_owns(const device_context *device, int index, int count, block_role role) {
    bool shares_work = device->info.family->access == HOST_ITSELF && index < count;
    return index == 0 || (role == BLOCK_LANE && !shares_work);
}

static bool check_memory(const device_context *device, const plan *plan, size_t needed_bytes, error *error) {
    size_t available = gpu_limits_lower(device->limits, &plan->config.limits).memory_bytes;
    return device->info.family->access == HOST_ITSELF || needed_bytes <= available ||
           error_set(
               error, ERROR_DEVICE,
               "%dx%d images need %zu MiB of its memory with these settings, and %zu MiB are available. "
               "%s, or lower %s%s or pyramid.levels",
               plan->width, plan->height, (needed_bytes >> 20) + 1, available >> 20,
               available < device->limits.memory_bytes ? "Raise limits.memory_mib" : "Use another device",
               plan->outputs & OUTPUT_DEPTH ? "depth.max_disparity, " : "",
               plan->config.binary.enabled ? "binary.max_features" : "surf.layers, surf.max_features");
}

/* No device takes a block of no bytes. */
static memory_block block_of(size_t bytes, bool is_on_host) {
    return (memory_block){.bytes = bytes ? bytes : BLOCK_ALIGNMENT, .is_on_host = is_on_host};
}

bool lanes_open(lane_memory *lanes, int count, device_context *device, const plan *plan, error *error) {
    const device_family *family = device->info.family;
    bool is_cpu = family->access == HOST_ITSELF;
    const placement sizes[2] = {placement_measure(plan, is_cpu, false),
                                placement_measure(plan, is_cpu, true)};
    size_t device_bytes = 0, host_bytes = 0;
    for (int i = 0; i <= count; i++) {
        const placement *own = &sizes[i == count];
        lanes[i].host_block = block_of(own->mirrored.used + own->exchange.used, true);
        lanes[i].blocks[BLOCK_LANE] = block_of(work_offset(own, family->access) + own->work.used, false);
        lanes[i].blocks[BLOCK_FIXED] = block_of(own->fixed.used, false);
        lanes[i].blocks[BLOCK_COMMON] = block_of(own->common.used, false);
        host_bytes += lanes[i].host_block.bytes;
        for (block_role role = 0; role < BLOCK_ROLES; role++)
            device_bytes += lane_owns(device, i, count, role) ? lanes[i].blocks[role].bytes : 0;
    }
    if (!check_memory(device, plan, device_bytes, error))
        return false;
    for (int i = 0; i <= count; i++) {
        bool ok = family->allocate(device, &lanes[i].host_block, error);
        for (block_role role = 0; ok && role < BLOCK_ROLES; role++) {
            if (lane_owns(device, i, count, role))
                ok = family->allocate(device, &lanes[i].blocks[role], error);
            else
                lanes[i].blocks[role] = lanes[0].blocks[role];
        }
        if (!ok && is_cpu)
            return error_set(error, ERROR_DEVICE, "%dx%d images need another %zu MiB of memory: %s",
                             plan->width, plan->height, ((device_bytes + host_bytes) >> 20) + 1,
                             error->message);
        if (!ok)
            return error_set(error, ERROR_DEVICE,
                             "%dx%d images need %zu MiB of its memory and %zu MiB of pinned memory: %s",
                             plan->width, plan->height, (device_bytes >> 20) + 1, (host_bytes >> 20) + 1,
                             error->message);
        lane_place(&lanes[i], &sizes[i == count], family->access, i == count);
    }
    return true;
}

void lanes_close(lane_memory *lanes, int count, device_context *device) {
    for (int i = 0; i <= count; i++) {
        placement_free(&lanes[i].host);
        placement_free(&lanes[i].device);
        device->info.family->release(device, &lanes[i].host_block);
        for (block_role role = 0; role < BLOCK_ROLES; role++) {
            if (lane_owns(device, i, count, role))
                device->info.family->release(device, &lanes[i].blocks[role]);
        }
    }
}
