#include "stages/keypoints/selection.h"

#include "base/memory.h"

void selection_init(selection *selection, keypoint *points, int capacity, float threshold) {
    uv_mutex_init(&selection->mutex);
    selection->points = points;
    selection->capacity = capacity;
    selection_restart(selection, threshold);
}

void selection_restart(selection *selection, float threshold) {
    selection->threshold = threshold;
    selection->count = 0;
    atomic_init(&selection->bar, threshold);
}

void selection_destroy(selection *selection) {
    uv_mutex_destroy(&selection->mutex);
}

/* Puts `point` in the hole at `index`, or below it. */
static void heap_sink(keypoint *heap, int count, int index, keypoint point) {
    for (int child = 2 * index + 1; child < count; index = child, child = 2 * index + 1) {
        child += child + 1 < count && keypoint_precedes(&heap[child], &heap[child + 1]);
        if (!keypoint_precedes(&point, &heap[child]))
            break;
        heap[index] = heap[child];
    }
    heap[index] = point;
}

static void heap_build(keypoint *heap, int count) {
    for (int index = count / 2 - 1; index >= 0; index--)
        heap_sink(heap, count, index, heap[index]);
}

static void selection_offer(selection *selection, const keypoint *point) {
    keypoint *heap = selection->points;
    if (selection->count < selection->capacity) {
        heap[selection->count++] = *point;
        if (selection->count == selection->capacity)
            heap_build(heap, selection->count);
    } else if (keypoint_precedes(point, &heap[0])) {
        heap_sink(heap, selection->count, 0, *point);
    }
}

void offers_flush(offers *offers) {
    selection *selection = offers->selection;
    uv_mutex_lock(&selection->mutex);
    for (int i = 0; i < offers->count; i++)
        selection_offer(selection, &offers->points[i]);
    if (selection->count == selection->capacity) {
        /* Just under the weakest, since an equal response may still win on size or position. */
        float bar = selection->points[0].response * (1.0F - 0x1p-22F);
        atomic_store_explicit(&selection->bar, fmaxf(bar, selection->threshold), memory_order_relaxed);
    }
    uv_mutex_unlock(&selection->mutex);
    offers->count = 0;
}

void offers_add(offers *offers, const keypoint *point) {
    offers->points[offers->count++] = *point;
    if (offers->count == COUNT_OF(offers->points))
        offers_flush(offers);
}

void selection_sort(selection *selection) {
    keypoint *heap = selection->points;
    if (selection->count < selection->capacity)
        heap_build(heap, selection->count);
    for (int last = selection->count - 1; last > 0; last--) {
        keypoint moved = heap[last];
        heap[last] = heap[0];
        heap_sink(heap, last, 0, moved);
    }
}
