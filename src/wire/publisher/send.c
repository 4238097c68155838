/* Sends a frame, live or recorded, to the sockets and the recorder. */
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "wire/encode.h"
#include "wire/publisher/publisher.h"
#include "wire/publisher/state.h"

/* Before the user is told why nothing moves. */
#define HOLD_UP_NOTICE_NS (5 * NS_PER_S)

/* One of the two reports is NULL. */
typedef struct outgoing_frame {
    topic_set topics;
    frame_stamp stamp;
    const frame_report *live;
    const recorded_frame *recorded;
} outgoing_frame;

/* Whether a lossless socket can take all of a frame's messages. */
static bool publisher_can_send(publisher *publisher, topic_set topics) {
    for (int i = 0; i < publisher->socket_count; i++) {
        const publish_socket *socket = publisher->sockets[i];
        topic_set taken = socket->lossless ? topics & subscriptions_topics(&socket->subscriptions) : 0;
        for (topic_id topic = TOPIC_SESSION + 1; topic < TOPIC_COUNT; topic++)
            if (topic_in(taken, topic) && !publisher_has_room(publisher, socket, topic))
                return false;
    }
    return true;
}

static bool publisher_await_sockets(publisher *publisher, topic_set topics) {
    int64_t notice_ns = clock_now_ns() + HOLD_UP_NOTICE_NS;
    while (!publisher_can_send(publisher, topics)) {
        if (publisher->stopping)
            return false;
        publisher_serve(publisher, publisher->has_logged_wait ? NO_DEADLINE : notice_ns);
        if (!publisher->has_logged_wait && clock_now_ns() >= notice_ns) {
            log_info("a slow subscriber is holding up the run; to go on without it, set publish.when_slow to "
                     "drop");
            publisher->has_logged_wait = true;
        }
    }
    return true;
}

static packet *publisher_pack(publisher *publisher, topic_id topic, const outgoing_frame *frame,
                              error *error) {
    if (frame->live && topic == TOPIC_DEPTH && !frame_report_make_depth(frame->live, error))
        return NULL;
    pool *pool = publisher->pools[topic];
    packet *packet = frame->live ? topic_encode(topic, frame->live, pool)
                                 : pool_take(pool, frame->recorded->messages[topic].size);
    if (!packet)
        error_format(error, ERROR_OUTPUT,
                     "a '%s' message of about %zu MB does not fit in memory, or in protobuf's limit of "
                     "2 GiB; use smaller images, or fewer levels, gradients or features",
                     TOPICS[topic].name, topic_typical_bytes(topic, &publisher->run) / 1000000);
    else if (!frame->live)
        memcpy(packet->bytes, frame->recorded->messages[topic].bytes, packet->size);
    return packet;
}

static bool publisher_send_topic(publisher *publisher, topic_id topic, const outgoing_frame *frame,
                                 error *error) {
    publish_socket *receivers[SOCKET_KINDS];
    int receiver_count = 0;
    for (int i = 0; i < publisher->socket_count; i++) {
        publish_socket *socket = publisher->sockets[i];
        if (topic_in(subscriptions_topics(&socket->subscriptions), topic) &&
            pool_loan_count(publisher->pools[topic], socket->kind) < publish_socket_loan_limit(socket, topic))
            receivers[receiver_count++] = socket;
    }
    bool is_recorded = topic_in(publisher->recorded, topic);
    bool is_last_keyframe = topic == TOPIC_KEYFRAME && publisher->socket_count > 0;
    if (receiver_count == 0 && !is_recorded && !is_last_keyframe)
        return true;
    packet *packet = publisher_pack(publisher, topic, frame, error);
    if (!packet)
        return false;
    for (int i = 0; i < receiver_count; i++)
        publish_socket_send(receivers[i], topic, packet);
    if (is_last_keyframe)
        publisher_set_last_keyframe(publisher, pool_hold(packet));
    if (is_recorded)
        publisher->kept[topic] = packet;
    else
        pool_release(packet);
    return true;
}

/* A stop does not cut the wait for the recorder short: its queue is small, and is written out in any case. */
bool publisher_await_room(publisher *publisher, topic_set topics) {
    publisher_update(publisher);
    while (publisher->recorder && !recorder_has_room(publisher->recorder))
        publisher_serve(publisher, NO_DEADLINE);
    publisher->has_unsent_frame = publisher->has_unsent_frame || !publisher_await_sockets(publisher, topics);
    return !publisher->has_unsent_frame;
}

static void publisher_count_pose(publisher *publisher, const outgoing_frame *frame) {
    const pose_estimate *pose = frame->live && frame->live->motion ? &frame->live->motion->pose : NULL;
    pthread_mutex_lock(&publisher->poses_lock);
    if (pose) {
        pose_tally_add(&publisher->poses, pose->is_lost);
        for (int i = 0; i < pose->finding_count; i++)
            pose_tally_add_finding(&publisher->poses, pose->findings[i].code);
    } else if (!frame->live && topic_in(frame->topics, TOPIC_POSE)) {
        pose_tally_add_message(&publisher->poses, frame->recorded->messages[TOPIC_POSE]);
    }
    pthread_mutex_unlock(&publisher->poses_lock);
}

static bool publisher_keep_session(publisher *publisher, error *error) {
    if (!publisher->recorder || publisher->is_session_recorded)
        return true;
    publisher->kept[TOPIC_SESSION] = publisher_pack_session(publisher, &publisher->session);
    publisher->is_session_recorded = publisher->kept[TOPIC_SESSION] != NULL;
    return publisher->is_session_recorded ||
           error_set(error, ERROR_OUTPUT, "out of memory for the recording; close other programs");
}

static bool publisher_send_frame(publisher *publisher, const outgoing_frame *frame, error *error) {
    topic_set due = frame->topics & ~(publisher->has_sent_pose ? 1U << TOPIC_POSE : 0);
    if (!publisher_keep_session(publisher, error))
        return false;
    for (int place = 1; place < TOPIC_COUNT; place++) {
        topic_id topic = publisher->order->topics[place];
        if (topic_in(due, topic) && !publisher_send_topic(publisher, topic, frame, error))
            return false;
    }
    if (!publisher->has_sent_pose)
        publisher_count_pose(publisher, frame);
    publisher->has_sent_pose = false;
    publisher->frames_published = ++publisher->session.frames_published;
    bool is_added = !publisher->recorder || recorder_add(publisher->recorder, publisher->kept, frame->stamp,
                                                         &publisher->session, error);
    memset(publisher->kept, 0, sizeof publisher->kept);
    if (frame->live && frame_lacks_its_keyframe(frame->live)) {
        publisher_set_last_keyframe(publisher, NULL);
        publisher->must_make_keyframe = true;
    }
    publisher_answer_requests(publisher);
    return is_added;
}

bool publisher_send_pose(publisher *publisher, const frame_report *frame, error *error) {
    const outgoing_frame outgoing = {.live = frame};
    if (!publisher_send_topic(publisher, TOPIC_POSE, &outgoing, error))
        return false;
    publisher_count_pose(publisher, &outgoing);
    publisher->has_sent_pose = true;
    return true;
}

bool publisher_send(publisher *publisher, const frame_report *frame, uint64_t frames_skipped, error *error) {
    publisher->session.frames_skipped = frames_skipped;
    return publisher_send_frame(
        publisher, &(outgoing_frame){topics_from_frame(frame), {frame->index, frame->time_ns}, frame, NULL},
        error);
}

bool publisher_send_recorded(publisher *publisher, const recorded_frame *frame, error *error) {
    replay_state *replay = &publisher->replay;
    const recorded_session *session = &replay->info->sessions[frame->session];
    replay->has_jumped |= (uint64_t)frame->position != publisher->session.frames_published;
    if (session != replay->session) {
        replay->session = session;
        publisher->session.frames_skipped = session->report.frames_skipped;
        publisher_renew_session(publisher);
    }
    return publisher_send_frame(publisher, &(outgoing_frame){frame->topics, frame->stamp, NULL, frame},
                                error);
}
