/* The installed functions: they lead a feed's messages through the gatherer, and follow the session. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "feed.h"
#include "gatherer.h"
#include "wire/unpack.h"

/* Frames that were being computed when a subscriber joined lack some of its topics. No run has this many in
 * flight, so any beyond are a slow subscriber's losses, and are delivered as such. */
#define JOINING_FRAMES 32

#define FRAME_TOPICS ((1U << TOPIC_COUNT) - (1U << TOPIC_FEATURES))
#define LIVE_TOPICS                                                                                          \
    (FRAME_TOPICS & ~(topic_set)(SLAMD_TOPIC_PYRAMID | SLAMD_TOPIC_IMAGES | SLAMD_TOPIC_DEPTH))

struct slamd_client {
    const feed_kind *kind;
    void *feed; /* NULL once the end is known */
    topic_set fallback_topics, subscribed;
    gatherer gatherer;
    int joining_frames;

    bool follows_restarts;
    bool
        awaits_session; /* before the first, and once one has ended or slamd has gone; messages are of none */
    bool has_next_session;
    feed_message next_session; /* it waits until the last frame of the one before has been shown */

    /* Two a topic: only when a message is decoded does it show whether the one before is done with. */
    decoded_message messages[TOPIC_COUNT][2];
    const decoded_message *session_message; /* NULL until a Session has come */
    const decoded_message *arrived;         /* and not yet gathered */
    decoded_message last_keyframe;
    bool has_last_keyframe; /* and it is not yet gathered */
    slamd_session session;
    slamd_rig rig;

    slamd_status end; /* SLAMD_OK until then */
    error explanation;
    char source[];
};

#define client_fail(client, status, ...)                                                                     \
    (error_format(&(client)->explanation, ERROR_INPUT, __VA_ARGS__), status)

/* The feed is closed at once, since an idle subscriber would hold up a slamd that goes on. */
static void client_end(slamd_client *client, slamd_status status) {
    if (client->feed)
        client->kind->close(client->feed);
    free(client->feed);
    client->feed = NULL;
    client->end = status;
}

static void client_want(slamd_client *client, topic_set topics) {
    topic_set added = (topics_needed(topics) | 1U << TOPIC_SESSION) & ~client->subscribed;
    client->gatherer.wanted = topics;
    client->subscribed |= added;
    if (client->kind->subscribe)
        client->kind->subscribe(client->feed, added);
}

static slamd_status client_refuse_topics(slamd_client *client) {
    char wanted[TOPICS_TEXT_BYTES], offered[TOPICS_TEXT_BYTES];
    topics_format(client->gatherer.wanted, wanted);
    topics_format(client->session.topics, offered);
    error_format(&client->explanation, ERROR_INPUT,
                 "%s has none of %s, only %s; choose among those, or check the run's `enabled` settings and "
                 "record.topics",
                 client->source, wanted, *offered ? offered : "its session");
    return SLAMD_NO_TOPICS;
}

static slamd_status client_take_session(slamd_client *client, const decoded_message *decoded,
                                        const feed_message *message) {
    slamd_session *session = &client->session;
    /* A replay keeps its id when it is started again. */
    bool is_new =
        client->session_message && (strcmp(session->id, decoded->session.id) != 0 ||
                                    (session->state != SLAMD_OK && decoded->session.state == SLAMD_OK));
    if (is_new && !client->follows_restarts)
        return client_fail(client, SLAMD_NEW_SESSION,
                           "a new session began at %s before the last had ended; connect again for it",
                           client->source);
    if (is_new && client->gatherer.newest) {
        client->awaits_session = client->has_next_session = true;
        client->next_session = *message;
        return SLAMD_OK;
    }
    if (is_new)
        gatherer_restart(&client->gatherer, client->joining_frames);
    client->awaits_session = decoded->session.state != SLAMD_OK;
    client->session_message = decoded;
    client->rig = decoded->rig;
    *session = decoded->session;
    session->rig = &client->rig;
    session->topics = (message->offered ? message->offered : session->topics) & FRAME_TOPICS;
    client->gatherer.order = unpack_order(message->body.bytes, message->body.size);
    if (session->state != SLAMD_OK && client->follows_restarts)
        return SLAMD_OK;
    if (session->state == SLAMD_FAILED)
        return client_fail(client, SLAMD_FAILED, "the session failed: %s", session->error);
    if (!(client->gatherer.wanted & session->topics) && (client->fallback_topics & session->topics))
        client_want(client, client->fallback_topics);
    if (!(client->gatherer.wanted & session->topics))
        return client_refuse_topics(client);
    if (session->state == SLAMD_OK)
        return SLAMD_OK;
    return client_fail(client, session->state, "the session %s: %" PRIu64 " published, %" PRIu64 " skipped",
                       session->state == SLAMD_FINISHED ? "finished" : "was stopped",
                       session->frames_published, session->frames_skipped);
}

/* So that a user can index a frame's keypoints by its stereo points without looking. */
static bool client_check_stereo(slamd_client *client, const decoded_message *decoded) {
    const decoded_message *features = client->gatherer.parts[TOPIC_FEATURES];
    return decoded->topic != TOPIC_STEREO || !features || !gatherer_can_add(&client->gatherer, decoded) ||
           stereo_check_indices(&decoded->stereo, features->features.left, &client->explanation);
}

static slamd_status client_take_message(slamd_client *client, const feed_message *message) {
    topic_id topic = message->topic;
    if (!topic_in(client->subscribed, topic))
        return SLAMD_OK;
    const decoded_message *in_use =
        topic == TOPIC_SESSION ? client->session_message : client->gatherer.parts[topic];
    decoded_message *decoded = message->is_last_keyframe
                                   ? &client->last_keyframe
                                   : &client->messages[topic][in_use == &client->messages[topic][0]];
    slamd_status status = message_decode(decoded, topic, message->body, &client->explanation);
    if (status == SLAMD_NO_RESOURCES)
        return client_fail(client, status, OUT_OF_MEMORY);
    if (status != SLAMD_OK || !client_check_stereo(client, decoded))
        return client_fail(client, SLAMD_MALFORMED,
                           "a '%s' message from %s does not follow slamd.proto: %s; check that slamd made it",
                           TOPICS[topic].name, client->source, client->explanation.message);
    if (topic == TOPIC_SESSION)
        return client_take_session(client, decoded, message);
    if (message->is_last_keyframe)
        client->has_last_keyframe = true;
    else if (!client->awaits_session && topic_in(client->session.topics, topic))
        client->arrived = decoded;
    return SLAMD_OK;
}

/* Takes one message, or learns of the end. False at the deadline. */
static bool client_receive(slamd_client *client, int64_t deadline_ms) {
    feed_message message = client->next_session;
    slamd_status status = client->has_next_session ? SLAMD_OK
                                                   : client->kind->receive(client->feed, deadline_ms,
                                                                           &message, &client->explanation);
    client->has_next_session = false;
    if (status == SLAMD_TIMEOUT)
        return false;
    if (status == SLAMD_DISCONNECTED && client->follows_restarts) {
        client->awaits_session = true;
        client->has_last_keyframe = false;
        return true;
    }
    if (status == SLAMD_OK)
        status = client_take_message(client, &message);
    if (status != SLAMD_OK)
        client_end(client, status);
    return true;
}

/* It is sent between two frames, so the one under way gets no more. */
static const slamd_frame *client_gather_last_keyframe(slamd_client *client) {
    const slamd_frame *earlier = gatherer_release(&client->gatherer);
    client->has_last_keyframe = earlier != NULL;
    return earlier ? earlier : gatherer_show_last_keyframe(&client->gatherer, &client->last_keyframe);
}

/* A frame, if what has been received makes one. */
static const slamd_frame *client_gather(slamd_client *client) {
    gatherer *gatherer = &client->gatherer;
    const decoded_message *decoded = client->arrived;
    if (!decoded && (client->end != SLAMD_OK || client->awaits_session))
        return gatherer_release(gatherer);
    if (!decoded)
        return client->has_last_keyframe ? client_gather_last_keyframe(client) : NULL;
    const slamd_frame *earlier = gatherer_can_add(gatherer, decoded) ? NULL : gatherer_release(gatherer);
    if (earlier)
        return earlier;
    client->arrived = NULL;
    return gatherer_add(gatherer, decoded) ? gatherer_release(gatherer) : NULL;
}

static int64_t deadline_after(int timeout_ms) {
    return timeout_ms < 0 ? NO_DEADLINE : feed_now_ms() + timeout_ms;
}

static slamd_status client_time_out(slamd_client *client, int timeout_ms) {
    if (!client->awaits_session)
        return client_fail(
            client, SLAMD_TIMEOUT, "no frame from %s within %d ms; %sslamd may be paused or waiting",
            client->source, timeout_ms,
            client->gatherer.wanted == SLAMD_TOPIC_KEYFRAME ? "a camera at rest makes no keyframes, or "
                                                            : "");
    return client_fail(client, SLAMD_TIMEOUT,
                       "no Session from %s within %d ms; check that slamd publishes there", client->source,
                       timeout_ms);
}

slamd_status slamd_next(slamd_client *client, int timeout_ms, const slamd_frame **frame) {
    *frame = NULL;
    if (!client)
        return SLAMD_NO_RESOURCES;
    int64_t deadline_ms = deadline_after(timeout_ms);
    while (!(*frame = client_gather(client))) {
        if (client->end != SLAMD_OK)
            return client->end;
        if (!client_receive(client, deadline_ms))
            return client_time_out(client, timeout_ms);
    }
    return SLAMD_OK;
}

slamd_status slamd_wait_session(slamd_client *client, int timeout_ms, const slamd_session **session) {
    *session = NULL;
    if (!client)
        return SLAMD_NO_RESOURCES;
    int64_t deadline_ms = deadline_after(timeout_ms);
    while (!client->session_message) {
        if (client->end != SLAMD_OK)
            return client->end;
        if (!client_receive(client, deadline_ms))
            return client_time_out(client, timeout_ms);
    }
    *session = &client->session;
    return SLAMD_OK;
}

/* An earlier release's options are a prefix of ours. A later one's new fields must be zero. */
static slamd_status options_read(slamd_client *client, const void *given, size_t size,
                                 slamd_options *options) {
    *options = (slamd_options){0};
    if (!given)
        return SLAMD_OK;
    memcpy(options, given, size < sizeof *options ? size : sizeof *options);
    for (size_t i = sizeof *options; i < size; i++)
        if (((const uint8_t *)given)[i])
            return client_fail(client, SLAMD_BAD_OPTIONS,
                               "an option is set that libslamd-client " SLAMD_VERSION
                               " does not have; install a later release");
    if ((options->topics | options->fallback_topics) & ~FRAME_TOPICS)
        return client_fail(client, SLAMD_BAD_OPTIONS,
                           "the options name a topic that libslamd-client " SLAMD_VERSION
                           " does not have; join SLAMD_TOPIC_ constants with |");
    if (options->queue < 0)
        return client_fail(client, SLAMD_BAD_OPTIONS,
                           "the queue is %" PRId32 "; give a number of messages, or 0 for the default",
                           options->queue);
    return SLAMD_OK;
}

static slamd_status client_start(slamd_client *client, const slamd_options *options) {
    if (client->kind == &SOCKET_FEED && options->takes_latest)
        client->kind = &LATEST_FEED;
    const feed_kind *kind = client->kind;
    client->feed = calloc(1, kind->state_bytes);
    if (!client->feed)
        return client_fail(client, SLAMD_NO_RESOURCES, OUT_OF_MEMORY);
    slamd_status status = kind->open(client->feed, client->source, options, &client->explanation);
    if (status != SLAMD_OK)
        return client->explanation.code == ERROR_DEVICE ? SLAMD_NO_RESOURCES : status;
    client->gatherer.session = &client->session;
    client->joining_frames = kind->is_live && !options->takes_partial_start ? JOINING_FRAMES : 0;
    client->gatherer.may_pass_over = client->joining_frames;
    client->follows_restarts = kind->is_live && options->follows_restarts;
    client->awaits_session = true;
    client->fallback_topics = options->fallback_topics;
    client_want(client, options->topics ? options->topics : kind->is_live ? LIVE_TOPICS : FRAME_TOPICS);
    return SLAMD_OK;
}

slamd_status client_open(const feed_kind *kind, const char *source, const slamd_options *options,
                         size_t options_bytes, slamd_client **client) {
    size_t length = source ? strlen(source) : 0;
    slamd_client *made = *client = calloc(1, sizeof *made + length + 1);
    if (!made)
        return SLAMD_NO_RESOURCES;
    made->kind = kind;
    memcpy(made->source, source ? source : "", length + 1);
    slamd_options ours;
    slamd_status status = options_read(made, options, options_bytes, &ours);
    ours.takes_last_keyframe |= ours.topics == SLAMD_TOPIC_KEYFRAME;
    if (status == SLAMD_OK)
        status = client_start(made, &ours);
    if (status != SLAMD_OK)
        client_end(made, status);
    return status;
}

slamd_status slamd_connect_sized(const char *endpoint, const slamd_options *options, size_t options_bytes,
                                 slamd_client **client) {
    return client_open(&SOCKET_FEED, endpoint, options, options_bytes, client);
}

slamd_status slamd_open_recording_sized(const char *path, const slamd_options *options, size_t options_bytes,
                                        slamd_client **client) {
    const slamd_session *session;
    slamd_status status = client_open(&FILE_FEED, path, options, options_bytes, client);
    return status == SLAMD_OK ? slamd_wait_session(*client, SLAMD_FOREVER, &session) : status;
}

const char *slamd_explain(const slamd_client *client) {
    return client ? client->explanation.message : OUT_OF_MEMORY;
}

void slamd_close(slamd_client *client) {
    if (!client)
        return;
    client_end(client, SLAMD_STOPPED);
    for (topic_id topic = 0; topic < TOPIC_COUNT; topic++) {
        free(client->messages[topic][0].arena.bytes);
        free(client->messages[topic][1].arena.bytes);
    }
    free(client->last_keyframe.arena.bytes);
    free(client);
}

const char *slamd_client_version(void) {
    return SLAMD_VERSION;
}
