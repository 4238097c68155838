#include "wire/publish_socket.h"

#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <zmq.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "wire/connection_limit.h"
#include "wire/encode.h"
#include "wire/security.h"

/* A subscriber's topics arrive one at a time, and nothing marks the last. */
#define QUIET_NS (200 * NS_PER_MS)

/* A lossless queue need only keep the socket busy. A lossy one also covers a subscriber's short pauses. */
#define LOSSLESS_QUEUE_BYTES (2 << 20)
#define LOSSY_QUEUE_BYTES (16 << 20)
#define QUEUE_MAX_DEPTH 1000

/* ZeroMQ learns that a queue has moved only every half of its depth, so a frame and a Session are sure to fit
 * an empty one only if it is twice as deep. It is made deeper still while that costs little. */
#define LOSSY_LEAST_DEPTH ((size_t)2 * TOPIC_COUNT)
#define LOSSY_AMPLE_DEPTH ((size_t)4 * TOPIC_COUNT)
#define LOSSY_AMPLE_BYTES (256 << 20)

static int depth_for_bytes(size_t budget, size_t message_bytes, size_t least, size_t most) {
    size_t depth = budget / message_bytes + 1;
    return (int)(depth < least ? least : depth > most ? most : depth);
}

/* One message is packed while another is sent; and a lossy queue must take a whole frame. */
static int publish_socket_depth_for(const publish_socket *socket, size_t message_bytes) {
    return socket->lossless
               ? depth_for_bytes(LOSSLESS_QUEUE_BYTES, message_bytes, 2, QUEUE_MAX_DEPTH)
               : depth_for_bytes(LOSSY_QUEUE_BYTES, message_bytes, TOPIC_COUNT - 1, QUEUE_MAX_DEPTH);
}

/* Only before the bind. Later, libzmq 4.3 would send the new depth to the other end of every queue, even one
 * that its I/O thread has freed since the peer left, and nothing tells when no queue is in that state. */
static void publish_socket_size_queues(publish_socket *socket, const run_report *run) {
    size_t largest_bytes = 1;
    for (topic_id topic = 0; topic < TOPIC_COUNT; topic++) {
        if (!topic_in(topics_from_outputs(run->outputs, run->rig->imu.is_present), topic))
            continue;
        size_t bytes = topic_typical_bytes(topic, run);
        socket->depths[topic] = publish_socket_depth_for(socket, bytes);
        largest_bytes = bytes > largest_bytes ? bytes : largest_bytes;
    }
    int ample = depth_for_bytes(LOSSY_AMPLE_BYTES, largest_bytes, LOSSY_LEAST_DEPTH, LOSSY_AMPLE_DEPTH);
    socket->bulk_depth = publish_socket_depth_for(socket, largest_bytes);
    socket->queue_depth = socket->bulk_depth > ample ? socket->bulk_depth : ample;
    channel_set(&socket->channel, ZMQ_SNDHWM, socket->lossless ? 0 : socket->queue_depth);
}

static bool run_waits_for_subscribers(const run_report *run) {
    slow_policy policy = run->config->publish.when_slow;
    return policy == WHEN_SLOW_AUTO ? !run->is_camera : policy == WHEN_SLOW_WAIT;
}

static bool publish_socket_prepare(publish_socket *socket, const run_report *run, error *error) {
    if (!channel_open(&socket->channel, ZMQ_XPUB, error) ||
        !security_configure_server(&socket->channel, &run->config->security, SECURITY_LEAST_CAP_BYTES, error))
        return false;
    channel_set(&socket->channel, ZMQ_XPUB_VERBOSER, 1);
    publish_socket_size_queues(socket, run);
    connection_limit_update();
    if (socket->lossless)
        socket->peer_monitor = peer_monitor_open(error);
    return !socket->lossless || socket->peer_monitor;
}

publish_socket *publish_socket_open(socket_kind kind, const run_report *run, error *error) {
    const publish_settings *settings = &run->config->publish;
    const string_list *endpoints = kind == SOCKET_MAIN ? &settings->endpoints : &settings->viewer_endpoints;
    const char *setting = kind == SOCKET_MAIN ? "--endpoint or publish.endpoint" : "publish.viewer_endpoint";
    publish_socket *socket = memory_zeroed(1, sizeof *socket);
    socket->kind = kind;
    socket->lossless = kind == SOCKET_MAIN && run_waits_for_subscribers(run);
    socket->bindings = memory_zeroed(endpoints->count, sizeof(binding));
    bool opened = publish_socket_prepare(socket, run, error);
    for (int i = 0; opened && i < endpoints->count; i++) {
        opened =
            endpoint_bind(socket->channel.socket, endpoints->items[i], setting, &socket->bindings[i], error);
        socket->binding_count += opened;
        if (opened)
            security_warn_if_open(&run->config->security, socket->bindings[i].address);
    }
    if (opened)
        return socket;
    publish_socket_close(socket);
    return NULL;
}

void publish_socket_unbind(publish_socket *socket) {
    for (; socket->binding_count > 0; socket->binding_count--)
        endpoint_remove_file(&socket->bindings[socket->binding_count - 1]);
    for (int i = 0; socket->peer_monitor && i < socket->subscriptions.peer_count; i++)
        peer_monitor_forget(socket->peer_monitor, socket->subscriptions.peers[i].fd);
    channel_close(&socket->channel);
}

void publish_socket_close(publish_socket *socket) {
    if (!socket)
        return;
    publish_socket_unbind(socket);
    peer_monitor_close(socket->peer_monitor);
    subscriptions_free(&socket->subscriptions);
    free(socket->bindings);
    free(socket);
}

static void publish_socket_update_connections(publish_socket *socket) {
    channel_event event;
    while (channel_next_event(&socket->channel, &event)) {
        if (event.accepted && socket->lossless) {
            endpoint_size_buffer(event.fd);
            peer_monitor_watch(socket->peer_monitor, event.fd);
        } else if (socket->lossless) {
            peer_monitor_forget(socket->peer_monitor, event.fd);
        }
        if (event.accepted)
            subscriptions_add_peer(&socket->subscriptions, event.fd);
        else
            subscriptions_remove_peer(&socket->subscriptions, event.fd);
    }
}

static void publish_socket_disconnect(publish_socket *socket, int fd) {
    endpoint_disconnect(fd);
    subscriptions_remove_peer(&socket->subscriptions, fd);
}

/* A subscription is a byte, 1 to subscribe or 0 to cancel, and the prefix. Anything else is ignored. */
static bool publish_socket_read_message(publish_socket *socket, zmq_msg_t *message) {
    const uint8_t *bytes = zmq_msg_data(message);
    size_t size = zmq_msg_size(message);
    int fd = zmq_msg_get(message, ZMQ_SRCFD);
    /* A connection is reported before its first subscription, but on another socket. */
    publish_socket_update_connections(socket);
    if (!subscriptions_count_message(&socket->subscriptions, fd, clock_now_ns())) {
        log_seldom(
            "disconnected a subscriber that sent over %d messages in a second, or over %d KiB of topics "
            "that slamd does not have",
            PEER_MAX_MESSAGES_A_SECOND, PEER_MAX_UNKNOWN_TOPIC_BYTES >> 10);
        publish_socket_disconnect(socket, fd);
        return false;
    }
    if (size == 0 || bytes[0] > 1)
        return false;
    if (subscriptions_has_peer(&socket->subscriptions, fd) && !connection_limit_keep(fd)) {
        log_seldom(
            "disconnected a new subscriber, since the limit on open files allows no more; raise `ulimit -n`");
        publish_socket_disconnect(socket, fd);
        return false;
    }
    socket->quiet_at_ns = clock_now_ns() + QUIET_NS;
    return subscriptions_change(&socket->subscriptions, fd, bytes[0], bytes + 1, size - 1);
}

static void publish_socket_find_stalled(publish_socket *socket) {
    for (int i = 0; i < socket->subscriptions.peer_count; i++) {
        peer *peer = &socket->subscriptions.peers[i];
        bool has_room = poll(&(struct pollfd){.fd = peer->fd, .events = POLLOUT}, 1, 0) != 0;
        int depth = peer_takes_bulk(peer) ? socket->bulk_depth : socket->queue_depth;
        peer_note_room(peer, has_room, depth, clock_now_ns());
    }
}

bool publish_socket_update(publish_socket *socket) {
    bool session_due = false;
    zmq_msg_t message;
    zmq_msg_init(&message);
    while (zmq_msg_recv(&message, socket->channel.socket, ZMQ_DONTWAIT) >= 0)
        session_due |= publish_socket_read_message(socket, &message);
    zmq_msg_close(&message);
    publish_socket_update_connections(socket);
    if (!socket->lossless)
        publish_socket_find_stalled(socket);
    return session_due;
}

int publish_socket_loan_limit(const publish_socket *socket, topic_id topic) {
    if (socket->lossless)
        return socket->depths[topic];
    /* A message that is withheld is withheld from all, so there is no limit while any subscriber keeps up. */
    bool is_withheld = TOPICS[topic].bulky && !subscriptions_any_keeps_up(&socket->subscriptions, topic);
    return is_withheld ? socket->depths[topic] + 1 : INT_MAX;
}

static void publish_socket_transmit_as(publish_socket *socket, const char *name, size_t name_bytes,
                                       packet *packet) {
    void *xpub = socket->channel.socket, *loan = pool_lend(packet, socket->kind);
    zmq_msg_t body;
    if (zmq_msg_init_data(&body, packet->bytes, packet->size, pool_end_loan, loan) != 0) {
        pool_end_loan(packet->bytes, loan);
        return;
    }
    zmq_send(xpub, name, name_bytes, ZMQ_SNDMORE);
    zmq_msg_send(&body, xpub, 0);
    zmq_msg_close(&body);
}

static void publish_socket_transmit(publish_socket *socket, topic_id topic, packet *packet) {
    publish_socket_transmit_as(socket, TOPICS[topic].name, strlen(TOPICS[topic].name), packet);
}

/* The end of a loan is taken to mean that all but a few kilobytes have been written. But CURVE ends it on
 * making an encrypted copy, so a small message must follow the last large one. For those who do not take
 * `session` it is still a Session, which their own ZeroMQ discards. */
static void publish_socket_transmit_to_the_rest(publish_socket *socket, packet *session) {
    channel_set(&socket->channel, ZMQ_INVERT_MATCHING, 1);
    publish_socket_transmit(socket, TOPIC_SESSION, session);
    channel_set(&socket->channel, ZMQ_INVERT_MATCHING, 0);
}

void publish_socket_send(publish_socket *socket, topic_id topic, packet *packet) {
    publish_socket_transmit(socket, topic, packet);
    subscriptions_note_offer(&socket->subscriptions, topic);
    if (topic == TOPIC_SESSION && socket->channel.has_keys)
        publish_socket_transmit_to_the_rest(socket, packet);
}

void publish_socket_send_last_keyframe(publish_socket *socket, packet *keyframe) {
    for (int i = 0; i < socket->subscriptions.peer_count; i++) {
        peer *peer = &socket->subscriptions.peers[i];
        if (peer->awaits_keyframe && keyframe)
            publish_socket_transmit_as(socket, peer->request, peer->request_bytes, keyframe);
        peer->awaits_keyframe = false;
    }
}

/* Asking for the socket's state makes it read the I/O thread's reports of what has left the queues. */
void publish_socket_reclaim_room(publish_socket *socket) {
    int events;
    zmq_getsockopt(socket->channel.socket, ZMQ_EVENTS, &events, &(size_t){sizeof events});
}
