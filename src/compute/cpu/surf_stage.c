/* Finds and describes both images' keypoints on the workers. */
#include "compute/cpu/engine.h"

enum { POINTS_A_TASK = 32, ROW_GROUP_SHIFT = 4 };

void cpu_surf_place(cpu_engine *engine, arena *arena) {
    const plan *plan = &engine->plan;
    for (int side = 0; side < SIDES; side++) {
        cpu_surf_side *surf = &engine->surf[side];
        surf->sums = arena_take(arena, plan_integral_entries(plan), sizeof *surf->sums);
        surf->points = arena_take(arena, (size_t)plan->surf.capacity, sizeof *surf->points);
        surf->by_row = arena_take(arena, (size_t)plan->surf.capacity, sizeof *surf->by_row);
    }
}

void cpu_surf_open(cpu_engine *engine) {
    const plan *plan = &engine->plan;
    surf_tables_fill(&engine->tables);
    for (int side = 0; side < SIDES; side++) {
        cpu_surf_side *surf = &engine->surf[side];
        selection_init(&surf->selection, surf->points, plan->surf.capacity, plan->surf.threshold);
    }
}

void cpu_surf_close(cpu_engine *engine) {
    for (int side = 0; side < SIDES; side++)
        selection_destroy(&engine->surf[side].selection);
}

static void integrate_task(void *context, int side, int task, int worker) {
    (void)task, (void)worker;
    const cpu_job *job = context;
    cpu_engine *engine = job->engine;
    engine->kernels.integrate(&engine->plan, job->pixels[side], engine->surf[side].sums);
    selection_clear(&engine->surf[side].selection);
}

/* Each band computes two rows of responses that its neighbours compute too, so bands are as tall as the
 * number of threads allows. */
static int band_rows(const plan *plan) {
    return int_clamp(plan->height / plan->threads, 16, 64);
}

static int octave_rows(const plan *plan, int octave) {
    return (plan->height >> octave) - 2 * surf_candidate_margin(1);
}

static int octave_bands(const plan *plan, int octave) {
    return divide_up(octave_rows(plan, octave), band_rows(plan));
}

/* Coarse octaves come first. They are cheap and their keypoints are strong, which raises the selection's bar
 * before the many candidates of octave 0 are looked at. */
static void detect_task(void *context, int side, int task, int worker) {
    const cpu_job *job = context;
    cpu_engine *engine = job->engine;
    const plan *plan = &engine->plan;
    int octave = plan->surf.octave_count - 1;
    while (task >= octave_bands(plan, octave))
        task -= octave_bands(plan, octave--);
    int rows = octave_rows(plan, octave), bands = octave_bands(plan, octave);
    cpu_surf_side *surf = &engine->surf[side];
    detect_band band = {
        .integral = plan_integral(plan, surf->sums),
        .mask = plan_integral(plan, engine->mask_sums[side]),
        .octave = octave,
        .layers = plan->surf.layers[octave],
        .first_row = surf_candidate_margin(1) + task * rows / bands,
        .end_row = surf_candidate_margin(1) + (task + 1) * rows / bands,
    };
    offers offers = {.selection = &surf->selection};
    engine->kernels.detect(&band, &offers, cpu_scratch(engine, worker));
    offers_flush(&offers);
}

/* Keypoints that are described one after the other then read the same rows of the integral. */
static void order_by_row(const surf_point *points, int count, uint16_t *order) {
    int starts[(IMAGE_MAX_SIDE >> ROW_GROUP_SHIFT) + 1] = {0};
    for (int i = 0; i < count; i++)
        starts[((int)points[i].y >> ROW_GROUP_SHIFT) + 1]++;
    for (int group = 1; group <= IMAGE_MAX_SIDE >> ROW_GROUP_SHIFT; group++)
        starts[group] += starts[group - 1];
    for (int i = 0; i < count; i++)
        order[starts[(int)points[i].y >> ROW_GROUP_SHIFT]++] = (uint16_t)i;
}

static void select_task(void *context, int side, int task, int worker) {
    (void)task, (void)worker;
    const cpu_job *job = context;
    cpu_surf_side *surf = &job->engine->surf[side];
    keypoint_set *set = &job->results->keypoints[side];
    selection_sort(&surf->selection);
    set->count = (uint32_t)surf->selection.count;
    for (size_t i = 0; i < set->count; i++) {
        const surf_point *point = &surf->points[i];
        set->xy[2 * i] = point->x;
        set->xy[2 * i + 1] = point->y;
        set->size[i] = point->size;
        set->response[i] = point->response;
        set->octave[i] = point->octave;
        set->laplacian[i] = point->laplacian;
    }
    order_by_row(surf->points, surf->selection.count, surf->by_row);
}

static void describe_task(void *context, int side, int task, int worker) {
    (void)worker;
    const cpu_job *job = context;
    const cpu_engine *engine = job->engine;
    const surf_plan *settings = &engine->plan.surf;
    const cpu_surf_side *surf = &engine->surf[side];
    const keypoint_set *set = &job->results->keypoints[side];
    integral_image integral = plan_integral(&engine->plan, surf->sums);
    _Alignas(64) int32_t cells[PATCH_SLOTS] = {0};
    float unquantised[SURF_MAX_LENGTH] = {0};
    for (int i = task * POINTS_A_TASK; i < int_min((task + 1) * POINTS_A_TASK, (int)set->count); i++) {
        size_t index = surf->by_row[i], start = index * (size_t)settings->length;
        const surf_point *point = &surf->points[index];
        float angle = settings->upright ? SURF_UPRIGHT_DEGREES
                                        : engine->kernels.orient(&integral, &engine->tables, point);
        set->angle[index] = angle;
        if (settings->resampled) {
            surf_window window =
                surf_window_make(job->pixels[side], integral.width, integral.height, point, angle);
            engine->kernels.resample(&window, cells);
        } else {
            surf_patch patch = surf_patch_make(point, angle, settings->upright);
            engine->kernels.sample(&integral, &patch, cells);
        }
        engine->kernels.describe(cells, &engine->tables, settings->length,
                                 settings->quantised ? unquantised : set->descriptors + start);
        for (int k = 0; settings->quantised && k < settings->length; k++)
            set->descriptors_i8[start + (size_t)k] = surf_quantise(unquantised[k]);
    }
}

void cpu_surf_run(cpu_job *job) {
    const plan *plan = &job->engine->plan;
    int bands = 0;
    for (int octave = 0; octave < plan->surf.octave_count; octave++)
        bands += octave_bands(plan, octave);
    cpu_job_run(job, "integral", 1, integrate_task);
    cpu_job_run(job, "detect", bands, detect_task);
    cpu_job_run(job, "select", 1, select_task);
    int most = int_max((int)job->results->keypoints[LEFT].count, (int)job->results->keypoints[RIGHT].count);
    if (job->results->outputs & OUTPUT_FEATURES)
        cpu_job_run(job, "describe", divide_up(most, POINTS_A_TASK), describe_task);
}
