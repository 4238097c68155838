/* The CPU back end: its memory, and the order of its stages. */
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "compute/cpu/engine.h"
#include "compute/cpu/variants.h"

/* Returns the bytes needed. */
static size_t cpu_place(cpu_engine *cpu, uint8_t *block) {
    const plan *plan = &cpu->plan;
    arena arena = {block, 0, plan->watch_gap};
    cpu->scratch_pitch =
        (size_t)scratch_rows(plan->surf.layers[0]) * (size_t)(plan->integral_stride + SCRATCH_ROW_SLACK);
    cpu->scratch = arena_take(&arena, cpu->scratch_pitch * (size_t)plan->threads, sizeof(float));
#if SLAMD_SURF
    if (plan->outputs & OUTPUT_FEATURES)
        cpu_surf_place(cpu, &arena);
#endif
    bool is_raw = plan->geometry.maps[LEFT];
    for (int side = 0; side < SIDES; side++) {
        if (is_raw)
            cpu->maps[side] = arena_take(&arena, plan_image_pitch(plan), sizeof(rectify_entry));
        if (plan->geometry.masks[side])
            cpu->mask_sums[side] = arena_take(&arena, plan_integral_entries(plan), sizeof(uint32_t));
    }
    cpu->reference = arena_take(&arena, plan_reference_bytes(plan), 1);
    cpu->right_positions = arena_take(&arena, (size_t)plan->surf.capacity, sizeof(float));
    for (int lane = 0; lane < cpu->lane_count; lane++) {
        if (is_raw)
            plan_place_images(plan, arena_take(&arena, SIDES, plan_image_pitch(plan)),
                              cpu->lanes[lane].images);
        plan_place_stereo(plan, &arena, &cpu->lanes[lane].stereo);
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
    for (int side = 0; side < SIDES; side++) {
        if (cpu->maps[side])
            memcpy(cpu->maps[side], plan->geometry.maps[side],
                   (size_t)plan->width * (size_t)plan->height * sizeof(rectify_entry));
        if (cpu->mask_sums[side])
            plan_integrate(plan, plan->geometry.masks[side], cpu->mask_sums[side]);
    }
    uv_mutex_init(&cpu->busy);
#if SLAMD_SURF
    if (plan->outputs & OUTPUT_FEATURES)
        cpu_surf_open(cpu);
#endif
    return cpu;
}

static void cpu_close(engine *engine) {
    cpu_engine *cpu = engine;
    workers_close(cpu->workers);
    uv_mutex_destroy(&cpu->busy);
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

enum { PIXELS_A_TASK = 1 << 16, QUERIES_A_TASK = 64 };

static void rectify_task(void *context, int side, int task, int worker) {
    (void)worker;
    const cpu_job *job = context;
    const image *rectified = &job->results->images[side];
    int first = task * PIXELS_A_TASK, count = int_min(PIXELS_A_TASK, (int)image_bytes(rectified) - first);
    job->engine->kernels.rectify(job->pixels[side], rectified->width, job->engine->maps[side] + first,
                                 rectified->pixels + first, count);
}

static void cpu_process(cpu_engine *cpu, int lane, uint8_t *pair, unsigned outputs, profile *profile) {
    cpu_job job = {
        .engine = cpu,
        .pixels = {pair, pair + plan_image_pitch(&cpu->plan)},
        .results = &cpu->lanes[lane],
        .profile = profile,
    };
    uv_mutex_lock(&cpu->busy);
    job.results->outputs = outputs;
    if (!cpu->maps[LEFT])
        plan_place_images(&cpu->plan, pair, job.results->images);
    else if (outputs)
        cpu_job_run(&job, "rectify", divide_up(cpu->plan.width * cpu->plan.height, PIXELS_A_TASK),
                    rectify_task);
    for (int side = 0; side < SIDES; side++)
        job.pixels[side] = job.results->images[side].pixels;
#if SLAMD_SURF
    if (outputs & OUTPUTS_OF_KEYPOINTS)
        cpu_surf_run(&job);
#endif
    if (outputs & OUTPUT_STEREO)
        cpu_stereo_run(&job);
    cpu_pyramid_run(&job);
    uv_mutex_unlock(&cpu->busy);
}

static bool cpu_start(engine *engine, int lane, uint8_t *pair, unsigned outputs, error *error) {
    (void)error;
    cpu_process(engine, lane, pair, outputs, NULL);
    return true;
}

static const pair_results *cpu_finish(engine *engine, int lane, error *error) {
    (void)error;
    return &((cpu_engine *)engine)->lanes[lane];
}

typedef struct nearest_job {
    const cpu_kernels *kernels;
    const nearest_task *task;
} nearest_job;

static void nearest_queries(void *context, int side, int part, int worker) {
    (void)worker;
    const nearest_job *job = context;
    const nearest_task *task = job->task;
    for (int i = part * QUERIES_A_TASK; i < int_min((part + 1) * QUERIES_A_TASK, task->counts[side]); i++)
        task->found[side][i] =
            job->kernels->nearest(task->descriptors[side] + (ptrdiff_t)i * task->length,
                                  task->descriptors[!side], task->counts[!side], task->length);
}

static bool cpu_find_nearest(engine *engine, const nearest_task *task, error *error) {
    (void)error;
    cpu_engine *cpu = engine;
    int parts = divide_up(int_max(task->counts[LEFT], task->counts[RIGHT]), QUERIES_A_TASK);
    uv_mutex_lock(&cpu->busy);
    workers_run(cpu->workers, parts, nearest_queries, &(nearest_job){&cpu->kernels, task});
    uv_mutex_unlock(&cpu->busy);
    return true;
}

static bool cpu_profile(engine *engine, uint8_t *pair, unsigned outputs, profile *profile, error *error) {
    (void)error;
    cpu_process(engine, 0, pair, outputs, profile);
    return true;
}

static bool cpu_copy(engine *engine, void *to, const void *from, size_t bytes, error *error) {
    (void)engine;
    (void)error;
    memcpy(to, from, bytes);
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
    .track = cpu_track,
    .keep_reference = cpu_keep_reference,
    .find_nearest = cpu_find_nearest,
    .profile = cpu_profile,
    .copy = cpu_copy,
    .lanes_wanted = 2,
};
