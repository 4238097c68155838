/* One block that a message is unpacked into, and that is used again for the next. A zeroed struct is empty.
 */
#pragma once

#include <protobuf-c/protobuf-c.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct slab {
    uint8_t *bytes; /* the owner frees it */
    size_t used, limit, capacity;
} slab;

/* Forgets what it holds, and makes room for a message of this size. False if memory is out. */
bool slab_reset(slab *slab, size_t message_bytes);

/* Aligned to SLAMD_ALIGNMENT. NULL if the message needs far more room than its size. */
void *slab_take(slab *slab, size_t size);

ProtobufCAllocator slab_allocator(slab *slab);
