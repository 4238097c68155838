/* A bounded first-in, first-out queue of pointers between any threads. It owns none of the items. */
#pragma once

#include <stdbool.h>

typedef struct queue queue;

queue *queue_open(int capacity);
void queue_close(queue *queue); /* accepts NULL; no thread may still be using it */

/* Waits for room. False, and the item is not added, once the queue has ended. */
bool queue_push(queue *queue, void *item);

/* Waits for an item. NULL once the queue has ended and is empty. */
void *queue_pop(queue *queue);

/* Takes no more items and wakes every waiter; those already in can still be popped. Safe to repeat. */
void queue_end(queue *queue);
