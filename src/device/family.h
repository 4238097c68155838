/* What a family of devices (CUDA, OpenCL, the CPU) can do: allocate, launch, copy and wait. It knows no
 * stage, and keeps no state outside the objects that it returns. A new family is a `device_family`, and a row
 * in list.c and selector.c. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "device/gpu.h"
#include "device/info.h"
#include "device/kernel.h"
#include "device/profile.h"

/* An open device, and the first member of its family's own state. Any thread may use it. */
typedef struct device_context {
    device_info info;
    gpu_limits limits;
    double multiprocessors; /* its size, in units of about 128 arithmetic lanes */
} device_context;

typedef struct device_options {
    const char *opencl_source; /* of all kernels */
    bool acts_weakest;         /* for tests: as a GPU with no trust in division or denormals */
} device_options;

enum { BLOCK_ALIGNMENT = 256 };

/* The host may compute with the addresses of a GPU's own memory, but must not read through them. */
typedef struct memory_block {
    uint8_t *start;
    size_t bytes;
    bool is_on_host; /* in memory that the device copies to and from fastest; if not, it starts as zeros */
    void *handle;    /* the family's */
} memory_block;

static inline bool memory_block_holds(const memory_block *block, const void *address) {
    return (uintptr_t)address - (uintptr_t)block->start < block->bytes;
}

/* The device memory that a queue's commands may name: its own, what is only read, and what all queues share.
 */
typedef enum block_role { BLOCK_LANE, BLOCK_FIXED, BLOCK_COMMON, BLOCK_ROLES } block_role;

typedef struct chosen_kernel {
    const kernel *kernel;
    const kernel_variant *variant; /* NULL if the family has none */
    int index;                     /* among the kernels that share a queue; under DEVICE_MAX_KERNELS */
    int threads, shared_bytes;     /* a block */
    int resident_blocks;           /* about how many the whole device runs at once */
    bool starts_early; /* within a sequence, its blocks may start before the kernel before it has ended */
} chosen_kernel;

/* A launch or, without a kernel, a copy. The memory of a copy must stay as it is until the next wait. */
typedef struct command {
    const char *name; /* in a profile */
    const chosen_kernel *kernel;
    int grid[3]; /* in blocks */
    const void *arguments;
    void *to;
    const void *from;
    size_t bytes;
} command;

/* Runs commands in order. One thread at a time. Each family has its own struct behind it. */
typedef void command_queue;

/* Names a command of a sequence; NULL is the sequence's start. */
typedef void *command_mark;

typedef struct sequence_key {
    const void *input; /* one of a few buffers or calls */
    unsigned kind;
    bool is_awaited; /* a wait usually follows it; this goes with the other two */
} sequence_key;

typedef bool sequence_writer(void *context);

typedef struct queue_options {
    profile *profile; /* unless NULL, commands run one at a time, and each wait adds their times to it */
    bool is_urgent;   /* its commands go before those of other queues */
} queue_options;

typedef struct queue_functions {
    /* NULL on failure. */
    command_queue *(*open)(device_context *context, const memory_block blocks[BLOCK_ROLES],
                           queue_options options, error *error);
    void (*close)(command_queue *queue); /* waits first */

    /* Within a sequence the command need wait only for `*after`, which then becomes this command. */
    bool (*enqueue)(command_queue *queue, const command *command, command_mark *after, error *error);

    /* Starts the sequence of commands that `write` enqueues, which must be the same whenever `key` is. A
     * family may record it the first time, and not call `write` again. */
    bool (*submit)(command_queue *queue, sequence_key key, sequence_writer *write, void *context,
                   error *error);

    /* False if any command since the last wait has failed. */
    bool (*wait)(command_queue *queue, error *error);

    /* Sets the enqueued commands going. NULL where enqueueing does that. */
    bool (*flush)(command_queue *queue, error *error);

    /* The queue's next commands wait for those that `other` has now. NULL where two queues must not use one
     * block at once. */
    bool (*chain)(command_queue *queue, command_queue *other, error *error);
} queue_functions;

typedef enum host_access {
    HOST_BY_COPY, /* kernels cannot address the host's memory */
    HOST_MAPPED,  /* they can, slowly */
    HOST_ITSELF,  /* the device is the CPU: it runs loops, and has no kernels or queues */
} host_access;

struct device_family {
    const char *name;
    host_access access;
    int lanes_wanted; /* enough to overlap its work with the host's */

    /* Appends the family's devices, best first. If it can have none here, it appends one that says why. */
    void (*list)(device_list *list);

    /* For a listed device without a problem. NULL on failure. */
    device_context *(*open)(const device_info *device, const device_options *options, error *error);
    void (*close)(device_context *context);

    /* For a block whose `bytes` and `is_on_host` are set. Release it even if this fails. */
    bool (*allocate)(device_context *context, memory_block *block, error *error);
    void (*release)(device_context *context, memory_block *block);

    /* Fills the rest of `chosen`, whose kernel is set, with the best variant and block size within the
     * limits. */
    bool (*choose)(device_context *context, const gpu_limits *limits, chosen_kernel *chosen, error *error);

    const queue_functions *queues;
};

extern const device_family cuda_family, opencl_family, cpu_family;
extern const queue_functions cuda_queues, opencl_queues;
