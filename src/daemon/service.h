/* Tells a service manager how the run goes, by systemd's notification protocol, from the event loop. Without
 * NOTIFY_SOCKET it does nothing. */
#pragma once

#include <sys/un.h>
#include <uv.h>

#include "daemon/pipeline.h"

typedef struct service {
    pipeline *pipeline;
    int fd; /* -1 if nobody listens */
    struct sockaddr_un address;
    socklen_t address_size;
    int64_t watchdog_ns;
    uv_timer_t status_timer, watchdog_timer;
    char status[128]; /* as last sent */
    bool is_stopping, is_starving, has_warned;
} service;

/* Says that the run is ready. The caller closes the timers with the loop's other handles. */
void service_start(service *service, uv_loop_t *loop, pipeline *pipeline);
void service_tell_stopping(service *service); /* safe to repeat */
void service_close(service *service);
