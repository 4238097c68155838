#include "daemon/service.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"

#define STATUS_PERIOD_MS 1000
#define INPUT_WAIT_MS 2000 /* most inputs open or fail sooner, and the start then shows which */
#define CLOSE_WAIT_S 1
#define NS_PER_US 1000

static void service_warn(int number) {
    log_warning("cannot notify the service manager: %s; check NOTIFY_SOCKET", strerror(number));
}

/* 0 if no watchdog is meant for this process. */
static int64_t watchdog_read_ns(void) {
    uint64_t period_us;
    return sd_watchdog_enabled(0, &period_us) > 0 && period_us < INT64_MAX / NS_PER_US
               ? (int64_t)period_us * NS_PER_US
               : 0;
}

static bool message_comes_within(int fd, int timeout_ms) {
    return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, timeout_ms) != 0;
}

/* The first message ends the wait. A manager's watchdog starts with READY. */
static void notify_until_input_is_open(int fd) {
    if (message_comes_within(fd, INPUT_WAIT_MS))
        return;
    sd_notify(0, "READY=1");
    sd_notify(0, "STATUS=opening the input");
    int64_t feed_ms = watchdog_read_ns() / 2 / NS_PER_MS + 1;
    while (watchdog_read_ns() &&
           !message_comes_within(fd, feed_ms < INPUT_WAIT_MS ? (int)feed_ms : INPUT_WAIT_MS))
        sd_notify(0, "WATCHDOG=1");
}

/* It owns `argument` and the descriptor in it, since it may outlive the service. */
static void *notify_thread_run(void *argument) {
    int fd = *(int *)argument;
    free(argument);
    notify_until_input_is_open(fd);
    char text[SERVICE_MESSAGE_BYTES];
    for (bool has_warned = false; TEMP_FAILURE_RETRY(recv(fd, text, sizeof text, 0)) > 0;) {
        int status = *text ? sd_notify(0, text) : 0;
        if (status < 0 && !has_warned)
            service_warn(-status);
        has_warned |= status < 0;
    }
    close(fd);
    return NULL;
}

static void service_start_thread(service *service) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) {
        service_warn(errno);
        return;
    }
    int *argument = memory_zeroed(1, sizeof *argument);
    *argument = ends[0];
    int status = pthread_create(&service->thread, NULL, notify_thread_run, argument);
    if (status == 0) {
        service->queue_fd = ends[1];
        return;
    }
    service_warn(status);
    free(argument);
    close(ends[0]);
    close(ends[1]);
}

/* Never waits: the message is dropped if the queue is full. */
static void service_send(const service *service, const char *text) {
    if (service->queue_fd >= 0)
        send(service->queue_fd, text, strlen(text) + 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

static void on_status_due(uv_timer_t *handle) {
    service *service = handle->data;
    pipeline_status status = pipeline_read_status(service->pipeline);
    char text[sizeof service->status];
    snprintf(text, sizeof text,
             "STATUS=%s; frames: %" PRIu64 " published, %" PRIu64 " skipped, %" PRIu64
             " dropped; subscribers: %d",
             status.state, status.playback.delivered, status.input.skipped, status.input.dropped,
             status.publisher.subscriber_count);
    if (strcmp(text, service->status) != 0)
        service_send(service, memcpy(service->status, text, sizeof text));
}

/* One missed feed ends the process, so a call gets the watchdog's whole time before it counts as stuck. */
static void on_watchdog_due(uv_timer_t *handle) {
    service *service = handle->data;
    pipeline_status status = pipeline_read_status(service->pipeline);
    bool is_stuck = status.busy_ns >= service->watchdog_ns;
    if (is_stuck && !service->is_stuck)
        log_warning("%s has been stuck for %.1f s, so the watchdog is no longer fed", status.busy_with,
                    (double)status.busy_ns / NS_PER_S);
    service->is_stuck = is_stuck;
    if (!is_stuck)
        service_send(service, "WATCHDOG=1");
}

static void service_start_timer(service *service, uv_loop_t *loop, uv_timer_t *timer, uv_timer_cb on_due,
                                int64_t period_ms) {
    uv_timer_init(loop, timer);
    timer->data = service;
    uv_timer_start(timer, on_due, 0, period_ms > 0 ? (uint64_t)period_ms : 1);
}

void service_open(service *service) {
    *service = (struct service){.queue_fd = -1, .watchdog_ns = watchdog_read_ns()};
    const char *name = getenv("NOTIFY_SOCKET");
    if (name && *name)
        service_start_thread(service);
}

void service_note_open_input(service *service) {
    service_send(service, "");
}

void service_start(service *service, uv_loop_t *loop, pipeline *pipeline) {
    service->pipeline = pipeline;
    if (service->queue_fd < 0)
        return;
    service_send(service, "READY=1");
    service_start_timer(service, loop, &service->status_timer, on_status_due, STATUS_PERIOD_MS);
    if (service->watchdog_ns)
        service_start_timer(service, loop, &service->watchdog_timer, on_watchdog_due,
                            service->watchdog_ns / 2 / NS_PER_MS);
}

void service_tell_stopping(service *service) {
    if (!service->is_stopping)
        service_send(service, "STOPPING=1");
    service->is_stopping = true;
}

void service_close(service *service) {
    if (service->queue_fd < 0)
        return;
    close(service->queue_fd);
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += CLOSE_WAIT_S;
    if (pthread_timedjoin_np(service->thread, NULL, &deadline) != 0)
        pthread_detach(service->thread);
}
