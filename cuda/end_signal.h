/* A last node for a graph, which tells the host of its end some microseconds before the driver's wait would.
 * It says nothing of a failure but that it never comes. */
#pragma once

#include "check.h"

typedef struct end_signal {
    unsigned *count, *shown; /* of those that have come: on the device, and in host memory */
    unsigned expected;       /* the caller counts each launch of such a graph */
} end_signal;

/* For a zeroed signal, on the current device, whose graphs all run in `stream`. Close it even if this fails.
 */
bool end_signal_open(end_signal *signal, cudaStream_t stream, error *error);
void end_signal_close(const end_signal *signal);

bool end_signal_record(end_signal *signal, cudaGraph_t graph, const cudaGraphNode_t *ends, int end_count,
                       error *error);

/* A work_poll. Once it is true, all that the graphs wrote to the host can be read. */
bool end_signal_has_come(void *signal);
