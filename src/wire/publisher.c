#include "wire/publisher.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>
#include <zmq.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "wire/encode.h"
#include "wire/publisher_state.h"

/* Subscribers who never stop changing their topics must not put off the first frame for ever. */
#define SETTLE_LIMIT_NS (2 * NS_PER_S)

/* Before the user is told why nothing moves. */
#define HOLD_UP_NOTICE_NS (5 * NS_PER_S)

static bool publisher_add_outlet(publisher *publisher, outlet_kind kind, error *error) {
    outlet *outlet = outlet_open(kind, &publisher->run, error);
    if (outlet)
        publisher->outlets[publisher->outlet_count++] = outlet;
    return outlet != NULL;
}

static bool publisher_start(publisher *publisher, error *error) {
    const publish_settings *settings = &publisher->run.config->publish;
    if (settings->wait_for > 0 && settings->endpoints.count == 0)
        return error_set(error, ERROR_CONFIG,
                         "publish.wait_for is %d, but with publish.endpoint none no subscriber can come, and "
                         "viewers do not count; give an endpoint, or --wait-for 0",
                         settings->wait_for);
    if (publisher->wake_fd < 0)
        return error_set(error, ERROR_OUTPUT, "cannot publish: %s; check `ulimit -n`", strerror(errno));
    return (settings->endpoints.count == 0 || publisher_add_outlet(publisher, OUTLET_MAIN, error)) &&
           (settings->viewer_endpoints.count == 0 || publisher_add_outlet(publisher, OUTLET_VIEWER, error));
}

publisher *publisher_open(const run_report *run, error *error) {
    publisher *publisher = memory_zeroed(1, sizeof *publisher);
    publisher->run = *run;
    publisher->offered = topics_from_outputs(run->outputs);
    publisher->session.state = SESSION_RUNNING;
    uint64_t random[2] = {0};
    uv_random(NULL, NULL, random, sizeof random, 0, NULL);
    snprintf(publisher->id, sizeof publisher->id, "%016" PRIx64 "%016" PRIx64, random[0], random[1]);
    publisher->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (!publisher_start(publisher, error)) {
        publisher_close(publisher);
        return NULL;
    }
    for (topic_id topic = 0; topic < TOPIC_COUNT; topic++)
        publisher->pools[topic] = pool_open(publisher->wake_fd);
    return publisher;
}

void publisher_close(publisher *publisher) {
    if (!publisher)
        return;
    for (int i = 0; i < publisher->outlet_count; i++)
        outlet_close(publisher->outlets[i]);
    for (topic_id topic = 0; topic < TOPIC_COUNT; topic++)
        pool_close(publisher->pools[topic]);
    if (publisher->wake_fd >= 0)
        close(publisher->wake_fd);
    free(publisher);
}

static void text_append(char **text, const char *separator, const char *more) {
    char *longer = memory_print("%s%s%s", *text, separator, more);
    free(*text);
    *text = longer;
}

char *publisher_describe(const publisher *publisher) {
    if (publisher->outlet_count == 0)
        return memory_print("nothing, since publish.endpoint is none");
    char *text = memory_print("%s", TOPICS[TOPIC_SESSION].name);
    for (topic_id topic = TOPIC_SESSION + 1; topic < TOPIC_COUNT; topic++)
        if (topic_in(publisher->offered, topic))
            text_append(&text, ", ", TOPICS[topic].name);
    for (int i = 0; i < publisher->outlet_count; i++) {
        const outlet *outlet = publisher->outlets[i];
        for (int j = 0; j < outlet->binding_count; j++)
            text_append(&text, j > 0 ? ", " : i > 0 ? " and on " : " on ", outlet->bindings[j].address);
        const char *policy = outlet->lossless ? "(when_slow: wait)" : "(when_slow: drop)";
        text_append(&text, " ", outlet->kind == OUTLET_VIEWER ? "(for viewers)" : policy);
    }
    return text;
}

void publisher_send_session(publisher *publisher, outlet *outlet) {
    packet *packet =
        session_encode(publisher->id, &publisher->run, &publisher->session, publisher->pools[TOPIC_SESSION]);
    if (packet) {
        outlet_send(outlet, TOPIC_SESSION, packet);
        pool_release(packet);
    }
}

static bool publisher_has_room(publisher *publisher, const outlet *outlet, topic_id topic) {
    return pool_has_room(publisher->pools[topic], outlet->kind, outlet_loan_limit(outlet, topic));
}

void publisher_update(publisher *publisher) {
    bool session_due = false;
    topic_set wanted = 0;
    for (int i = 0; i < publisher->outlet_count; i++) {
        outlet *outlet = publisher->outlets[i];
        session_due |= outlet_update(outlet);
        wanted |= audience_topics(&outlet->audience);
        publisher->subscriber_counts[outlet->kind] = audience_subscriber_count(&outlet->audience);
    }
    publisher->wanted_outputs = topics_outputs(wanted & publisher->offered);
    for (int i = 0; session_due && i < publisher->outlet_count; i++)
        if (publisher_has_room(publisher, publisher->outlets[i], TOPIC_SESSION))
            publisher_send_session(publisher, publisher->outlets[i]);
}

int deadline_timeout_ms(int64_t deadline_ns) {
    if (deadline_ns == NO_DEADLINE)
        return -1;
    int64_t left_ms = (deadline_ns - clock_now_ns() + NS_PER_MS - 1) / NS_PER_MS;
    return (int)(left_ms < 0 ? 0 : left_ms > INT32_MAX ? INT32_MAX : left_ms);
}

/* zmq_poll asks each socket for its state before it sleeps, so no edge of ZMQ_FD is lost to a send. */
void publisher_serve(publisher *publisher, int64_t deadline_ns) {
    zmq_pollitem_t items[1 + 2 * OUTLET_KINDS] = {{.fd = publisher->wake_fd, .events = ZMQ_POLLIN}};
    int count = 1;
    for (int i = 0; i < publisher->outlet_count; i++) {
        const channel *channel = &publisher->outlets[i]->channel;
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
        if (publisher->subscriber_counts[OUTLET_MAIN] < needed) {
            limit_ns = NO_DEADLINE;
            publisher_serve(publisher, NO_DEADLINE);
            continue;
        }
        if (limit_ns == NO_DEADLINE)
            limit_ns = clock_now_ns() + SETTLE_LIMIT_NS;
        int64_t settled_ns = publisher->outlets[0]->settled_ns;
        int64_t start_ns = settled_ns < limit_ns ? settled_ns : limit_ns;
        if (clock_now_ns() >= start_ns)
            return;
        publisher_serve(publisher, start_ns);
    }
}

void publisher_idle(publisher *publisher) {
    publisher_serve(publisher, NO_DEADLINE);
}

/* Whether a lossless outlet can take all of a frame's messages. */
static bool publisher_can_send(publisher *publisher, topic_set topics) {
    for (int i = 0; i < publisher->outlet_count; i++) {
        const outlet *outlet = publisher->outlets[i];
        topic_set taken = outlet->lossless ? topics & audience_topics(&outlet->audience) : 0;
        for (topic_id topic = TOPIC_SESSION + 1; topic < TOPIC_COUNT; topic++)
            if (topic_in(taken, topic) && !publisher_has_room(publisher, outlet, topic))
                return false;
    }
    return true;
}

static bool publisher_await_room(publisher *publisher, topic_set topics) {
    int64_t start_ns = clock_now_ns(), notice_ns = start_ns + HOLD_UP_NOTICE_NS;
    while (!publisher_can_send(publisher, topics)) {
        if (publisher->stopping)
            return false;
        bool told = publisher->longest_wait_ns >= HOLD_UP_NOTICE_NS;
        publisher_serve(publisher, told ? NO_DEADLINE : notice_ns);
        int64_t waited_ns = clock_now_ns() - start_ns;
        if (waited_ns > publisher->longest_wait_ns)
            publisher->longest_wait_ns = waited_ns;
        if (!told && waited_ns >= HOLD_UP_NOTICE_NS)
            log_info("a slow subscriber is holding up the run; to go on without it, set publish.when_slow to "
                     "drop");
    }
    return true;
}

static bool publisher_send_topic(publisher *publisher, topic_id topic, const frame_report *frame,
                                 error *error) {
    pool *pool = publisher->pools[topic];
    packet *packet = NULL;
    for (int i = 0; i < publisher->outlet_count; i++) {
        outlet *outlet = publisher->outlets[i];
        if (!topic_in(audience_topics(&outlet->audience), topic) ||
            pool_loan_count(pool, outlet->kind) >= outlet_loan_limit(outlet, topic))
            continue;
        if (!packet)
            packet = TOPICS[topic].encode(frame, pool);
        if (!packet)
            return error_set(
                error, ERROR_OUTPUT,
                "a '%s' message of about %zu MB does not fit in memory, or in protobuf's limit of "
                "2 GiB; use smaller images, or fewer levels, gradients or features",
                TOPICS[topic].name, TOPICS[topic].typical_bytes(&publisher->run) / 1000000);
        outlet_send(outlet, topic, packet);
        publisher->message_count += outlet->lossless;
    }
    if (packet)
        pool_release(packet);
    return true;
}

bool publisher_send(publisher *publisher, const frame_report *frame, uint64_t frames_skipped, error *error) {
    topic_set topics = topics_from_frame(frame);
    publisher->session.frames_skipped = frames_skipped;
    publisher_update(publisher);
    publisher->cut_short = publisher->cut_short || !publisher_await_room(publisher, topics);
    if (publisher->cut_short)
        return true;
    for (topic_id topic = TOPIC_SESSION + 1; topic < TOPIC_COUNT; topic++)
        if (topic_in(topics, topic) && !publisher_send_topic(publisher, topic, frame, error))
            return false;
    publisher->frames_published = ++publisher->session.frames_published;
    return true;
}

unsigned publisher_wanted_outputs(const publisher *publisher) {
    return publisher->wanted_outputs;
}

publisher_status publisher_read_status(const publisher *publisher) {
    return (publisher_status){publisher->frames_published, publisher->subscriber_counts[OUTLET_MAIN],
                              publisher->subscriber_counts[OUTLET_VIEWER]};
}

void publisher_wake(publisher *publisher) {
    eventfd_write(publisher->wake_fd, 1);
}

void publisher_stop(publisher *publisher) {
    publisher->stopping = true;
    publisher_wake(publisher);
}
