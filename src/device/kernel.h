/* How a stage describes a GPU kernel to the devices. A kernel takes one argument: a struct that C, CUDA and
 * OpenCL all compile. Its grid is blocks over items, then rows, then sides. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* How blocks share out the items of a launch. One of the two numbers is 0. */
typedef struct item_share {
    int item_threads; /* threads that work on one item */
    int block_items;  /* items that one block works on, whatever its size */
    bool loops;       /* the kernel strides over the items, so the grid may be smaller than they need */
} item_share;

typedef struct kernel_variant {
    const char *name;     /* NULL ends a list */
    const void *function; /* for CUDA its address, for OpenCL its name */
    int most_threads;     /* a block has a power of two, up to this */
    item_share share;
    int least_threads;      /* CUDA only; OpenCL's blocks have at least 32 */
    int compute_capability; /* CUDA only; at least this: 10 major + minor */
    bool awaits_input;      /* CUDA only; it begins with await_input */
} kernel_variant;

/* A family that has no variant of a kernel leaves its launches out, and does that work in another kernel. */
typedef struct kernel {
    const char *name; /* NULL ends a list */
    size_t argument_bytes;
    const kernel_variant *cuda; /* best first; the last runs with 64 threads and 16 KiB of shared memory */
    kernel_variant opencl;
    bool is_serial_on_cpu; /* where OpenCL runs on a CPU, a block of this kernel is one thread */
    bool uses_common; /* the memory that lanes share and kernels write; OpenCL orders all launches that name
                         it */
} kernel;

#if SLAMD_HAS_CUDA
#define CUDA_VARIANTS(list) list
#else
#define CUDA_VARIANTS(list) NULL
#endif
