/* Answers control requests on the event loop. No answer waits for a thread of the pipeline. */
#pragma once

#include <uv.h>

#include "daemon/pipeline.h"
#include "wire/control/control.h"

typedef struct desk {
    control_server *server;
    const producer *producer;
    pipeline *pipeline;
    void (*stop)(uv_loop_t *loop); /* does what a stop signal does */
    uv_poll_t polls[CONTROL_FD_COUNT];
    uv_idle_t backlog; /* active until no request is left */
} desk;

/* The caller fills in what comes before the handles, and closes those with the loop's others. */
void desk_start(desk *desk, uv_loop_t *loop);
