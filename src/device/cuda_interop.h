/* What libslamd needs beside a program that uses CUDA itself, whichever device slamd computes on: copies from
 * that program's memory, and a guard for its current device. Any thread. Failures are ERROR_INPUT. */
#pragma once

#include <stddef.h>

#include "base/error.h"

/* Rows in CUDA memory, which go to the host without their padding. */
typedef struct cuda_download {
    const char *name; /* of the image, for messages */
    const void *from;
    size_t pitch, row_bytes, row_count;
    void *stream; /* a cudaStream_t; the copy follows the work that it has now */
    void *to;
} cuda_download;

/* Whether CUDA has allocated or registered the memory at `address`. */
bool cuda_memory_check(const char *name, const void *address, error *error);

/* Starts all the copies, and then waits for them. None is running afterwards, even if it fails. It changes
 * the thread's current device. */
bool cuda_download_all(const cuda_download *downloads, int count, error *error);

/* A thread's current device is that of its context in the driver, which all CUDA runtimes in a process share.
 * The runtime's own calls could not restore "none", and would create a context on the first GPU instead. */
typedef struct cuda_context_guard {
    void *driver; /* NULL if there is none, and then the guard does nothing */
    int (*get_current)(void **context);
    int (*set_current)(void *context);
} cuda_context_guard;

/* Loads the driver's library, but does not initialise CUDA. */
cuda_context_guard cuda_context_guard_open(void);
void cuda_context_guard_close(const cuda_context_guard *guard);

/* The calling thread's context, or NULL. */
void *cuda_context_save(const cuda_context_guard *guard);
void cuda_context_restore(const cuda_context_guard *guard, void *context);
