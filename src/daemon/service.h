/* Tells a service manager how the run goes, through libsystemd, from the main thread. Without
 * NOTIFY_SOCKET it does nothing. */
#pragma once

#include <pthread.h>
#include <uv.h>

#include "daemon/pipeline.h"

#define SERVICE_MESSAGE_BYTES 128

typedef struct service {
    pipeline *pipeline;
    int queue_fd;     /* to the thread; -1 if there is no service manager */
    pthread_t thread; /* calls sd_notify, which blocks if the manager does not read */
    int64_t watchdog_ns;
    uv_timer_t status_timer, watchdog_timer;
    char status[SERVICE_MESSAGE_BYTES]; /* as last sent */
    bool is_stopping, is_stuck;
} service;

/* Comes just before the input is opened. If that is slow, the run is called ready meanwhile, since a FIFO or
 * a large bag can take longer than a manager waits for a start. */
void service_open(service *service);
void service_note_open_input(service *service);

/* Says that the run is ready. The caller closes the timers with the loop's other handles. */
void service_start(service *service, uv_loop_t *loop, pipeline *pipeline);
void service_tell_stopping(service *service); /* safe to repeat */
void service_close(service *service);
