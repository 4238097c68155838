/* The CPU back end's state, which its stages share. */
#pragma once

#include "compute/backend.h"
#include "compute/cpu/kernels.h"
#include "compute/cpu/workers.h"
#include "compute/profile.h"

typedef struct cpu_surf_side {
    uint32_t *sums;
    surf_point *points;
    uint16_t *by_row; /* the points' indices, top to bottom */
    selection selection;
} cpu_surf_side;

typedef struct cpu_engine {
    plan plan;
    cpu_kernels kernels;
    workers *workers;
    uv_mutex_t busy; /* the track stage's thread shares the workers, the scratch and SURF's buffers */
    uint8_t *block;  /* all buffers */
    int lane_count;
    pair_results lanes[MAX_LANES];
    float *scratch;
    size_t scratch_pitch; /* floats a worker */
    surf_tables tables;
    cpu_surf_side surf[SIDES];
    uint32_t *mask_sums[SIDES]; /* NULL without a mask */
    float *reference;           /* the keyframe's left pyramid */
    rectify_entry *maps[SIDES]; /* NULL unless the rig is raw */
    float *right_positions;     /* for each left keypoint */
} cpu_engine;

/* One pair on its way through the stages. */
typedef struct cpu_job {
    cpu_engine *engine;
    const uint8_t *pixels[SIDES];
    pair_results *results;
    profile *profile; /* or NULL */
    int level;        /* the pyramid level in hand */
} cpu_job;

/* Runs `count` tasks a side on the workers, each with the job as its context, and books the time under
 * `name`. */
void cpu_job_run(cpu_job *job, const char *name, int count, worker_task *task);

static inline float *cpu_scratch(const cpu_engine *engine, int worker) {
    return engine->scratch + (size_t)worker * engine->scratch_pitch;
}

void cpu_pyramid_run(cpu_job *job);

void cpu_stereo_run(cpu_job *job);

/* The column of the right image that matches pixel (x, y) of the left, or -1. Also gives the left patches. */
int cpu_stereo_column(const cpu_engine *engine, const image images[SIDES], int x, int y,
                      stereo_patch *patches, float *scratch);

bool cpu_track(engine *engine, int lane, const track_task *task, error *error);
bool cpu_keep_reference(engine *engine, int lane, error *error);

void cpu_surf_place(cpu_engine *engine, arena *arena);
void cpu_surf_open(cpu_engine *engine);
void cpu_surf_close(cpu_engine *engine);
void cpu_surf_run(cpu_job *job);
