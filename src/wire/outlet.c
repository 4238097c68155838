#include "wire/outlet.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <zmq.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "wire/security.h"

/* A subscriber's topics arrive one at a time, and nothing marks the last. */
#define SETTLE_NS (200 * NS_PER_MS)

/* How long a closed connection's queue is given to be gone: this many updates, at least this far apart. */
#define TEARDOWN_TURNS 4
#define TEARDOWN_TURN_NS (100 * NS_PER_MS)

/* A lossless queue need only keep the socket busy. A lossy one also rides out a subscriber's hiccups. */
#define LOSSLESS_QUEUE_BYTES (2 << 20)
#define LOSSY_QUEUE_BYTES (16 << 20)
#define QUEUE_MAX_DEPTH 1000

static int outlet_topic_depth(const outlet *outlet, topic_id topic, const run_report *run) {
    if (!TOPICS[topic].typical_bytes)
        return QUEUE_MAX_DEPTH;
    /* One message is packed while another is sent; and a frame's messages, sent together, must all fit. */
    size_t least = outlet->lossless ? 2 : TOPIC_COUNT - 1;
    size_t budget = outlet->lossless ? LOSSLESS_QUEUE_BYTES : LOSSY_QUEUE_BYTES;
    size_t depth = budget / TOPICS[topic].typical_bytes(run) + 1;
    return (int)(depth < least ? least : depth > QUEUE_MAX_DEPTH ? QUEUE_MAX_DEPTH : depth);
}

static void outlet_size_queues(outlet *outlet, const run_report *run) {
    int depth = outlet->light_depth = QUEUE_MAX_DEPTH;
    for (topic_id topic = 0; topic < TOPIC_COUNT; topic++) {
        if (!topic_in(topics_from_outputs(run->outputs), topic))
            continue;
        outlet->depths[topic] = outlet_topic_depth(outlet, topic, run);
        if (outlet->depths[topic] < depth)
            depth = outlet->depths[topic];
        if (!TOPICS[topic].bulky && outlet->depths[topic] < outlet->light_depth)
            outlet->light_depth = outlet->depths[topic];
    }
    outlet->bulk_depth = depth;
    channel_set(&outlet->channel, ZMQ_SNDHWM, outlet->lossless ? 0 : depth);
}

static bool run_waits_for_subscribers(const run_report *run) {
    slow_policy policy = run->config->publish.when_slow;
    return policy == WHEN_SLOW_AUTO ? !run->is_camera : policy == WHEN_SLOW_WAIT;
}

static bool outlet_prepare(outlet *outlet, const run_report *run, error *error) {
    if (!channel_open(&outlet->channel, ZMQ_XPUB, error) ||
        !security_guard(&outlet->channel, &run->config->security, SECURITY_LEAST_CAP_BYTES, error))
        return false;
    channel_set(&outlet->channel, ZMQ_XPUB_VERBOSER, 1);
    outlet_size_queues(outlet, run);
    if (outlet->lossless)
        outlet->lifeline = lifeline_open(error);
    return !outlet->lossless || outlet->lifeline;
}

outlet *outlet_open(outlet_kind kind, const run_report *run, error *error) {
    const publish_settings *settings = &run->config->publish;
    const string_list *endpoints = kind == OUTLET_MAIN ? &settings->endpoints : &settings->viewer_endpoints;
    const char *setting = kind == OUTLET_MAIN ? "--endpoint or publish.endpoint" : "publish.viewer_endpoint";
    outlet *outlet = memory_zeroed(1, sizeof *outlet);
    outlet->kind = kind;
    outlet->lossless = kind == OUTLET_MAIN && run_waits_for_subscribers(run);
    outlet->bindings = memory_zeroed(endpoints->count, sizeof(binding));
    bool opened = outlet_prepare(outlet, run, error);
    for (int i = 0; opened && i < endpoints->count; i++) {
        opened =
            endpoint_bind(outlet->channel.socket, endpoints->items[i], setting, &outlet->bindings[i], error);
        outlet->binding_count += opened;
        if (opened)
            security_warn_if_open(&run->config->security, outlet->bindings[i].address);
    }
    if (opened)
        return outlet;
    outlet_close(outlet);
    return NULL;
}

void outlet_unbind(outlet *outlet) {
    for (; outlet->binding_count > 0; outlet->binding_count--)
        endpoint_remove_file(&outlet->bindings[outlet->binding_count - 1]);
    lifeline_close(outlet->lifeline);
    outlet->lifeline = NULL;
    channel_close(&outlet->channel);
}

void outlet_close(outlet *outlet) {
    if (!outlet)
        return;
    outlet_unbind(outlet);
    audience_free(&outlet->audience);
    free(outlet->bindings);
    free(outlet);
}

static void outlet_update_connections(outlet *outlet) {
    channel_event event;
    while (channel_next_event(&outlet->channel, &event)) {
        if (event.accepted && outlet->lossless) {
            endpoint_size_buffer(event.fd);
            lifeline_watch(outlet->lifeline, event.fd);
        } else if (outlet->lossless) {
            lifeline_forget(outlet->lifeline, event.fd);
        }
        if (event.accepted) {
            audience_connect(&outlet->audience, event.fd);
            outlet->may_deepen = !outlet->lossless;
        } else {
            audience_disconnect(&outlet->audience, event.fd);
            outlet->teardown_turns = TEARDOWN_TURNS;
        }
    }
}

/* A subscription is a byte, 1 to subscribe or 0 to cancel, and the prefix. Anything else is ignored. */
static bool outlet_read_message(outlet *outlet, zmq_msg_t *message) {
    const uint8_t *bytes = zmq_msg_data(message);
    size_t size = zmq_msg_size(message);
    int fd = zmq_msg_get(message, ZMQ_SRCFD);
    /* A connection is reported before its first subscription, but on another socket. */
    outlet_update_connections(outlet);
    if (!audience_tolerates(&outlet->audience, fd, clock_now_ns())) {
        log_seldom(
            "disconnected a subscriber that sent over %d messages in a second, or over %d KiB of topics "
            "that slamd does not have",
            PEER_MAX_MESSAGES_A_SECOND, PEER_MAX_STRAY_BYTES >> 10);
        endpoint_cut_off(fd);
        audience_disconnect(&outlet->audience, fd);
        return false;
    }
    if (size == 0 || bytes[0] > 1)
        return false;
    outlet->settled_ns = clock_now_ns() + SETTLE_NS;
    return audience_subscribe(&outlet->audience, fd, bytes[0], bytes + 1, size - 1);
}

/* When a socket's depth changes, libzmq 4.3 tells the other end of each queue, even one that its I/O thread
 * has just freed, and crashes. A queue is in that state only after its disconnection was reported, until this
 * thread and that one have each had two turns. */
static bool outlet_is_tearing_down(outlet *outlet) {
    if (outlet->teardown_turns > 0 && clock_now_ns() >= outlet->next_turn_ns) {
        outlet->teardown_turns--;
        outlet->next_turn_ns = clock_now_ns() + TEARDOWN_TURN_NS;
    }
    return outlet->teardown_turns > 0;
}

/* A new connection gets the depth that was set at the bind, which suits bulky topics; setting it again
 * changes the queues that exist now. They only ever deepen: ZeroMQ acknowledges reads every half a queue, so
 * one that became shallower could look full for ever. */
static void outlet_deepen_queues(outlet *outlet) {
    const audience *audience = &outlet->audience;
    if (outlet_is_tearing_down(outlet) || !outlet->may_deepen || clock_now_ns() < outlet->settled_ns ||
        audience_subscriber_count(audience) < audience->peer_count)
        return;
    for (int i = 0; i < audience->peer_count; i++)
        if (peer_takes_bulk(&audience->peers[i]))
            return;
    outlet->may_deepen = false;
    channel_set(&outlet->channel, ZMQ_SNDHWM, outlet->light_depth);
}

static void outlet_find_stalled(outlet *outlet) {
    for (int i = 0; i < outlet->audience.peer_count; i++) {
        peer *peer = &outlet->audience.peers[i];
        bool has_room = poll(&(struct pollfd){.fd = peer->fd, .events = POLLOUT}, 1, 0) != 0;
        int depth = peer_takes_bulk(peer) ? outlet->bulk_depth : outlet->light_depth;
        peer_note_room(peer, has_room, depth, clock_now_ns());
    }
}

bool outlet_update(outlet *outlet) {
    bool session_due = false;
    zmq_msg_t message;
    zmq_msg_init(&message);
    while (zmq_msg_recv(&message, outlet->channel.socket, ZMQ_DONTWAIT) >= 0)
        session_due |= outlet_read_message(outlet, &message);
    zmq_msg_close(&message);
    outlet_update_connections(outlet);
    outlet_deepen_queues(outlet);
    if (!outlet->lossless)
        outlet_find_stalled(outlet);
    return session_due;
}

int outlet_loan_limit(const outlet *outlet, topic_id topic) {
    if (outlet->lossless)
        return outlet->depths[topic];
    /* Each peer can hold a full queue and the message being written. Only one that took up a bulky topic
     * after its queue was deepened can reach this limit. */
    return outlet->audience.peer_count * (outlet->depths[topic] + 1) + 1;
}

static void outlet_transmit(outlet *outlet, topic_id topic, packet *packet) {
    void *socket = outlet->channel.socket, *loan = pool_lend(packet, outlet->kind);
    zmq_msg_t body;
    if (zmq_msg_init_data(&body, packet->bytes, packet->size, pool_end_loan, loan) != 0) {
        pool_end_loan(packet->bytes, loan);
        return;
    }
    zmq_send(socket, TOPICS[topic].name, strlen(TOPICS[topic].name), ZMQ_SNDMORE);
    zmq_msg_send(&body, socket, 0);
    zmq_msg_close(&body);
}

/* The end of a loan is taken to mean that all but a few kilobytes have been written. But CURVE ends it on
 * making an encrypted copy, so a small message must follow the last large one. For those who do not take
 * `session` it is still a Session, which their own ZeroMQ discards. */
static void outlet_transmit_to_the_rest(outlet *outlet, packet *session) {
    channel_set(&outlet->channel, ZMQ_INVERT_MATCHING, 1);
    outlet_transmit(outlet, TOPIC_SESSION, session);
    channel_set(&outlet->channel, ZMQ_INVERT_MATCHING, 0);
}

void outlet_send(outlet *outlet, topic_id topic, packet *packet) {
    outlet_transmit(outlet, topic, packet);
    audience_note_offer(&outlet->audience, topic);
    if (topic == TOPIC_SESSION && outlet->channel.has_keys)
        outlet_transmit_to_the_rest(outlet, packet);
}

/* Asking for the socket's state makes it take in the I/O thread's word of what has left the queues. */
void outlet_reclaim_room(outlet *outlet) {
    int events;
    zmq_getsockopt(outlet->channel.socket, ZMQ_EVENTS, &events, &(size_t){sizeof events});
}
