/* Blocks of OpenCL memory with addresses, so that arenas lay them out as they do any other. */
#pragma once

#include <stdint.h>

#include "compute/opencl/api.h"

typedef struct buffer {
    cl_mem memory;
    uint8_t *start; /* for device memory, addresses that are only reserved and must not be read */
    size_t bytes;
    bool is_pinned;
} buffer;

/* Zeroed device memory, or host memory that the device copies to and from fastest. Close a buffer even if it
 * failed to open. */
bool buffer_open_device(buffer *buffer, cl_context context, cl_command_queue queue, size_t bytes,
                        error *error);
bool buffer_open_pinned(buffer *buffer, cl_context context, cl_command_queue queue, size_t bytes,
                        error *error);
void buffer_close(buffer *buffer, cl_command_queue queue);

static inline size_t buffer_offset(const buffer *buffer, const void *address) {
    return (uintptr_t)address - (uintptr_t)buffer->start;
}

static inline bool buffer_holds(const buffer *buffer, const void *address) {
    return buffer_offset(buffer, address) < buffer->bytes;
}
