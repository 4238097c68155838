#include "wire/lifeline.h"

#include <netinet/in.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <uv.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "wire/channel.h"
#include "wire/endpoint.h"

#define LOOK_PERIOD_NS (2 * NS_PER_S)
#define ROUND_TRIP_MAX_MS 1000
#define PROBES_TO_BE_SURE 3

struct lifeline {
    uv_thread_t thread;
    uv_mutex_t mutex; /* guards the rest */
    uv_cond_t changed;
    int *fds;
    int count;
    bool is_closing;
};

/* A live host answers every segment, even when its program reads nothing; but the probes of a full window
 * come up to two minutes apart, so silence alone proves nothing. */
bool lifeline_is_cut(const struct tcp_info *info) {
    bool data_unanswered = info->tcpi_retransmits > 0 && info->tcpi_last_data_sent >= ROUND_TRIP_MAX_MS &&
                           info->tcpi_last_data_sent + ROUND_TRIP_MAX_MS < info->tcpi_last_ack_recv;
    return info->tcpi_last_ack_recv >= CHANNEL_SILENCE_S * 1000 &&
           (data_unanswered || info->tcpi_probes >= PROBES_TO_BE_SURE);
}

static bool connection_examine(int fd, struct tcp_info *info) {
    return getsockopt(fd, IPPROTO_TCP, TCP_INFO, info, &(socklen_t){sizeof *info}) == 0;
}

static void lifeline_look(lifeline *lifeline) {
    for (int i = lifeline->count - 1; i >= 0; i--) {
        struct tcp_info info;
        if (!connection_examine(lifeline->fds[i], &info) || !lifeline_is_cut(&info))
            continue;
        log_seldom("a subscriber's host has not answered for %u s, so the run goes on without it",
                   info.tcpi_last_ack_recv / 1000);
        endpoint_cut_off(lifeline->fds[i]);
        lifeline->fds[i] = lifeline->fds[--lifeline->count];
    }
}

static void lifeline_run(void *argument) {
    lifeline *lifeline = argument;
    uv_mutex_lock(&lifeline->mutex);
    while (!lifeline->is_closing) {
        if (lifeline->count == 0)
            uv_cond_wait(&lifeline->changed, &lifeline->mutex);
        else if (uv_cond_timedwait(&lifeline->changed, &lifeline->mutex, LOOK_PERIOD_NS) == UV_ETIMEDOUT)
            lifeline_look(lifeline);
    }
    uv_mutex_unlock(&lifeline->mutex);
}

static void lifeline_free(lifeline *lifeline) {
    uv_cond_destroy(&lifeline->changed);
    uv_mutex_destroy(&lifeline->mutex);
    free(lifeline->fds);
    free(lifeline);
}

lifeline *lifeline_open(error *error) {
    lifeline *lifeline = memory_zeroed(1, sizeof *lifeline);
    uv_mutex_init(&lifeline->mutex);
    uv_cond_init(&lifeline->changed);
    int status = uv_thread_create(&lifeline->thread, lifeline_run, lifeline);
    if (status == 0)
        return lifeline;
    error_format(error, ERROR_OUTPUT, "cannot start a thread: %s; check `ulimit -u`", uv_strerror(status));
    lifeline_free(lifeline);
    return NULL;
}

void lifeline_close(lifeline *lifeline) {
    if (!lifeline)
        return;
    uv_mutex_lock(&lifeline->mutex);
    lifeline->is_closing = true;
    uv_cond_signal(&lifeline->changed);
    uv_mutex_unlock(&lifeline->mutex);
    uv_thread_join(&lifeline->thread);
    lifeline_free(lifeline);
}

void lifeline_watch(lifeline *lifeline, int fd) {
    if (!connection_examine(fd, &(struct tcp_info){0}))
        return;
    uv_mutex_lock(&lifeline->mutex);
    lifeline->fds = memory_resize(lifeline->fds, lifeline->count + 1, sizeof fd);
    lifeline->fds[lifeline->count++] = fd;
    if (lifeline->count == 1)
        uv_cond_signal(&lifeline->changed);
    uv_mutex_unlock(&lifeline->mutex);
}

void lifeline_forget(lifeline *lifeline, int fd) {
    uv_mutex_lock(&lifeline->mutex);
    for (int i = lifeline->count - 1; i >= 0; i--)
        if (lifeline->fds[i] == fd)
            lifeline->fds[i] = lifeline->fds[--lifeline->count];
    uv_mutex_unlock(&lifeline->mutex);
}
