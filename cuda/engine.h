/* The CUDA back end's state, and how its stages record their launches into a graph. */
#pragma once

#include "check.h"
#include "dispatch.h"

enum { MAX_TIMED_STEPS = 256 };

typedef struct result_counts {
    uint32_t keypoints[SIDES], stereo;
} result_counts;

typedef struct cuda_lane {
    cudaStream_t stream;
    cudaGraphExec_t graphs[OUTPUT_COMBINATIONS];
    const uint8_t **source;   /* mapped: the pair to upload */
    uint8_t *uploaded, *pair; /* the same, unless the rig is raw */
    float *right_positions;
    result_counts *counts; /* mapped */
    pair_results results;  /* mapped */
    surf_arguments surf;
    pyramid_level levels[SIDES][PYRAMID_MAX_LEVELS];
    size_t pyramid_bytes;
} cuda_lane;

/* Lane 0's steps one after the other, with an event after each. */
typedef struct timed_graph {
    cudaGraphExec_t graph;
    unsigned outputs;
    int count;
    const char *names[MAX_TIMED_STEPS];
    cudaEvent_t events[MAX_TIMED_STEPS];
} timed_graph;

typedef struct cuda_engine {
    plan plan;
    int device;
    gpu_limits limits;
    gpu_slices slices;
    chosen_kernel kernels[KERNEL_COUNT];
    void *device_block, *host_block; /* all buffers */
    surf_tables *tables;
    uint32_t *mask_sums[SIDES];
    rectify_entry *maps; /* NULL unless the rig is raw */
    nearest_task nearest;
    float *reference;            /* the keyframe's left pyramid */
    void *track_input;           /* mapped: requests or cells */
    track_result *track_results; /* mapped */
    int lane_count;
    cuda_lane lanes[MAX_LANES];
    timed_graph timed;
} cuda_engine;

/* A chain of graph nodes. After a failure, further steps do nothing. */
typedef struct recorder {
    const cuda_engine *engine;
    cudaGraph_t graph;
    cudaGraphNode_t last; /* what the next step waits for; NULL at first */
    timed_graph *timed;   /* or NULL */
    bool ok;
    error *error;
} recorder;

static inline int recorder_threads(const recorder *recorder, kernel_id id) {
    return recorder->engine->kernels[id].choice.threads;
}

static inline dim3 grid_of(int across, int down, int sides) {
    return (dim3){(unsigned)across, (unsigned)down, (unsigned)sides};
}

/* An empty grid is left out. */
void record_kernel(recorder *recorder, kernel_id id, dim3 grid, const void *arguments);
void record_download(recorder *recorder, void *host, const void *device, size_t bytes);

/* The one graph that makes `outputs` of a pair. `timed` may be NULL. */
bool cuda_graph_build(const cuda_engine *engine, const cuda_lane *lane, unsigned outputs, timed_graph *timed,
                      cudaGraphExec_t *graph, error *error);

void cuda_pyramid_record(recorder *recorder, const cuda_lane *lane, unsigned outputs);

void cuda_surf_place(const cuda_engine *engine, cuda_lane *lane, arena *device);
bool cuda_surf_prepare(const cuda_engine *engine, error *error);
void cuda_surf_record_detection(recorder *recorder, const cuda_lane *lane);
void cuda_surf_record_description(recorder *recorder, const cuda_lane *lane);

stereo_images cuda_stereo_images(const cuda_engine *engine, const cuda_lane *lane);
void cuda_stereo_record(recorder *recorder, const cuda_lane *lane);

void cuda_track_place(cuda_engine *engine, arena *device, arena *host);
bool cuda_track(engine *engine, int index, const track_task *task, error *error);
bool cuda_keep_reference(engine *engine, int index, error *error);

void cuda_nearest_place(cuda_engine *engine, arena *device);
bool cuda_find_nearest(engine *engine, const nearest_task *task, error *error);
