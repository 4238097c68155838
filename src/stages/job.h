/* One pair, or one call, on its way through a lane: what a stage's functions are given, and what they can ask
 * of the device. After a failure, further requests do nothing. */
#pragma once

#include "device/cpu/workers.h"
#include "device/family.h"
#include "stages/placement.h"
#include "stages/realign/maths.h"

typedef struct kernel_set {
    int count;
    chosen_kernel kernels[DEVICE_MAX_KERNELS];
} kernel_set;

typedef struct job {
    const plan *plan;
    placement *host;
    const placement *device;
    const void *buffers; /* the stage's own, in `device` */
    void *host_buffers;  /* and in `host` */
    uint8_t *pair;       /* the input, in host memory */
    unsigned outputs;    /* that it is computed for */
    void *task;          /* of a call */
    int cpu_variant;     /* for CPU_PICK */
    bool skips_right; /* a pair has no right image, so its launches and tasks are for the left side alone */
    const realignment *realignment; /* of the pair; or NULL */
    bool ok;
    error *error;

    /* The rest is for the functions below. */
    const device_context *context;
    const kernel_set *kernels;
    const memory_block *device_block, *host_block;
    command_queue *queue;
    command_mark last;
    bool has_commands;  /* that nobody has waited for */
    const uint8_t *due; /* a download that is not yet enqueued */
    size_t due_bytes;
    workers *workers;
    profile *profile; /* or NULL */
} job;

/* Whether the device's family has a variant of it. */
bool job_has_kernel(const job *job, const kernel *kernel);

/* Launches enough blocks for `items` in each of `rows` on each of `sides`. */
void job_launch(job *job, const kernel *kernel, int items, int rows, int sides, const void *arguments);

/* A GPU that drives a display ends any launch that takes a few seconds. So a launch gets a bounded amount of
 * work for each multiprocessor, some tens of milliseconds at the worst, and takes about as long on a small
 * GPU as on a large one. This is its number of items, or `short_items` where the plan has short launches. */
int job_slice(const job *job, double items_a_multiprocessor, int short_items);

/* Launches `items` a slice at a time. `range` lies in `arguments`, and is set to each launch's items. */
void job_launch_slices(job *job, const kernel *kernel, int items, int slice, int sides, const void *arguments,
                       item_range *range);

/* From the host to the device, or within the device. The source must stay as it is until the job has waited.
 */
void job_copy(job *job, void *to, const void *from, size_t bytes);

/* Between a buffer of the device's `mirrored` or `exchange` region and its copy on the host, if that is
 * another. */
void job_upload(job *job, void *buffer, size_t bytes);
void job_download(job *job, const void *buffer, size_t bytes);

/* A download may be held back until this or job_wait, to be joined with the next and with what lies between
 * them. */
void job_flush(job *job);

/* For commands that nobody waits for yet. Returns `job->ok`. */
bool job_set_going(job *job);

/* It waits after a failure too, since earlier commands may still be using the caller's memory. Returns
 * `job->ok`. */
bool job_wait(job *job);

/* On a CPU: runs `count` tasks a side on the workers, and books the time under `name`. */
void job_run(job *job, const char *name, int count, worker_task *task, void *context);

static inline size_t bytes_between(const void *start, const void *end) {
    return (uintptr_t)end - (uintptr_t)start;
}
