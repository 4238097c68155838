/* Messages from a running slamd. The socket is watched, so that a refusal or a lost peer is not silence. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <time.h>
#include <zmq.h>

#include "base/memory.h"
#include "feed.h"
#include "wire/channel.h"
#include "wire/endpoint.h"
#include "wire/security.h"

#define DEFAULT_QUEUE 16 /* ZeroMQ's 1000 messages would be gigabytes of pyramids */

/* ZeroMQ reports a disconnection just before it hands over the connection's last messages. */
#define LAST_MESSAGES_MS 500

/* A socket file may appear at any time, and no event tells if it is closed to us. */
#define PERMISSION_CHECK_MS 250

typedef struct socket_feed {
    const char *endpoint;
    channel channel;
    zmq_msg_t part;
    bool has_connected;
    int64_t lost_at_ms;                         /* when a peer that has gone is given up */
    char request[LAST_KEYFRAME_MAX_NAME_BYTES]; /* for the last keyframe; empty if that is not wanted */
} socket_feed;

int64_t feed_now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static slamd_status socket_open(void *state, const char *endpoint, const slamd_options *options,
                                error *error) {
    socket_feed *feed = state;
    feed->endpoint = endpoint;
    feed->lost_at_ms = NO_DEADLINE;
    zmq_msg_init(&feed->part);
    if (options->takes_last_keyframe) {
        uint64_t token = 0; /* two clients with the same one would only get a message that they pass over */
        (void)!getrandom(&token, sizeof token, GRND_NONBLOCK);
        snprintf(feed->request, sizeof feed->request, LAST_KEYFRAME_PREFIX "/%016" PRIx64, token);
    }
    if (!channel_open(&feed->channel, ZMQ_SUB, error))
        return SLAMD_NO_RESOURCES;
    if (!security_present_keys(&feed->channel, &(client_keys){options->key, options->server_key}, error))
        return SLAMD_BAD_OPTIONS;
    channel_set(&feed->channel, ZMQ_RCVHWM, options->queue ? options->queue : DEFAULT_QUEUE);
    return endpoint_connect(feed->channel.socket, endpoint, error) ? SLAMD_OK : SLAMD_BAD_ENDPOINT;
}

static void socket_close(void *state) {
    socket_feed *feed = state;
    zmq_msg_close(&feed->part);
    channel_close(&feed->channel);
}

static void socket_subscribe(void *state, topic_set topics) {
    socket_feed *feed = state;
    for (topic_id topic = 0; topic < TOPIC_COUNT; topic++)
        if (topic_in(topics, topic))
            zmq_setsockopt(feed->channel.socket, ZMQ_SUBSCRIBE, TOPICS[topic].name,
                           strlen(TOPICS[topic].name));
    /* After `keyframe`, so that no keyframe falls between the answer and that subscription. */
    if (topic_in(topics, TOPIC_KEYFRAME) && *feed->request)
        zmq_setsockopt(feed->channel.socket, ZMQ_SUBSCRIBE, feed->request, strlen(feed->request));
}

/* False if the server has turned us away. A connection that comes back in time is no loss. */
static bool socket_take_events(socket_feed *feed, error *error) {
    channel *channel = &feed->channel;
    for (bool is_cut = true; is_cut;) {
        is_cut = channel_next_event(channel, &(channel_event){0});
        if (channel->handshake == HANDSHAKE_DONE) {
            channel->handshake = HANDSHAKE_NONE; /* so that the next one shows */
            feed->has_connected = true;
            feed->lost_at_ms = NO_DEADLINE;
        }
        if (is_cut && feed->has_connected && feed->lost_at_ms == NO_DEADLINE)
            feed->lost_at_ms = feed_now_ms() + LAST_MESSAGES_MS;
    }
    return feed->has_connected || (security_check_handshake(channel, feed->endpoint, error) &&
                                   endpoint_check_permission(feed->endpoint, error));
}

static bool socket_take_part(socket_feed *feed) {
    while (zmq_msg_recv(&feed->part, feed->channel.socket, ZMQ_DONTWAIT) < 0)
        if (errno != EINTR)
            return false;
    return true;
}

static slamd_status socket_await_part(socket_feed *feed, int64_t deadline_ms, error *error) {
    zmq_pollitem_t items[] = {{.socket = feed->channel.socket, .events = ZMQ_POLLIN},
                              {.socket = feed->channel.monitor, .events = ZMQ_POLLIN}};
    while (!socket_take_part(feed)) {
        if (!socket_take_events(feed, error))
            return SLAMD_REFUSED;
        int64_t now_ms = feed_now_ms(),
                end_ms = feed->lost_at_ms < deadline_ms ? feed->lost_at_ms : deadline_ms;
        bool checks_again = !feed->has_connected && end_ms > now_ms + PERMISSION_CHECK_MS;
        end_ms = checks_again ? now_ms + PERMISSION_CHECK_MS : end_ms;
        int ready = zmq_poll(items, COUNT_OF(items),
                             end_ms == NO_DEADLINE ? -1
                             : end_ms > now_ms     ? end_ms - now_ms
                                                   : 0);
        if (ready < 0 && errno != EINTR) {
            error_format(error, ERROR_OUTPUT, "cannot wait for %s: %s", feed->endpoint, zmq_strerror(errno));
            return SLAMD_NO_RESOURCES;
        }
        if (ready == 0 && end_ms == feed->lost_at_ms) {
            error_format(
                error, ERROR_OUTPUT,
                "the publisher at %s went away before its session ended, or dropped the last message; "
                "see its log",
                feed->endpoint);
            feed->has_connected = false;
            feed->lost_at_ms = NO_DEADLINE;
            return SLAMD_DISCONNECTED;
        }
        if (ready == 0 && !checks_again)
            return SLAMD_TIMEOUT;
    }
    return SLAMD_OK;
}

static slamd_status socket_receive(void *state, int64_t deadline_ms, feed_message *message, error *error) {
    socket_feed *feed = state;
    topic_id topic = TOPIC_COUNT;
    size_t part_count = 0;
    bool is_answer = false;
    while (topic == TOPIC_COUNT) {
        slamd_status status = socket_await_part(feed, deadline_ms, error);
        if (status != SLAMD_OK)
            return status;
        /* ZeroMQ also passes names that merely start like ours. */
        const void *name = zmq_msg_data(&feed->part);
        size_t length = zmq_msg_size(&feed->part);
        is_answer = length > 0 && length == strlen(feed->request) && memcmp(name, feed->request, length) == 0;
        topic = is_answer ? TOPIC_KEYFRAME : topic_find_bytes(name, length);
        /* ZeroMQ delivers all the parts of a message or none. */
        for (part_count = 1; zmq_msg_more(&feed->part) && socket_take_part(feed);)
            part_count++;
    }
    if (part_count != 2) {
        error_format(error, ERROR_INPUT,
                     "a '%s' message from %s does not follow slamd.proto: it is not in two parts; check that "
                     "slamd made it",
                     TOPICS[topic].name, feed->endpoint);
        return SLAMD_MALFORMED;
    }
    *message = (feed_message){.topic = topic,
                              .body = {zmq_msg_data(&feed->part), zmq_msg_size(&feed->part)},
                              .is_last_keyframe = is_answer};
    return SLAMD_OK;
}

const feed_kind SOCKET_FEED = {.is_live = true,
                               .state_bytes = sizeof(socket_feed),
                               .open = socket_open,
                               .close = socket_close,
                               .subscribe = socket_subscribe,
                               .receive = socket_receive};
