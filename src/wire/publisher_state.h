/* What publisher.c, which runs a session, shares with finish.c, which ends it. */
#pragma once

#include <stdatomic.h>

#include "wire/outlet.h"
#include "wire/publisher.h"

#define NO_DEADLINE INT64_MAX

struct publisher {
    run_report run;
    topic_set offered;
    char id[33];
    session_report session;
    outlet *outlets[OUTLET_KINDS]; /* those that have endpoints, the main one first */
    int outlet_count;
    pool *pools[TOPIC_COUNT];
    int wake_fd;
    bool cut_short;          /* a frame went unsent, so any later one would follow a gap */
    uint64_t message_count;  /* sent on a lossless outlet */
    int64_t longest_wait_ns; /* for a slow subscriber */

    /* Shared with other threads. */
    atomic_bool stopping;
    atomic_uint wanted_outputs;
    atomic_int subscriber_counts[OUTLET_KINDS];
    _Atomic uint64_t frames_published;
};

/* Takes in connections and subscriptions without waiting, and greets new subscribers. */
void publisher_update(publisher *publisher);

/* Waits for a wake, a subscriber or the deadline, whichever is first; then updates. */
void publisher_serve(publisher *publisher, int64_t deadline_ns);

void publisher_send_session(publisher *publisher, outlet *outlet);

/* The time left, rounded up, as poll takes it. */
int deadline_timeout_ms(int64_t deadline_ns);
