#include "wire/listener.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <zmq.h>

#include "base/log.h"
#include "base/memory.h"
#include "slamd.pb-c.h"
#include "wire/channel.h"
#include "wire/endpoint.h"
#include "wire/topics.h"

#define QUEUE_DEPTH 16 /* the default of 1000 is gigabytes of pyramids, if our own reader is slow */

/* ZeroMQ reports a disconnection just before it hands over the connection's last messages. */
#define LAST_MESSAGES_MS 250

static const topic_id LIGHT_TOPICS[] = {TOPIC_FEATURES, TOPIC_STEREO, TOPIC_TRACKS, TOPIC_POSE};

struct listener {
    const char *endpoint;
    channel channel;
    bool joined, disconnected, has_begun;
    topic_set shown;      /* the per-frame topics that make a line */
    topic_id first_topic; /* of those */
    frame_digest held;    /* the frame whose messages are arriving */
    bool is_held_whole;
    bool is_over;
    error outcome;
};

typedef enum reading { READ_FRAME, READ_NOTHING, READ_END, READ_MALFORMED } reading;

static void listener_subscribe(listener *listener, topic_id topic) {
    zmq_setsockopt(listener->channel.socket, ZMQ_SUBSCRIBE, TOPICS[topic].name, strlen(TOPICS[topic].name));
}

listener *listener_open(const char *endpoint, const client_keys *keys, error *error) {
    listener *listener = memory_zeroed(1, sizeof *listener);
    listener->endpoint = endpoint;
    if (channel_open(&listener->channel, ZMQ_SUB, error) &&
        security_present_keys(&listener->channel, keys, error)) {
        channel_set(&listener->channel, ZMQ_RCVHWM, QUEUE_DEPTH);
        listener_subscribe(listener, TOPIC_SESSION);
        for (size_t i = 0; i < COUNT_OF(LIGHT_TOPICS); i++)
            listener_subscribe(listener, LIGHT_TOPICS[i]);
        if (endpoint_connect(listener->channel.socket, endpoint, error))
            return listener;
    }
    listener_close(listener);
    return NULL;
}

void listener_close(listener *listener) {
    if (!listener)
        return;
    channel_close(&listener->channel);
    free(listener);
}

static bool session_offers(const Slamd__V1__Session *session, topic_id topic) {
    for (size_t i = 0; i < session->n_topics; i++)
        if (strcmp(session->topics[i], TOPICS[topic].name) == 0)
            return true;
    return false;
}

static void listener_join(listener *listener, const Slamd__V1__Session *session) {
    for (size_t i = 0; i < COUNT_OF(LIGHT_TOPICS); i++)
        if (session_offers(session, LIGHT_TOPICS[i]))
            listener->shown |= 1U << LIGHT_TOPICS[i];
    if (!listener->shown) {
        listener_subscribe(listener, TOPIC_PYRAMID);
        listener->shown = 1U << TOPIC_PYRAMID;
    }
    listener->first_topic = (topic_id)__builtin_ctz(listener->shown);
    listener->joined = true;
    log_info("listening to session %s: %" PRIu32 "x%" PRIu32 " on %s", session->id, session->rig->width,
             session->rig->height, session->device);
}

static reading session_read(listener *listener, const Slamd__V1__Session *session, error *error) {
    if (!session->rig)
        return READ_MALFORMED;
    if (!listener->joined)
        listener_join(listener, session);
    session_state state = (session_state)session->state;
    if (state == SESSION_FAILED)
        error_format(error, ERROR_INPUT, "the session failed: %s", session->error);
    else if (state == SESSION_FINISHED || state == SESSION_STOPPED)
        log_info("the session %s: %" PRIu64 " published, %" PRIu64 " skipped",
                 state == SESSION_FINISHED ? "finished" : "was stopped", session->frames_published,
                 session->frames_skipped);
    else
        return READ_NOTHING;
    return READ_END;
}

static reading listener_release(listener *listener, frame_digest *frame) {
    if (!listener->held.topic)
        return READ_NOTHING;
    *frame = listener->held;
    listener->held = (frame_digest){0};
    return READ_FRAME;
}

/* Frames that were under way when we joined lack their first topics, and are passed over. */
static reading frame_read(listener *listener, topic_id topic, const void *message, frame_digest *frame) {
    frame_digest alone = {0};
    if (!digest_add(&alone, topic, message))
        return READ_MALFORMED;
    listener->has_begun |= topic == listener->first_topic;
    if (!listener->has_begun || !topic_in(listener->shown, topic))
        return READ_NOTHING;
    /* If the frame before lost its last message, it goes out now, and this one at the next call. */
    reading earlier = alone.index != listener->held.index ? listener_release(listener, frame) : READ_NOTHING;
    digest_add(&listener->held, topic, message);
    listener->is_held_whole = listener->shown >> topic == 1;
    return earlier;
}

static reading listener_read(listener *listener, topic_id topic, zmq_msg_t *body, frame_digest *frame,
                             error *error) {
    static const ProtobufCMessageDescriptor *const TYPES[TOPIC_COUNT] = {
        [TOPIC_SESSION] = &slamd__v1__session__descriptor,
        [TOPIC_FEATURES] = &slamd__v1__features__descriptor,
        [TOPIC_PYRAMID] = &slamd__v1__pyramid__descriptor,
        [TOPIC_STEREO] = &slamd__v1__stereo__descriptor,
        [TOPIC_TRACKS] = &slamd__v1__tracks__descriptor,
        [TOPIC_POSE] = &slamd__v1__pose__descriptor,
        [TOPIC_KEYFRAME] = &slamd__v1__keyframe__descriptor,
    };
    void *message = protobuf_c_message_unpack(TYPES[topic], NULL, zmq_msg_size(body), zmq_msg_data(body));
    if (!message)
        return READ_MALFORMED;
    reading result = topic == TOPIC_SESSION ? session_read(listener, message, error)
                                            : frame_read(listener, topic, message, frame);
    protobuf_c_message_free_unpacked(message, NULL);
    return result;
}

/* TOPIC_COUNT for a name that merely starts like one of ours. */
static topic_id topic_of_part(zmq_msg_t *name) {
    topic_id topic = 0;
    while (topic < TOPIC_COUNT && (zmq_msg_size(name) != strlen(TOPICS[topic].name) ||
                                   memcmp(zmq_msg_data(name), TOPICS[topic].name, zmq_msg_size(name)) != 0))
        topic++;
    return topic;
}

static reading listener_receive(listener *listener, frame_digest *frame, error *error) {
    zmq_msg_t part;
    zmq_msg_init(&part);
    zmq_msg_recv(&part, listener->channel.socket, 0);
    topic_id topic = topic_of_part(&part);
    int part_count = 1;
    for (; zmq_msg_more(&part); part_count++)
        zmq_msg_recv(&part, listener->channel.socket, 0);
    reading result = READ_NOTHING;
    if (topic != TOPIC_COUNT) {
        result = part_count == 2 ? listener_read(listener, topic, &part, frame, error) : READ_MALFORMED;
        if (result == READ_MALFORMED)
            error_format(
                error, ERROR_INPUT,
                "a '%s' message from %s does not follow slamd.proto; check that the publisher is slamd",
                TOPICS[topic].name, listener->endpoint);
    }
    zmq_msg_close(&part);
    return result;
}

/* False if the publisher has refused us, or has gone and left no more messages. */
static bool listener_await_message(listener *listener, error *error) {
    zmq_pollitem_t items[] = {{.socket = listener->channel.socket, .events = ZMQ_POLLIN},
                              {.socket = listener->channel.monitor, .events = ZMQ_POLLIN}};
    while (zmq_poll(items, COUNT_OF(items), listener->disconnected ? LAST_MESSAGES_MS : -1) != 0) {
        if (items[0].revents)
            return true;
        channel_event event;
        while (channel_next_event(&listener->channel, &event))
            listener->disconnected = listener->joined;
        if (!listener->joined && !security_check_handshake(&listener->channel, listener->endpoint, error))
            return false;
    }
    return error_set(
        error, ERROR_OUTPUT,
        "the publisher at %s went away before its session ended, or dropped the last message; see its log",
        listener->endpoint);
}

static reading listener_step(listener *listener, frame_digest *frame, error *error) {
    if (listener->is_held_whole) {
        listener->is_held_whole = false;
        return listener_release(listener, frame);
    }
    return listener_await_message(listener, error) ? listener_receive(listener, frame, error) : READ_END;
}

bool listener_next(listener *listener, frame_digest *frame, error *error) {
    while (!listener->is_over) {
        reading result = listener_step(listener, frame, &listener->outcome);
        if (result == READ_FRAME)
            return true;
        listener->is_over = result != READ_NOTHING;
    }
    *error = listener->outcome;
    return listener_release(listener, frame) == READ_FRAME;
}
