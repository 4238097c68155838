/* Waiting for a GPU. A driver spins for as long as the work takes, which is quickest on a fast card, and on a
 * slow one costs a whole core. So a queue whose waits have been long polls briefly, and then sleeps. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* What a queue's waits have taken. It starts as zeros. */
typedef struct wait_history {
    int sleepy_waits; /* how many more, unless another is long */
} wait_history;

void wait_history_add(wait_history *history, int64_t waited_ns);

/* If not, the driver's own wait is best: polling answers some microseconds later. */
static inline bool wait_may_be_long(const wait_history *history) {
    return history->sleepy_waits > 0;
}

/* True once the work has ended, or failed. */
typedef bool work_poll(void *context);

/* Polls without a pause, until waking from a sleep would add little to the wait. False if the work goes on.
 */
bool polling_spin(work_poll *has_ended, void *context);

/* Polls to the end of the work: as polling_spin does, and then between sleeps. */
void polling_wait(work_poll *has_ended, void *context);
