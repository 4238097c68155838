/* What the CUDA and the OpenCL back end decide alike: the limits that dispatch sees, whether a plan fits in
 * memory, and how work is cut into launches. */
#pragma once

#include "compute/devices.h"
#include "compute/plan.h"

typedef struct gpu_limits {
    int compute_capability; /* 10 major + minor; 0 where there is no such thing */
    int compute_units;
    int block_threads;
    size_t shared_bytes; /* a block */
    size_t memory_bytes;
} gpu_limits;

/* A device's own limits, under the ceilings of the settings. */
gpu_limits gpu_limits_lower(gpu_limits own, const limit_settings *settings);

/* Replaces the limits that `device` lists. */
void gpu_limits_show(const gpu_limits *limits, device_info *device);

/* The largest power of two, `most` or a part of it, that a block may have; 0 if that is under `least`. */
int gpu_block_threads(const gpu_limits *limits, int kernel_limit, int least, int most);

/* Fills `error` for a kernel that the limits leave no room for, and is false. */
bool gpu_refuse_kernel(const char *name, error *error);

/* False, saying how much is needed and what needs less, if the device has not that much. */
bool gpu_check_memory(const plan *plan, size_t needed_bytes, size_t available_bytes, error *error);

/* A GPU that drives a display ends any launch that takes a few seconds. So a launch gets a bounded amount of
 * work for each compute unit, which takes about as long on a small GPU as on a large one. */
typedef struct gpu_slices {
    int tiles;       /* of the detector, in a launch */
    int keypoints;   /* to describe or to search for, in a launch */
    int run;         /* finalists that are ranked together */
    int merge_count; /* launches that then join the runs */
} gpu_slices;

/* `multiprocessors` counts units of about 128 lanes. */
gpu_slices gpu_slices_make(const plan *plan, double multiprocessors);

/* As many maxima as an image can have, so that none is ever dropped. */
size_t gpu_most_candidates(const plan *plan);

/* Fills those of the plan's octaves. The first ends where all do. */
void gpu_number_tiles(const plan *plan, octave_tiles tiles[SURF_MAX_OCTAVES]);
