#include "base/queue.h"

#include <stdlib.h>
#include <uv.h>

#include "base/memory.h"

struct queue {
    uv_mutex_t mutex;
    uv_cond_t not_empty, not_full;
    int capacity, first, count;
    bool ended;
    void *items[];
};

queue *queue_open(int capacity) {
    queue *queue = memory_zeroed(1, sizeof *queue + (size_t)capacity * sizeof(void *));
    uv_mutex_init(&queue->mutex);
    uv_cond_init(&queue->not_empty);
    uv_cond_init(&queue->not_full);
    queue->capacity = capacity;
    return queue;
}

void queue_close(queue *queue) {
    if (!queue)
        return;
    uv_cond_destroy(&queue->not_full);
    uv_cond_destroy(&queue->not_empty);
    uv_mutex_destroy(&queue->mutex);
    free(queue);
}

bool queue_push(queue *queue, void *item) {
    uv_mutex_lock(&queue->mutex);
    while (queue->count == queue->capacity && !queue->ended)
        uv_cond_wait(&queue->not_full, &queue->mutex);
    bool accepted = !queue->ended;
    if (accepted) {
        queue->items[(queue->first + queue->count++) % queue->capacity] = item;
        uv_cond_signal(&queue->not_empty);
    }
    uv_mutex_unlock(&queue->mutex);
    return accepted;
}

void *queue_pop(queue *queue) {
    uv_mutex_lock(&queue->mutex);
    while (queue->count == 0 && !queue->ended)
        uv_cond_wait(&queue->not_empty, &queue->mutex);
    void *item = NULL;
    if (queue->count > 0) {
        item = queue->items[queue->first];
        queue->first = (queue->first + 1) % queue->capacity;
        queue->count--;
        uv_cond_signal(&queue->not_full);
    }
    uv_mutex_unlock(&queue->mutex);
    return item;
}

void queue_end(queue *queue) {
    uv_mutex_lock(&queue->mutex);
    queue->ended = true;
    uv_cond_broadcast(&queue->not_empty);
    uv_cond_broadcast(&queue->not_full);
    uv_mutex_unlock(&queue->mutex);
}
