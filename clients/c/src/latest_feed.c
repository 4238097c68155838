/* A socket feed that keeps only the newest frame. A thread of its own reads the socket all the time, since a
 * full ZeroMQ queue drops the newest messages, not the oldest. */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "feed.h"
#include "wire/unpack.h"

#define READ_SLICE_MS 20 /* a close or a new subscription waits this long at most */

typedef struct held_message {
    struct held_message *next;
    slamd_status status; /* SLAMD_DISCONNECTED marks where the connection was lost, and is no message */
    topic_id topic;
    bool is_last_keyframe;
    uint64_t frame; /* counts the frames that have begun; 0 for a Session */
    size_t size;
    uint8_t bytes[];
} held_message;

typedef struct latest_feed {
    void *socket; /* the thread's, once that has started */
    pthread_t thread;
    bool has_thread, follows_restarts;
    held_message *taken; /* the client's */

    /* The thread's: the frame that began last. */
    uint64_t frame, index;
    topic_set topics;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    held_message *oldest;
    uint64_t taken_frame;
    topic_set to_subscribe;
    bool is_closing;
    slamd_status end; /* SLAMD_OK until the socket has no more */
    error explanation;
} latest_feed;

/* After a seek the same index can come twice in a row, which only a repeated topic shows. */
static uint64_t latest_find_frame(latest_feed *feed, const feed_message *message) {
    if (message->topic == TOPIC_SESSION)
        return 0;
    uint64_t index = 0;
    unpack_frame(message->body.bytes, message->body.size, &index, &(int64_t){0});
    if (!feed->frame || index != feed->index || topic_in(feed->topics, message->topic)) {
        feed->frame++;
        feed->index = index;
        feed->topics = 0;
    }
    feed->topics |= 1U << message->topic;
    return feed->frame;
}

/* A frame that the client has begun to take stays whole. */
static void latest_add(latest_feed *feed, held_message *added) {
    held_message **link = &feed->oldest;
    for (held_message *held; (held = *link);) {
        if (added->frame > held->frame && held->frame > feed->taken_frame) {
            *link = held->next;
            free(held);
        } else {
            link = &held->next;
        }
    }
    *link = added;
}

static slamd_status latest_read(latest_feed *feed, held_message **held, error *error) {
    feed_message message = {.topic = TOPIC_SESSION};
    slamd_status status = SOCKET_FEED.receive(feed->socket, feed_now_ms() + READ_SLICE_MS, &message, error);
    if (status != SLAMD_OK && !(status == SLAMD_DISCONNECTED && feed->follows_restarts))
        return status;
    *held = malloc(sizeof **held + message.body.size);
    if (!*held) {
        error_format(error, ERROR_DEVICE, OUT_OF_MEMORY);
        return SLAMD_NO_RESOURCES;
    }
    **held = (held_message){.status = status,
                            .topic = message.topic,
                            .is_last_keyframe = message.is_last_keyframe,
                            .frame = latest_find_frame(feed, &message),
                            .size = message.body.size};
    if (message.body.size > 0)
        memcpy((*held)->bytes, message.body.bytes, message.body.size);
    return SLAMD_OK;
}

static void *latest_run(void *argument) {
    latest_feed *feed = argument;
    pthread_mutex_lock(&feed->lock);
    while (!feed->is_closing && feed->end == SLAMD_OK) {
        SOCKET_FEED.subscribe(feed->socket, feed->to_subscribe);
        feed->to_subscribe = 0;
        pthread_mutex_unlock(&feed->lock);
        held_message *held = NULL;
        slamd_status status = latest_read(feed, &held, &feed->explanation);
        pthread_mutex_lock(&feed->lock);
        if (status == SLAMD_TIMEOUT)
            continue;
        if (held)
            latest_add(feed, held);
        feed->end = status;
        pthread_cond_broadcast(&feed->changed);
    }
    pthread_mutex_unlock(&feed->lock);
    return NULL;
}

static slamd_status latest_open(void *state, const char *endpoint, const slamd_options *options,
                                error *error) {
    latest_feed *feed = state;
    feed->follows_restarts = options->follows_restarts;
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&feed->changed, &attributes);
    pthread_condattr_destroy(&attributes);
    pthread_mutex_init(&feed->lock, NULL);
    feed->socket = calloc(1, SOCKET_FEED.state_bytes);
    if (!feed->socket) {
        error_format(error, ERROR_DEVICE, OUT_OF_MEMORY);
        return SLAMD_NO_RESOURCES;
    }
    slamd_status status = SOCKET_FEED.open(feed->socket, endpoint, options, error);
    if (status != SLAMD_OK)
        return status;

    /* The program's signal handlers must not run on our thread. */
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    int cause = pthread_create(&feed->thread, NULL, latest_run, feed);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    feed->has_thread = cause == 0;
    if (feed->has_thread)
        return SLAMD_OK;
    error_format(error, ERROR_DEVICE, "cannot start a thread: %s; raise `ulimit -u`", strerror(cause));
    return SLAMD_NO_RESOURCES;
}

static void latest_close(void *state) {
    latest_feed *feed = state;
    pthread_mutex_lock(&feed->lock);
    feed->is_closing = true;
    pthread_mutex_unlock(&feed->lock);
    if (feed->has_thread)
        pthread_join(feed->thread, NULL);
    if (feed->socket)
        SOCKET_FEED.close(feed->socket);
    for (held_message *held = feed->oldest, *next; held; held = next) {
        next = held->next;
        free(held);
    }
    free(feed->taken);
    free(feed->socket);
    pthread_cond_destroy(&feed->changed);
    pthread_mutex_destroy(&feed->lock);
}

static void latest_subscribe(void *state, topic_set topics) {
    latest_feed *feed = state;
    pthread_mutex_lock(&feed->lock);
    feed->to_subscribe |= topics;
    pthread_mutex_unlock(&feed->lock);
}

/* False at the deadline. */
static bool latest_wait(latest_feed *feed, int64_t deadline_ms) {
    if (deadline_ms == NO_DEADLINE)
        return pthread_cond_wait(&feed->changed, &feed->lock) == 0;
    struct timespec deadline = {deadline_ms / 1000, deadline_ms % 1000 * 1000000};
    return pthread_cond_timedwait(&feed->changed, &feed->lock, &deadline) != ETIMEDOUT;
}

static slamd_status latest_receive(void *state, int64_t deadline_ms, feed_message *message, error *error) {
    latest_feed *feed = state;
    free(feed->taken);
    pthread_mutex_lock(&feed->lock);
    while (!feed->oldest && feed->end == SLAMD_OK && latest_wait(feed, deadline_ms))
        continue;
    held_message *held = feed->taken = feed->oldest;
    slamd_status status = held ? held->status : feed->end == SLAMD_OK ? SLAMD_TIMEOUT : feed->end;
    if (held) {
        feed->oldest = held->next;
        feed->taken_frame = held->frame ? held->frame : feed->taken_frame;
        *message = (feed_message){.topic = held->topic,
                                  .body = {held->bytes, held->size},
                                  .is_last_keyframe = held->is_last_keyframe};
    } else if (status != SLAMD_TIMEOUT) {
        *error = feed->explanation;
    }
    pthread_mutex_unlock(&feed->lock);
    return status;
}

const feed_kind LATEST_FEED = {.is_live = true,
                               .state_bytes = sizeof(latest_feed),
                               .open = latest_open,
                               .close = latest_close,
                               .subscribe = latest_subscribe,
                               .receive = latest_receive};
