#include "slab.h"

#include <stdlib.h>

#include "slamd/client.h"

/* Room for structs, padding and the fields of later releases, where one of two bytes can take up 150. Pages
 * that are never touched cost nothing. */
#define LEAST_OVERHEAD_BYTES 4096
#define OVERHEAD_RATIO 128
#define MOST_OVERHEAD_BYTES ((size_t)2 << 20)

static size_t size_aligned(size_t size) {
    return (size + SLAMD_ALIGNMENT - 1) / SLAMD_ALIGNMENT * SLAMD_ALIGNMENT;
}

bool slab_reset(slab *slab, size_t message_bytes) {
    bool is_small = message_bytes < MOST_OVERHEAD_BYTES / OVERHEAD_RATIO;
    size_t overhead = is_small ? LEAST_OVERHEAD_BYTES + OVERHEAD_RATIO * message_bytes : MOST_OVERHEAD_BYTES;
    slab->used = 0;
    slab->limit = size_aligned(message_bytes + overhead);
    if (slab->limit > slab->capacity) {
        size_t capacity = size_aligned(slab->limit + slab->limit / 2);
        free(slab->bytes);
        slab->bytes = aligned_alloc(SLAMD_ALIGNMENT, capacity);
        slab->capacity = slab->bytes ? capacity : 0;
    }
    return slab->bytes != NULL;
}

void *slab_take(slab *slab, size_t size) {
    if (size > slab->limit - slab->used)
        return NULL;
    void *block = slab->bytes + slab->used;
    slab->used += size_aligned(size);
    return block;
}

static void *allocator_take(void *slab, size_t size) {
    return slab_take(slab, size);
}

static void allocator_keep(void *slab, void *block) {
    (void)slab;
    (void)block;
}

ProtobufCAllocator slab_allocator(slab *slab) {
    return (ProtobufCAllocator){.alloc = allocator_take, .free = allocator_keep, .allocator_data = slab};
}
