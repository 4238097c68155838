/* The device memory and the launches of SURF. */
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
        side->points = arena_take(device, (size_t)plan->surf.capacity, sizeof *side->points);
        side->published = lane->results.keypoints[index];
        side->published_count = lane->counts ? &lane->counts->keypoints[index] : NULL;
    }
}

bool cuda_surf_prepare(const cuda_engine *engine, error *error) {
    surf_tables tables;
    surf_tables_fill(&tables);
    return CUDA_CHECK(cudaMemcpy(engine->tables, &tables, sizeof tables, cudaMemcpyHostToDevice), error);
}

/* For kernels that loop over whatever there is: the blocks that `items` need, up to a few waves. */
static dim3 grid_for(const recorder *recorder, kernel_id id, int items, int threads_each) {
    int blocks = divide_up(items * threads_each, recorder_threads(recorder, id));
    return grid_of(int_min(blocks, 4 * recorder->engine->kernels[id].resident_blocks), 1, SIDES);
}

void cuda_surf_record_detection(recorder *recorder, const cuda_lane *lane) {
    const surf_arguments *surf = &lane->surf;
    record_kernel(recorder, KERNEL_INTEGRAL_ROWS, grid_of(surf->height, 1, SIDES), surf);
    record_kernel(recorder, KERNEL_INTEGRAL_COLUMNS, grid_of(divide_up(surf->width + 1, WARP), 1, SIDES),
                  surf);
    record_kernel(recorder, KERNEL_DETECT, grid_of(surf->tiles[0].end, 1, SIDES), surf);
    /* Real images have about one candidate in 64 pixels, and the last bin adds a few finalists to `capacity`.
     */
    int candidates = divide_up(surf->width * surf->height, 64), finalists = surf->plan.capacity * 17 / 16;
    record_kernel(recorder, KERNEL_SELECT, grid_for(recorder, KERNEL_SELECT, candidates, 1), surf);
    record_kernel(recorder, KERNEL_RANK, grid_for(recorder, KERNEL_RANK, int_max(finalists, 1024), WARP),
                  surf);
}

void cuda_surf_record_description(recorder *recorder, const cuda_lane *lane) {
    int threads = recorder_threads(recorder, KERNEL_DESCRIBE);
    record_kernel(recorder, KERNEL_DESCRIBE,
                  grid_for(recorder, KERNEL_DESCRIBE, lane->surf.plan.capacity, threads), &lane->surf);
}
