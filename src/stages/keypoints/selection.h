/* Keeps the strongest keypoints of one image, whatever order they are offered in. Workers may offer at once.
 */
#pragma once

#include <stdatomic.h>
#include <uv.h>

#include "stages/keypoints/keypoint.h"

typedef struct selection {
    uv_mutex_t mutex;
    float threshold;
    _Atomic float bar; /* a response that is not above this cannot be kept; it rises once the heap is full */
    int count, capacity;
    keypoint *points; /* the caller's; a heap with the weakest on top, until sorted */
} selection;

void selection_init(selection *selection, keypoint *points, int capacity, float threshold);
void selection_destroy(selection *selection);

/* Empties it, while no worker offers. */
void selection_restart(selection *selection, float threshold);

/* One worker's offers, gathered so that it seldom takes the lock. */
typedef struct offers {
    selection *selection;
    int count;
    keypoint points[64];
} offers;

void offers_add(offers *offers, const keypoint *point);
void offers_flush(offers *offers);

/* The weakest response, or 0 if there is room for more. After the last flush, and before sorting. */
static inline float selection_weakest(const selection *selection) {
    return selection->count == selection->capacity ? selection->points[0].response : 0;
}

/* Puts the points in the published order, after the last flush. */
void selection_sort(selection *selection);

static inline float selection_bar(selection *selection) {
    return atomic_load_explicit(&selection->bar, memory_order_relaxed);
}
