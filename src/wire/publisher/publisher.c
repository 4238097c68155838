#include "wire/publisher/publisher.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>
#include <zmq.h>

#include "base/clock.h"
#include "base/memory.h"
#include "wire/encode.h"
#include "wire/publisher/state.h"
#include "wire/security.h"

/* Subscribers who never stop changing their topics must not delay the first frame for ever. */
#define QUIET_WAIT_LIMIT_NS (2 * NS_PER_S)

static bool publisher_add_socket(publisher *publisher, socket_kind kind, error *error) {
    publish_socket *socket = publish_socket_open(kind, &publisher->run, error);
    if (socket)
        publisher->sockets[publisher->socket_count++] = socket;
    return socket != NULL;
}

static bool publisher_add_recorder(publisher *publisher, error *error) {
    const char *path = publisher->run.config->record.path;
    record_topics topics = {publisher->recorded, publisher->offered, *publisher->order};
    if (path)
        publisher->recorder = recorder_open(publisher->run.config, &topics, publisher->wake_fd, error);
    return !path || publisher->recorder;
}

static bool publisher_start(publisher *publisher, error *error) {
    const publish_settings *settings = &publisher->run.config->publish;
    if (settings->wait_for > 0 && settings->endpoints.count == 0)
        return error_set(error, ERROR_CONFIG,
                         "publish.wait_for is %d, but with publish.endpoint none no subscriber can come, and "
                         "viewers do not count; give an endpoint, or --wait-for 0",
                         settings->wait_for);
    /* Even where no socket needs them, so that a secret given in place of a path is never recorded. */
    if (!security_check(&publisher->run.config->security, error))
        return false;
    if (publisher->wake_fd < 0)
        return error_set(error, ERROR_OUTPUT, "cannot publish: %s; check `ulimit -n`", strerror(errno));
    const record_settings *record = &publisher->run.config->record;
    if (!recorder_choose_topics(record, publisher->offered, publisher->run.rig->has_depth,
                                &publisher->recorded, error))
        return false;
    if (publisher->replay.info)
        publisher->recorded |= publisher->offered;
    publisher->recorded = record->path ? publisher->recorded : 0;
    publisher->wanted_outputs = topics_outputs(publisher->recorded);
    return (settings->endpoints.count == 0 || publisher_add_socket(publisher, SOCKET_MAIN, error)) &&
           (settings->viewer_endpoints.count == 0 || publisher_add_socket(publisher, SOCKET_VIEWER, error)) &&
           publisher_add_recorder(publisher, error);
}

static publisher *publisher_launch(publisher *publisher, error *error) {
    publisher->session.state = SESSION_RUNNING;
    pthread_mutex_init(&publisher->poses_lock, NULL);
    publisher->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (!publisher_start(publisher, error)) {
        publisher_close(publisher);
        return NULL;
    }
    for (topic_id topic = 0; topic < TOPIC_COUNT; topic++)
        publisher->pools[topic] = pool_open(publisher->wake_fd);
    return publisher;
}

publisher *publisher_open(const run_report *run, error *error) {
    publisher *publisher = memory_zeroed(1, sizeof *publisher);
    publisher->run = *run;
    publisher->run.device = publisher->device = memory_print("%s", run->device);
    publisher->offered = topics_from_outputs(run->outputs, run->rig->imu.is_present);
    publisher->order = &SENDING_ORDER;
    uint64_t random[2] = {0};
    uv_random(NULL, NULL, random, sizeof random, 0, NULL);
    snprintf(publisher->id, sizeof publisher->id, "%016" PRIx64 "%016" PRIx64, random[0], random[1]);
    return publisher_launch(publisher, error);
}

publisher *publisher_open_replay(const config *config, const recording *recording, error *error) {
    const recording_info *info = recording_describe(recording);
    if (info->session_count == 0) {
        error_format(error, ERROR_INPUT, "'%s' ends before its first frame, so there is nothing to replay",
                     info->file->path);
        return NULL;
    }
    publisher *publisher = memory_zeroed(1, sizeof *publisher);
    replay_state *replay = &publisher->replay;
    *replay = (replay_state){.info = info, .session = &info->sessions[0]};
    for (topic_id topic = 0; topic < TOPIC_COUNT; topic++) {
        const topic_tally *tally = &info->tallies[topic];
        replay->typical_bytes[topic] = tally->count ? tally->bytes / tally->count + 1 : 1;
    }
    publisher->run = (run_report){.config = config,
                                  .rig = &replay->session->rig,
                                  .device = replay->session->device,
                                  .outputs = topics_outputs(info->topics),
                                  .recorded_bytes = replay->typical_bytes};
    publisher->offered = info->topics;
    publisher->order = &info->order;
    return publisher_launch(publisher, error);
}

void publisher_close(publisher *publisher) {
    if (!publisher)
        return;
    for (int i = 0; i < publisher->socket_count; i++)
        publish_socket_close(publisher->sockets[i]);
    recorder_close(publisher->recorder);
    packets_release(publisher->kept);
    publisher_set_last_keyframe(publisher, NULL);
    for (topic_id topic = 0; topic < TOPIC_COUNT; topic++)
        pool_close(publisher->pools[topic]);
    if (publisher->wake_fd >= 0)
        close(publisher->wake_fd);
    pthread_mutex_destroy(&publisher->poses_lock);
    free(publisher->device);
    free(publisher);
}

static void text_append(char **text, const char *separator, const char *more) {
    char *longer = memory_print("%s%s%s", *text, separator, more);
    free(*text);
    *text = longer;
}

static char *publisher_describe_sockets(const publisher *publisher) {
    if (publisher->socket_count == 0)
        return memory_print("nothing, since publish.endpoint is none");
    char *text = topics_join(publisher->offered);
    for (int i = 0; i < publisher->socket_count; i++) {
        const publish_socket *socket = publisher->sockets[i];
        for (int j = 0; j < socket->binding_count; j++)
            text_append(&text, j > 0 ? ", " : i > 0 ? " and on " : " on ", socket->bindings[j].address);
        const char *policy = socket->lossless ? "(when_slow: wait)" : "(when_slow: drop)";
        text_append(&text, " ", socket->kind == SOCKET_VIEWER ? "(for viewers)" : policy);
    }
    return text;
}

char *publisher_describe(const publisher *publisher) {
    char *text = publisher_describe_sockets(publisher);
    if (publisher->recorder) {
        char *topics = topics_join(publisher->recorded);
        text_append(&text, "; recording ", topics);
        text_append(&text, " to ", recorder_path(publisher->recorder));
        free(topics);
    }
    return text;
}

packet *publisher_pack_session(publisher *publisher, const session_report *report) {
    pool *pool = publisher->pools[TOPIC_SESSION];
    const recorded_session *recorded = publisher->replay.session;
    return recorded ? session_recode(recorded->message, publisher->offered, report, pool)
                    : session_encode(publisher->id, &publisher->run, report, pool);
}

void publisher_send_session(publisher *publisher, publish_socket *socket) {
    packet *packet = publisher_pack_session(publisher, &publisher->session);
    if (packet) {
        publish_socket_send(socket, TOPIC_SESSION, packet);
        pool_release(packet);
    }
}

bool publisher_has_room(publisher *publisher, const publish_socket *socket, topic_id topic) {
    return pool_has_room(publisher->pools[topic], socket->kind, publish_socket_loan_limit(socket, topic));
}

static void publisher_broadcast_session(publisher *publisher) {
    for (int i = 0; i < publisher->socket_count; i++)
        if (publisher_has_room(publisher, publisher->sockets[i], TOPIC_SESSION))
            publisher_send_session(publisher, publisher->sockets[i]);
}

void publisher_renew_session(publisher *publisher) {
    publisher->is_session_recorded = false;
    publisher_broadcast_session(publisher);
}

void publisher_set_device(publisher *publisher, const char *device) {
    char *copy = memory_print("%s", device);
    free(publisher->device);
    publisher->run.device = publisher->device = copy;
    publisher_renew_session(publisher);
}

void publisher_update(publisher *publisher) {
    bool session_due = false;
    topic_set wanted = publisher->recorded;
    for (int i = 0; i < publisher->socket_count; i++) {
        publish_socket *socket = publisher->sockets[i];
        session_due |= publish_socket_update(socket);
        wanted |= subscriptions_topics(&socket->subscriptions);
        publisher->subscriber_counts[socket->kind] = subscriptions_subscriber_count(&socket->subscriptions);
    }
    publisher->wanted_outputs = topics_outputs(wanted & publisher->offered);
    if (session_due)
        publisher_broadcast_session(publisher);
    publisher_answer_requests(publisher);
}

/* zmq_poll asks each socket for its state before it sleeps, so no edge of ZMQ_FD is lost to a send. */
void publisher_serve(publisher *publisher, int64_t deadline_ns) {
    zmq_pollitem_t items[1 + 2 * SOCKET_KINDS] = {{.fd = publisher->wake_fd, .events = ZMQ_POLLIN}};
    int count = 1;
    for (int i = 0; i < publisher->socket_count; i++) {
        const channel *channel = &publisher->sockets[i]->channel;
        items[count++] = (zmq_pollitem_t){.socket = channel->socket, .events = ZMQ_POLLIN};
        items[count++] = (zmq_pollitem_t){.socket = channel->monitor, .events = ZMQ_POLLIN};
    }
    int ready_count = zmq_poll(items, count, deadline_timeout_ms(deadline_ns));
    if (items[0].revents) {
        eventfd_read(publisher->wake_fd, &(eventfd_t){0});
        ready_count--;
    }
    if (ready_count > 0)
        publisher_update(publisher);
}

void publisher_await_subscribers(publisher *publisher) {
    int needed = publisher->run.config->publish.wait_for;
    int64_t limit_ns = NO_DEADLINE;
    publisher_update(publisher);
    while (needed > 0 && !publisher->stopping) {
        if (publisher->subscriber_counts[SOCKET_MAIN] < needed) {
            limit_ns = NO_DEADLINE;
            publisher_serve(publisher, NO_DEADLINE);
            continue;
        }
        if (limit_ns == NO_DEADLINE)
            limit_ns = clock_now_ns() + QUIET_WAIT_LIMIT_NS;
        int64_t quiet_at_ns = publisher->sockets[0]->quiet_at_ns;
        int64_t start_ns = quiet_at_ns < limit_ns ? quiet_at_ns : limit_ns;
        if (clock_now_ns() >= start_ns)
            return;
        publisher_serve(publisher, start_ns);
    }
}

void publisher_idle(publisher *publisher) {
    publisher_serve(publisher, NO_DEADLINE);
}

const char *publisher_session_id(const publisher *publisher) {
    return publisher->id;
}

unsigned publisher_wanted_outputs(const publisher *publisher) {
    return publisher->wanted_outputs;
}

publisher_status publisher_read_status(publisher *publisher) {
    pthread_mutex_lock(&publisher->poses_lock);
    pose_tally poses = publisher->poses;
    pthread_mutex_unlock(&publisher->poses_lock);
    return (publisher_status){publisher->frames_published, publisher->subscriber_counts[SOCKET_MAIN],
                              publisher->subscriber_counts[SOCKET_VIEWER],
                              publisher->recorder ? recorder_queue_depth(publisher->recorder) : 0, poses};
}

void publisher_wake(publisher *publisher) {
    eventfd_write(publisher->wake_fd, 1);
}

void publisher_stop(publisher *publisher) {
    publisher->stopping = true;
    publisher_wake(publisher);
}
