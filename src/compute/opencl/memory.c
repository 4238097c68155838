/* Where everything lies in the OpenCL back end's buffers, and what they hold at the start. */
#include <stdlib.h>

#include "base/memory.h"
#include "compute/opencl/engine.h"

_Static_assert((int)PLACE_BYTES == ARENA_ALIGNMENT, "every piece of an arena must start at a place");

static buffer_place place_take(arena *arena, size_t count, size_t size) {
    size_t start = arena->used;
    arena_take(arena, count, size);
    return (buffer_place)(start / PLACE_BYTES);
}

static lane_exchange exchange_place(const plan *plan, arena *arena) {
    lane_exchange exchange = {.counts = arena_take(arena, 1, sizeof(result_counts)),
                              .results.level_count = plan->level_count};
    plan_place_stereo(plan, arena, &exchange.results.stereo);
    plan_place_keypoints(plan, arena, exchange.results.keypoints);
    exchange.keypoints_end = arena_take(arena, 0, 1);
    plan_place_pyramids(plan, arena, exchange.results.levels);
    exchange.pyramids_end = arena_take(arena, 0, 1);
    if (plan->geometry.maps[LEFT]) {
        exchange.rectified = arena_take(arena, SIDES, plan_image_pitch(plan));
        plan_place_images(plan, exchange.rectified, exchange.results.images);
    }
    size_t requests = plan->track_levels ? TRACK_MAX_REQUESTS : 0;
    exchange.track_input = arena_take(arena, requests, sizeof(track_request));
    exchange.track_results = arena_take(arena, requests, sizeof(track_result));
    return exchange;
}

/* The device's own part of a lane, after the exchange. */
static void lane_place(const plan *plan, arena *arena, kernel_layout *layout) {
    bool has_surf = plan->outputs & OUTPUT_FEATURES;
    size_t candidates = has_surf ? gpu_most_candidates(plan) : 0, capacity = (size_t)plan->surf.capacity;
    buffer_place uploaded = place_take(arena, SIDES, plan_image_pitch(plan));
    layout->right_positions = place_take(arena, capacity, sizeof(float));
    for (size_t index = 0; index < SIDES; index++) {
        side_layout *side = &layout->sides[index];
        side->uploaded = side->pixels =
            uploaded + (buffer_place)(index * plan_image_pitch(plan) / PLACE_BYTES);
        side->sums = place_take(arena, has_surf ? plan_integral_entries(plan) : 0, sizeof(uint32_t));
        side->counts = place_take(arena, 1, sizeof(surf_counts));
        side->candidates = place_take(arena, candidates, sizeof(surf_point));
        side->place_in_bin = place_take(arena, candidates, sizeof(uint32_t));
        side->finalists = place_take(arena, candidates, sizeof(surf_point));
        side->rivals = place_take(arena, candidates, sizeof(bin_range));
        side->points = place_take(arena, capacity, sizeof(surf_point));
    }
}

static void shared_place(const plan *plan, arena *fixed, arena *spare, kernel_layout *layout) {
    arena_take(fixed, 1, sizeof(surf_tables));
    arena_take(spare, plan_reference_bytes(plan), 1);
    size_t descriptors = plan->outputs & OUTPUT_FEATURES ? (size_t)plan->surf.capacity : 0;
    for (int index = 0; index < SIDES; index++) {
        side_layout *side = &layout->sides[index];
        if (plan->geometry.maps[index])
            side->map = place_take(fixed, plan_image_pitch(plan), sizeof(rectify_entry));
        if (plan->geometry.masks[index])
            side->mask = place_take(fixed, plan_integral_entries(plan), sizeof(uint32_t));
        side->compared = place_take(spare, descriptors, (size_t)plan->surf.length * sizeof(int16_t));
        side->nearest = place_take(spare, descriptors, sizeof(nearest));
    }
}

static buffer_place place_of(const opencl_lane *lane, const void *host) {
    return host ? (buffer_place)(buffer_offset(&lane->host, host) / PLACE_BYTES) : 0;
}

static void layout_add_side(side_layout *side, const opencl_lane *lane, int index) {
    const pair_results *results = &lane->exchange.results;
    const keypoint_set *set = &results->keypoints[index];
    if (lane->exchange.rectified)
        side->pixels = place_of(lane, results->images[index].pixels);
    side->xy = place_of(lane, set->xy);
    side->size = place_of(lane, set->size);
    side->angle = place_of(lane, set->angle);
    side->response = place_of(lane, set->response);
    side->octave = place_of(lane, set->octave);
    side->laplacian = place_of(lane, set->laplacian);
    side->descriptors =
        set->descriptors ? place_of(lane, set->descriptors) : place_of(lane, set->descriptors_i8);
    for (int i = 0; i < PYRAMID_MAX_LEVELS; i++) {
        const pyramid_level *level = &results->levels[index][i];
        side->levels[i] = (level_layout){level->width, level->height, place_of(lane, level->intensity),
                                         place_of(lane, level->dx), place_of(lane, level->dy)};
    }
}

static void layout_add_exchange(kernel_layout *layout, const opencl_lane *lane) {
    const lane_exchange *exchange = &lane->exchange;
    layout->result_counts = place_of(lane, exchange->counts);
    layout->left_index = place_of(lane, exchange->results.stereo.left_index);
    layout->uvu = place_of(lane, exchange->results.stereo.uvu);
    layout->xyz = place_of(lane, exchange->results.stereo.xyz);
    layout->track_input = place_of(lane, exchange->track_input);
    layout->track_results = place_of(lane, exchange->track_results);
    for (int index = 0; index < SIDES; index++)
        layout_add_side(&layout->sides[index], lane, index);
}

static kernel_layout layout_start(const plan *plan) {
    const surf_plan *surf = &plan->surf;
    kernel_layout layout = {plan->width,        plan->height,    plan->integral_stride,
                            plan->track_levels, surf->threshold, surf->octave_count,
                            surf->capacity,     surf->length,    surf->upright,
                            surf->quantised,    surf->resampled, .gradient = plan->gradient,
                            .rig = plan->rig};
    memcpy(layout.layers, surf->layers, sizeof layout.layers);
    gpu_number_tiles(plan, layout.tiles);
    return layout;
}

static arena arena_over(const buffer *buffer, const plan *plan) {
    return (arena){buffer->start, 0, plan->watch_gap};
}

static bool memory_allocate(opencl_engine *engine, error *error) {
    const plan *plan = &engine->plan;
    arena lane = {0}, fixed = {0}, spare = {0};
    exchange_place(plan, &lane);
    size_t host_bytes = lane.used;
    lane_place(plan, &lane, &engine->layout);
    shared_place(plan, &fixed, &spare, &engine->layout);
    size_t needed = (size_t)engine->lane_count * lane.used + fixed.used + spare.used;
    if (!gpu_check_memory(plan, needed, gpu_limits_lower(engine->device->limits, &plan->limits).memory_bytes,
                          error))
        return false;
    cl_context context = engine->device->context;
    cl_command_queue queue = engine->matcher.queue;
    bool ok = buffer_open_device(&engine->fixed, context, queue, fixed.used, error) &&
              buffer_open_device(&engine->spare, context, queue, spare.used, error) &&
              buffer_open_device(&engine->described, context, queue, sizeof engine->layout, error);
    for (int i = 0; i < engine->lane_count; i++)
        ok = ok && buffer_open_device(&engine->lanes[i].device, context, queue, lane.used, error) &&
             buffer_open_pinned(&engine->lanes[i].host, context, queue, host_bytes, error);
    return ok ||
           error_set(
               error, ERROR_DEVICE,
               "%dx%d images need %zu MiB of its memory, %zu of them in one piece, where it allows %zu: %s",
               plan->width, plan->height, (needed >> 20) + 1, (lane.used >> 20) + 1,
               engine->device->most_buffer_bytes >> 20, error->message);
}

static void memory_place(opencl_engine *engine) {
    const plan *plan = &engine->plan;
    arena fixed = arena_over(&engine->fixed, plan), spare = arena_over(&engine->spare, plan);
    shared_place(plan, &fixed, &spare, &engine->layout);
    for (int i = 0; i < engine->lane_count; i++) {
        opencl_lane *lane = &engine->lanes[i];
        arena host = arena_over(&lane->host, plan), device = arena_over(&lane->device, plan);
        lane->exchange = exchange_place(plan, &host);
        exchange_place(plan, &device);
        lane_place(plan, &device, &engine->layout);
    }
    layout_add_exchange(&engine->layout, &engine->lanes[0]);
}

static void memory_fill_side(commands *commands, int index) {
    const opencl_engine *engine = commands->engine;
    const plan *plan = &engine->plan;
    const side_layout *side = &engine->layout.sides[index];
    if (side->map)
        commands_upload(commands, &engine->fixed, place_bytes(side->map), plan->geometry.maps[index],
                        (size_t)plan->width * (size_t)plan->height * sizeof(rectify_entry));
    if (!side->mask)
        return;
    uint32_t *sums = memory_zeroed(plan_integral_entries(plan), sizeof *sums);
    plan_integrate(plan, plan->geometry.masks[index], sums);
    commands_upload(commands, &engine->fixed, place_bytes(side->mask), sums,
                    plan_integral_entries(plan) * sizeof *sums);
    commands_wait(commands);
    free(sums);
}

bool opencl_memory_open(opencl_engine *engine, error *error) {
    engine->layout = layout_start(&engine->plan);
    if (!memory_allocate(engine, error))
        return false;
    memory_place(engine);
    commands commands = commands_for(engine, &engine->matcher, error);
    commands_upload(&commands, &engine->described, 0, &engine->layout, sizeof engine->layout);
#if SLAMD_SURF
    surf_tables tables;
    surf_tables_fill(&tables);
    commands_upload(&commands, &engine->fixed, 0, &tables, sizeof tables);
#endif
    for (int side = 0; side < SIDES; side++)
        memory_fill_side(&commands, side);
    return commands_wait(&commands);
}

void opencl_memory_close(opencl_engine *engine) {
    cl_command_queue queue = engine->matcher.queue;
    for (int i = 0; i < engine->lane_count; i++) {
        buffer_close(&engine->lanes[i].device, queue);
        buffer_close(&engine->lanes[i].host, queue);
    }
    buffer_close(&engine->fixed, queue);
    buffer_close(&engine->spare, queue);
    buffer_close(&engine->described, queue);
}
