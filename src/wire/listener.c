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

struct listener {
    const char *endpoint;
    channel channel;
    bool joined, disconnected, offers_stereo;
    bool is_holding; /* `held` has a frame's features, and waits for its stereo */
    frame_digest held;
    bool is_over;
    error outcome;
};

typedef enum reading { READ_FRAME, READ_NOTHING, READ_END, READ_MALFORMED } reading;

static void listener_subscribe(listener *listener, topic_id topic) {
    zmq_setsockopt(listener->channel.socket, ZMQ_SUBSCRIBE, TOPICS[topic].name, strlen(TOPICS[topic].name));
}

listener *listener_open(const char *endpoint, error *error) {
    listener *listener = memory_zeroed(1, sizeof *listener);
    listener->endpoint = endpoint;
    if (channel_open(&listener->channel, ZMQ_SUB, error)) {
        channel_set(&listener->channel, ZMQ_RCVHWM, QUEUE_DEPTH);
        listener_subscribe(listener, TOPIC_SESSION);
        listener_subscribe(listener, TOPIC_FEATURES);
        listener_subscribe(listener, TOPIC_STEREO);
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
    if (!session_offers(session, TOPIC_FEATURES))
        listener_subscribe(listener, TOPIC_PYRAMID);
    listener->offers_stereo = session_offers(session, TOPIC_STEREO);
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

static bool array_holds(ProtobufCBinaryData array, uint64_t count, size_t item_size) {
    return array.len % item_size == 0 && array.len / item_size == count;
}

static bool keypoints_are_whole(const Slamd__V1__Keypoints *set) {
    if (!set)
        return false;
    uint64_t count = set->count, values = count * set->descriptor_length;
    bool has_descriptors = set->descriptors_i8.len
                               ? array_holds(set->descriptors_i8, values, 1) && !set->descriptors.len
                               : array_holds(set->descriptors, values, sizeof(float));
    return has_descriptors && array_holds(set->xy, count, 2 * sizeof(float)) &&
           array_holds(set->size, count, sizeof(float)) && array_holds(set->angle, count, sizeof(float)) &&
           array_holds(set->response, count, sizeof(float)) && array_holds(set->octave, count, 1) &&
           array_holds(set->laplacian, count, 1);
}

static reading listener_release(listener *listener, frame_digest *frame) {
    if (!listener->is_holding)
        return READ_NOTHING;
    listener->is_holding = false;
    *frame = listener->held;
    return READ_FRAME;
}

static reading features_read(listener *listener, const Slamd__V1__Features *features, frame_digest *frame) {
    if (!features->frame || !keypoints_are_whole(features->left) || !keypoints_are_whole(features->right))
        return READ_MALFORMED;
    reading earlier = listener_release(listener, frame); /* its stereo was dropped */
    listener->is_holding = true;
    listener->held = (frame_digest){.topic = TOPICS[TOPIC_FEATURES].name,
                                    .index = features->frame->index,
                                    .time_ns = features->frame->time_ns,
                                    .unit = "keypoints",
                                    .counts = {features->left->count, features->right->count}};
    return listener->offers_stereo ? earlier : listener_release(listener, frame);
}

static reading stereo_read(listener *listener, const Slamd__V1__Stereo *stereo, frame_digest *frame) {
    if (!stereo->frame || !array_holds(stereo->left_index, stereo->count, sizeof(uint32_t)) ||
        !array_holds(stereo->uvu, stereo->count, 3 * sizeof(float)) ||
        !array_holds(stereo->xyz, stereo->count, 3 * sizeof(float)))
        return READ_MALFORMED;
    listener->held.has_stereo = stereo->frame->index == listener->held.index;
    listener->held.stereo_count = stereo->count;
    return listener_release(listener, frame);
}

static bool levels_are_whole(Slamd__V1__Level *const *levels, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const Slamd__V1__Level *level = levels[i];
        if (!array_holds(level->intensity, (uint64_t)level->width * level->height, sizeof(float)) ||
            level->dx.len != level->dy.len || (level->dx.len && level->dx.len != level->intensity.len))
            return false;
    }
    return true;
}

static reading pyramid_read(const Slamd__V1__Pyramid *pyramid, frame_digest *frame) {
    if (!pyramid->frame || !levels_are_whole(pyramid->left, pyramid->n_left) ||
        !levels_are_whole(pyramid->right, pyramid->n_right))
        return READ_MALFORMED;
    *frame = (frame_digest){.topic = TOPICS[TOPIC_PYRAMID].name,
                            .index = pyramid->frame->index,
                            .time_ns = pyramid->frame->time_ns,
                            .unit = "levels",
                            .counts = {pyramid->n_left, pyramid->n_right}};
    return READ_FRAME;
}

static reading listener_read(listener *listener, topic_id topic, zmq_msg_t *body, frame_digest *frame,
                             error *error) {
    static const ProtobufCMessageDescriptor *const TYPES[TOPIC_COUNT] = {
        [TOPIC_SESSION] = &slamd__v1__session__descriptor,
        [TOPIC_FEATURES] = &slamd__v1__features__descriptor,
        [TOPIC_PYRAMID] = &slamd__v1__pyramid__descriptor,
        [TOPIC_STEREO] = &slamd__v1__stereo__descriptor,
    };
    void *message = protobuf_c_message_unpack(TYPES[topic], NULL, zmq_msg_size(body), zmq_msg_data(body));
    if (!message)
        return READ_MALFORMED;
    reading result = topic == TOPIC_SESSION    ? session_read(listener, message, error)
                     : topic == TOPIC_FEATURES ? features_read(listener, message, frame)
                     : topic == TOPIC_STEREO   ? stereo_read(listener, message, frame)
                                               : pyramid_read(message, frame);
    protobuf_c_message_free_unpacked(message, NULL);
    return result;
}

/* TOPIC_COUNT for a name that merely starts like one of ours. */
static topic_id topic_find(zmq_msg_t *name) {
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
    topic_id topic = topic_find(&part);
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

/* False if the session's publisher has gone and left no more messages. */
static bool listener_await_message(listener *listener) {
    zmq_pollitem_t items[] = {{.socket = listener->channel.socket, .events = ZMQ_POLLIN},
                              {.socket = listener->channel.monitor, .events = ZMQ_POLLIN}};
    for (;;) {
        int ready_count = zmq_poll(items, COUNT_OF(items), listener->disconnected ? LAST_MESSAGES_MS : -1);
        if (ready_count == 0 || items[0].revents)
            return ready_count != 0;
        channel_event event;
        while (channel_next_event(&listener->channel, &event))
            listener->disconnected = listener->joined;
    }
}

static reading listener_step(listener *listener, frame_digest *frame, error *error) {
    if (listener_await_message(listener))
        return listener_receive(listener, frame, error);
    error_format(
        error, ERROR_OUTPUT,
        "the publisher at %s went away before its session ended, or dropped the last message; see its "
        "log",
        listener->endpoint);
    return READ_END;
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
