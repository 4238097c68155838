#include "wire/pool.h"

#include <stdlib.h>
#include <sys/eventfd.h>
#include <uv.h>

#include "base/memory.h"

typedef struct buffer buffer;

typedef struct buffer_loan {
    buffer *buffer;
    socket_kind socket;
} buffer_loan;

struct buffer {
    packet packet; /* first, so that a packet's address is its buffer's */
    size_t capacity;
    pool *pool;
    buffer *next_free;
    int holder_count;
    buffer_loan loans[SOCKET_KINDS];
};

struct pool {
    uv_mutex_t mutex;
    buffer *free; /* a stack: the buffer used last is the one still in the cache */
    int loan_counts[SOCKET_KINDS];
    bool awaited[SOCKET_KINDS];
    int wake_fd;
};

pool *pool_open(int wake_fd) {
    pool *pool = memory_zeroed(1, sizeof *pool);
    uv_mutex_init(&pool->mutex);
    pool->wake_fd = wake_fd;
    return pool;
}

void pool_close(pool *pool) {
    if (!pool)
        return;
    while (pool->free) {
        buffer *buffer = pool->free;
        pool->free = buffer->next_free;
        free(buffer->packet.bytes);
        free(buffer);
    }
    uv_mutex_destroy(&pool->mutex);
    free(pool);
}

static buffer *buffer_create(pool *pool) {
    buffer *buffer = memory_zeroed(1, sizeof *buffer);
    buffer->pool = pool;
    for (socket_kind socket = 0; socket < SOCKET_KINDS; socket++)
        buffer->loans[socket] = (buffer_loan){buffer, socket};
    return buffer;
}

/* Sizes vary from frame to frame, so there is room to spare. Pages that are never written cost no memory. */
static bool buffer_fit(buffer *buffer, size_t size) {
    if (size >= buffer->capacity) {
        size_t capacity = size + size / 2 + 64;
        free(buffer->packet.bytes);
        buffer->packet.bytes = malloc(capacity);
        buffer->capacity = buffer->packet.bytes ? capacity : 0;
    }
    buffer->packet.size = size;
    return buffer->packet.bytes != NULL;
}

packet *pool_take(pool *pool, size_t size) {
    uv_mutex_lock(&pool->mutex);
    buffer *buffer = pool->free ? pool->free : buffer_create(pool);
    pool->free = buffer->next_free;
    buffer->holder_count = 1;
    uv_mutex_unlock(&pool->mutex);
    if (buffer_fit(buffer, size))
        return &buffer->packet;
    pool_release(&buffer->packet);
    return NULL;
}

static void buffer_drop_holder(buffer *buffer) {
    if (--buffer->holder_count == 0) {
        buffer->next_free = buffer->pool->free;
        buffer->pool->free = buffer;
    }
}

void pool_release(packet *packet) {
    buffer *buffer = (struct buffer *)packet;
    uv_mutex_lock(&buffer->pool->mutex);
    buffer_drop_holder(buffer);
    uv_mutex_unlock(&buffer->pool->mutex);
}

packet *pool_hold(packet *packet) {
    buffer *buffer = (struct buffer *)packet;
    uv_mutex_lock(&buffer->pool->mutex);
    buffer->holder_count++;
    uv_mutex_unlock(&buffer->pool->mutex);
    return packet;
}

void *pool_lend(packet *packet, socket_kind socket) {
    buffer *buffer = (struct buffer *)packet;
    uv_mutex_lock(&buffer->pool->mutex);
    buffer->holder_count++;
    buffer->pool->loan_counts[socket]++;
    uv_mutex_unlock(&buffer->pool->mutex);
    return &buffer->loans[socket];
}

void pool_end_loan(void *bytes, void *loan) {
    (void)bytes;
    const buffer_loan *ended = loan;
    pool *pool = ended->buffer->pool;
    uv_mutex_lock(&pool->mutex);
    bool awaited = pool->awaited[ended->socket];
    pool->awaited[ended->socket] = false;
    pool->loan_counts[ended->socket]--;
    buffer_drop_holder(ended->buffer);
    uv_mutex_unlock(&pool->mutex);
    if (awaited)
        eventfd_write(pool->wake_fd, 1);
}

int pool_loan_count(pool *pool, socket_kind socket) {
    uv_mutex_lock(&pool->mutex);
    int count = pool->loan_counts[socket];
    uv_mutex_unlock(&pool->mutex);
    return count;
}

bool pool_has_room(pool *pool, socket_kind socket, int limit) {
    uv_mutex_lock(&pool->mutex);
    bool has_room = pool->loan_counts[socket] < limit;
    pool->awaited[socket] = !has_room;
    uv_mutex_unlock(&pool->mutex);
    return has_room;
}
