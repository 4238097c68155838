/* The device memory and the launches of SURF. */
#include "engine.h"

void cuda_surf_place(const cuda_engine *engine, cuda_lane *lane, arena *device) {
    const plan *plan = &engine->plan;
    surf_arguments *surf = &lane->surf;
    *surf = (surf_arguments){.width = plan->width,
                             .height = plan->height,
                             .stride = plan->integral_stride,
                             .plan = plan->surf,
                             .tables = engine->tables};
    gpu_number_tiles(plan, surf->tiles);
    size_t candidates = gpu_most_candidates(plan);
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

/* The candidates have served by now, so the runs pass between their buffer and the finalists'. */
static void record_ranking(recorder *recorder, surf_arguments surf) {
    const gpu_slices *slices = &recorder->engine->slices;
    int finalists = int_max(surf.plan.capacity * 17 / 16, 1024); /* the last bin adds a few */
    for (int pass = 0; pass <= slices->merge_count; pass++) {
        surf.run = slices->run << int_max(pass - 1, 0);
        for (int index = 0; index < SIDES; index++) {
            const surf_side *side = &surf.sides[index];
            surf.from[index] = surf.to[index];
            surf.to[index] = pass == slices->merge_count ? side->points
                             : pass % 2                  ? side->finalists
                                                         : side->candidates;
        }
        kernel_id id = pass ? KERNEL_MERGE : KERNEL_RANK;
        record_kernel(recorder, id, grid_for(recorder, id, finalists, pass ? 8 : WARP), &surf);
    }
}

void cuda_surf_record_detection(recorder *recorder, const cuda_lane *lane) {
    surf_arguments surf = lane->surf;
    record_kernel(recorder, KERNEL_INTEGRAL_ROWS, grid_of(surf.height, 1, SIDES), &surf);
    record_kernel(recorder, KERNEL_INTEGRAL_COLUMNS, grid_of(divide_up(surf.width + 1, WARP), 1, SIDES),
                  &surf);
    for (; surf.first < surf.tiles[0].end; surf.first = surf.end) {
        surf.end = int_min(surf.first + recorder->engine->slices.tiles, surf.tiles[0].end);
        record_kernel(recorder, KERNEL_DETECT, grid_of(surf.end - surf.first, 1, SIDES), &surf);
    }
    int candidates = divide_up(surf.width * surf.height, 64); /* as in real images */
    record_kernel(recorder, KERNEL_SELECT, grid_for(recorder, KERNEL_SELECT, candidates, 1), &surf);
    record_ranking(recorder, surf);
}

void cuda_surf_record_description(recorder *recorder, const cuda_lane *lane) {
    int threads = recorder_threads(recorder, KERNEL_DESCRIBE);
    for (surf_arguments surf = lane->surf; surf.first < surf.plan.capacity; surf.first = surf.end) {
        surf.end = int_min(surf.first + recorder->engine->slices.keypoints, surf.plan.capacity);
        record_kernel(recorder, KERNEL_DESCRIBE,
                      grid_for(recorder, KERNEL_DESCRIBE, surf.end - surf.first, threads), &surf);
    }
}
