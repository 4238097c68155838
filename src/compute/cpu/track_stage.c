/* Follows points and finds new corners, on the workers. */
#include "compute/cpu/engine.h"

enum { ITEMS_A_TASK = 16 };

typedef struct track_job {
    cpu_engine *engine;
    const pair_results *frame;
    const track_task *task;
    track_images images;
} track_job;

static track_result track_cell(const track_job *job, corner_cell cell, float *scratch) {
    const cpu_engine *engine = job->engine;
    corner found = engine->kernels.corner(&job->images, cell);
    stereo_patch patches[STEREO_PATCHES];
    int column =
        found.x < 0 ? -1 : cpu_stereo_column(engine, job->frame->images, found.x, found.y, patches, scratch);
    return column < 0 ? track_nothing() : engine->kernels.start(&job->images, found, column);
}

/* Both sides' workers share the items. */
static void track_items(void *context, int side, int part, int worker) {
    const track_job *job = context;
    const track_task *task = job->task;
    int first = (SIDES * part + side) * ITEMS_A_TASK;
    for (int i = first; i < int_min(first + ITEMS_A_TASK, task->count); i++)
        task->results[i] = task->requests ? job->engine->kernels.follow(&job->images, &task->requests[i])
                                          : track_cell(job, task->cells[i], cpu_scratch(job->engine, worker));
}

bool cpu_track(engine *engine, int lane, const track_task *task, error *error) {
    (void)error;
    cpu_engine *cpu = engine;
    const pair_results *frame = &cpu->lanes[lane];
    track_job job = {cpu, frame, task,
                     plan_track_images(&cpu->plan, frame->levels[LEFT], frame->levels[RIGHT], cpu->reference,
                                       cpu->mask_sums)};
    uv_mutex_lock(&cpu->busy);
    workers_run(cpu->workers, divide_up(task->count, SIDES * ITEMS_A_TASK), track_items, &job);
    uv_mutex_unlock(&cpu->busy);
    return true;
}

bool cpu_keep_reference(engine *engine, int lane, error *error) {
    (void)error;
    const cpu_engine *cpu = engine;
    memcpy(cpu->reference, cpu->lanes[lane].levels[LEFT][0].intensity, plan_reference_bytes(&cpu->plan));
    return true;
}
