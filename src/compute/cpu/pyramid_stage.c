/* Builds both pyramids on the workers, a band of rows a task. */
#include "compute/cpu/engine.h"

enum { BAND_ROWS = 64 };

static void intensity_task(void *context, int side, int band, int worker) {
    const cpu_job *job = context;
    const cpu_engine *engine = job->engine;
    const pyramid_level *level = &job->results->levels[side][job->level];
    int first = band * BAND_ROWS, end = int_min(first + BAND_ROWS, level->height);
    if (job->level == 0) {
        size_t width = (size_t)level->width, start = (size_t)first * width;
        engine->kernels.convert(job->pixels[side] + start, level->intensity + start,
                                (size_t)(end - first) * width);
        return;
    }
    for (int y = first; y < end; y++)
        engine->kernels.reduce(level - 1, level, y, cpu_scratch(engine, worker));
}

/* The same share of every level's rows. */
static void gradients_task(void *context, int side, int band, int worker) {
    (void)worker;
    const cpu_job *job = context;
    const plan *plan = &job->engine->plan;
    int bands = divide_up(plan->height, BAND_ROWS);
    for (int index = 0; index < plan->level_count; index++) {
        const pyramid_level *level = &job->results->levels[side][index];
        for (int y = band * level->height / bands; y < (band + 1) * level->height / bands; y++)
            job->engine->kernels.gradients(level, y, plan->gradient);
    }
}

void cpu_pyramid_run(cpu_job *job) {
    const plan *plan = &job->engine->plan;
    for (job->level = 0; job->level < plan_levels_for(plan, job->results->outputs); job->level++) {
        int bands = divide_up(job->results->levels[LEFT][job->level].height, BAND_ROWS);
        cpu_job_run(job, job->level ? "reduce" : "convert", bands, intensity_task);
    }
    if (plan->has_gradients && job->results->outputs & OUTPUT_PYRAMID)
        cpu_job_run(job, "gradients", divide_up(plan->height, BAND_ROWS), gradients_task);
}
