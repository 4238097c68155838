/* The CPU back end: its memory, and the order of its stages. */
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "compute/cpu/engine.h"
#include "compute/cpu/variants.h"

/* Returns the bytes needed. */
static size_t cpu_place(cpu_engine *cpu, uint8_t *block) {
    const plan *plan = &cpu->plan;
    arena arena = {block, 0};
    cpu->scratch_pitch =
        (size_t)scratch_rows(plan->surf.layers[0]) * (size_t)(plan->integral_stride + SCRATCH_ROW_SLACK);
    cpu->scratch = arena_take(&arena, cpu->scratch_pitch * (size_t)plan->threads, sizeof(float));
#if SLAMD_SURF
    if (plan->outputs & OUTPUT_FEATURES)
        cpu_surf_place(cpu, &arena);
#endif
    for (int lane = 0; lane < cpu->lane_count; lane++) {
        cpu->lanes[lane].level_count = plan->level_count;
        plan_place_keypoints(plan, &arena, cpu->lanes[lane].keypoints);
        plan_place_pyramids(plan, &arena, cpu->lanes[lane].levels);
    }
    return arena.used;
}

static bool out_of_memory(const plan *plan, size_t bytes, error *error) {
    return error_set(
        error, ERROR_DEVICE,
        "%dx%d images need another %zu MiB of memory, which is not free; close other programs, or "
        "lower pyramid.levels or threads",
        plan->width, plan->height, (bytes >> 20) + 1);
}

static engine *cpu_open(const device_info *device, const plan *plan, int lane_count, error *error) {
    cpu_engine *cpu = memory_zeroed(1, sizeof *cpu);
    cpu->plan = *plan;
    cpu->kernels = cpu_kernels_of(device);
    cpu->lane_count = lane_count;
    /* Zeroed by the system page by page, so pyramids that nobody subscribes to cost no resident memory. */
    size_t bytes = cpu_place(cpu, NULL) + ARENA_ALIGNMENT;
    cpu->block = calloc(1, bytes);
    if (!(cpu->block || out_of_memory(plan, bytes, error)) ||
        !(cpu->workers = workers_open(plan->threads, error))) {
        free(cpu->block);
        free(cpu);
        return NULL;
    }
    cpu_place(cpu, cpu->block + (-(uintptr_t)cpu->block % ARENA_ALIGNMENT));
#if SLAMD_SURF
    if (plan->outputs & OUTPUT_FEATURES)
        cpu_surf_open(cpu);
#endif
    return cpu;
}

static void cpu_close(engine *engine) {
    cpu_engine *cpu = engine;
    workers_close(cpu->workers);
#if SLAMD_SURF
    if (cpu->plan.outputs & OUTPUT_FEATURES)
        cpu_surf_close(cpu);
#endif
    free(cpu->block);
    free(cpu);
}

static uint8_t *cpu_allocate_pair(engine *engine, error *error) {
    const cpu_engine *cpu = engine;
    size_t bytes = SIDES * plan_image_pitch(&cpu->plan);
    uint8_t *pair = aligned_alloc(ARENA_ALIGNMENT, bytes);
    if (!pair)
        out_of_memory(&cpu->plan, bytes, error);
    return pair;
}

static void cpu_free_pair(engine *engine, uint8_t *pair) {
    (void)engine;
    free(pair);
}

void cpu_job_run(cpu_job *job, const char *name, int count, worker_task *task) {
    int64_t start_ns = job->profile ? clock_now_ns() : 0;
    workers_run(job->engine->workers, count, task, job);
    if (job->profile)
        profile_add(job->profile, name, (double)(clock_now_ns() - start_ns) / NS_PER_MS);
}

static void cpu_process(cpu_engine *cpu, int lane, const uint8_t *pair, unsigned outputs, profile *profile) {
    cpu_job job = {
        .engine = cpu,
        .pixels = {pair, pair + plan_image_pitch(&cpu->plan)},
        .results = &cpu->lanes[lane],
        .profile = profile,
    };
    job.results->outputs = outputs;
#if SLAMD_SURF
    if (outputs & OUTPUT_FEATURES)
        cpu_surf_run(&job);
#endif
    if (outputs & OUTPUT_PYRAMID)
        cpu_pyramid_run(&job);
}

static bool cpu_start(engine *engine, int lane, const uint8_t *pair, unsigned outputs, error *error) {
    (void)error;
    cpu_process(engine, lane, pair, outputs, NULL);
    return true;
}

static const pair_results *cpu_finish(engine *engine, int lane, error *error) {
    (void)error;
    return &((cpu_engine *)engine)->lanes[lane];
}

static bool cpu_profile(engine *engine, const uint8_t *pair, unsigned outputs, profile *profile,
                        error *error) {
    (void)error;
    cpu_process(engine, 0, pair, outputs, profile);
    return true;
}

const backend cpu_backend = {
    .name = "cpu",
    .list = cpu_list,
    .match = cpu_match,
    .open = cpu_open,
    .close = cpu_close,
    .allocate_pair = cpu_allocate_pair,
    .free_pair = cpu_free_pair,
    .start = cpu_start,
    .finish = cpu_finish,
    .profile = cpu_profile,
    .lanes_wanted = CPU_MAX_LANES,
};
