/* The device memory and the launches of SURF. */
#include <stdlib.h>

#include "base/memory.h"
#include "engine.h"

static int candidate_span(int pixels, int octave) {
    return (pixels >> octave) - 2 * surf_candidate_margin(1);
}

/* A maximum beats all 26 neighbours, so each 2x2x2 samples hold at most one. */
static size_t most_candidates(const plan *plan) {
    size_t most = 0;
    for (int octave = 0; octave < plan->surf.octave_count; octave++)
        most += (size_t)divide_up(candidate_span(plan->width, octave), 2) *
                (size_t)divide_up(candidate_span(plan->height, octave), 2) *
                (size_t)divide_up(plan->surf.layers[octave], 2);
    return most;
}

void cuda_surf_place_shared(cuda_engine *engine, arena *device) {
    engine->tables = arena_take(device, 1, sizeof *engine->tables);
    for (int side = 0; side < SIDES; side++) {
        if (engine->plan.masks[side])
            engine->mask_sums[side] =
                arena_take(device, plan_integral_entries(&engine->plan), sizeof(uint32_t));
    }
}

void cuda_surf_place(const cuda_engine *engine, cuda_lane *lane, arena *device) {
    const plan *plan = &engine->plan;
    surf_arguments *surf = &lane->surf;
    *surf = (surf_arguments){.width = plan->width,
                             .height = plan->height,
                             .stride = plan->integral_stride,
                             .plan = plan->surf,
                             .tables = engine->tables};
    for (int octave = plan->surf.octave_count - 1, end = 0; octave >= 0; octave--) {
        int across = divide_up(candidate_span(plan->width, octave), TILE_COLUMNS - 2);
        end += across * divide_up(candidate_span(plan->height, octave), TILE_ROWS - 2);
        surf->tiles[octave] = (octave_tiles){end, across};
    }
    size_t candidates = most_candidates(plan);
    for (int index = 0; index < SIDES; index++) {
        surf_side *side = &surf->sides[index];
        side->pixels = lane->pair ? lane->pair + (size_t)index * plan_image_pitch(plan) : NULL;
        side->sums = arena_take(device, plan_integral_entries(plan), sizeof *side->sums);
        side->mask_sums = engine->mask_sums[index];
        side->counts = arena_take(device, 1, sizeof *side->counts);
        side->candidates = arena_take(device, candidates, sizeof *side->candidates);
        side->place_in_bin = arena_take(device, candidates, sizeof *side->place_in_bin);
        side->finalists = arena_take(device, candidates, sizeof *side->finalists);
        side->rivals = arena_take(device, candidates, sizeof *side->rivals);
        side->published = lane->results.keypoints[index];
        side->published_count = lane->keypoint_counts ? &lane->keypoint_counts[index] : NULL;
    }
}

static bool upload_mask(const cuda_engine *engine, int side, error *error) {
    size_t entries = plan_integral_entries(&engine->plan);
    uint32_t *sums = memory_zeroed(entries, sizeof *sums);
    plan_integrate(&engine->plan, engine->plan.masks[side], sums);
    bool uploaded = CUDA_CHECK(
        cudaMemcpy(engine->mask_sums[side], sums, entries * sizeof *sums, cudaMemcpyHostToDevice), error);
    free(sums);
    return uploaded;
}

bool cuda_surf_prepare(const cuda_engine *engine, error *error) {
    surf_tables tables;
    surf_tables_fill(&tables);
    bool ok = CUDA_CHECK(cudaMemcpy(engine->tables, &tables, sizeof tables, cudaMemcpyHostToDevice), error);
    size_t row_bytes = (size_t)engine->plan.integral_stride * sizeof(uint32_t);
    for (int side = 0; side < SIDES; side++) {
        ok = ok && (!engine->plan.masks[side] || upload_mask(engine, side, error));
        for (int lane = 0; lane < engine->lane_count; lane++)
            ok = ok && CUDA_CHECK(cudaMemset(engine->lanes[lane].surf.sides[side].sums, 0, row_bytes), error);
    }
    return ok;
}

void cuda_surf_record(recorder *recorder, const cuda_lane *lane) {
    const surf_arguments *surf = &lane->surf;
    const chosen_kernel *kernels = recorder->engine->kernels;
    record_kernel(recorder, KERNEL_INTEGRAL_ROWS, surf->height, 1, surf);
    record_kernel(recorder, KERNEL_INTEGRAL_COLUMNS, divide_up(surf->width + 1, WARP), 1, surf);
    record_kernel(recorder, KERNEL_DETECT, surf->tiles[0].end, 1, surf);

    /* Both kernels loop over whatever there is. Real images have about one candidate in 64 pixels, and the
     * last bin adds a few finalists to `capacity`. */
    int selecting = divide_up(surf->width * surf->height, 64 * recorder_threads(recorder, KERNEL_SELECT));
    record_kernel(recorder, KERNEL_SELECT, int_min(selecting, kernels[KERNEL_SELECT].resident_blocks), 1,
                  surf);
    int describing = surf->plan.capacity + surf->plan.capacity / 16;
    record_kernel(recorder, KERNEL_DESCRIBE,
                  int_min(describing, 4 * kernels[KERNEL_DESCRIBE].resident_blocks), 1, surf);
}
