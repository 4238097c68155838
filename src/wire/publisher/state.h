/* What publisher.c, which runs a session, shares with send.c, last_keyframe.c and finish.c. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "wire/publish_socket.h"
#include "wire/recorder/recorder.h"
#include "wire/recording.h"
#include "wire/reports.h"

/* All zero in a live run. */
typedef struct replay_state {
    const recording_info *info;
    const recorded_session *session; /* the one in effect */
    size_t typical_bytes[TOPIC_COUNT];
    bool has_jumped; /* a frame was sent out of the recording's order */
} replay_state;

typedef struct publisher publisher;

struct publisher {
    run_report run;
    topic_set offered, recorded;
    const topic_order *order;
    char *device;
    replay_state replay;
    session_report session;
    publish_socket *sockets[SOCKET_KINDS]; /* those that have endpoints, the main one first */
    pool *pools[TOPIC_COUNT];
    recorder *recorder;        /* NULL, with no topics in `recorded`, unless there is a record.path */
    packet *kept[TOPIC_COUNT]; /* for the recorder, of the frame that is being sent */
    packet *last_keyframe;     /* NULL before the first, and with `must_make_keyframe` */
    error late_failure;        /* of the recorder, at the end of a run that had not failed */
    int socket_count;
    int wake_fd;
    char id[33];
    bool has_sent_pose;       /* of the frame that is being sent */
    bool must_make_keyframe;  /* nobody wanted the last one, so it was not computed */
    bool is_session_recorded; /* as it now stands, except for its counts */
    bool has_unsent_frame;    /* a frame went unsent, so any later one would follow a gap */
    bool has_logged_wait;     /* for a slow subscriber */

    /* Shared with other threads. */
    atomic_bool stopping;
    atomic_uint wanted_outputs;
    atomic_int subscriber_counts[SOCKET_KINDS];
    _Atomic uint64_t frames_published;
    pthread_mutex_t poses_lock;
    pose_tally poses;
};

/* Takes in connections and subscriptions without waiting, and sends new subscribers the Session. */
void publisher_update(publisher *publisher);

/* Waits for a wake, a subscriber or the deadline, whichever is first; then updates. */
void publisher_serve(publisher *publisher, int64_t deadline_ns);

bool publisher_has_room(publisher *publisher, const publish_socket *socket, topic_id topic);

/* Sends the last keyframe to those who have asked for it, unless a frame is half sent. */
void publisher_answer_requests(publisher *publisher);

/* Takes over the packet, which may be NULL. */
void publisher_set_last_keyframe(publisher *publisher, packet *keyframe);

packet *publisher_pack_session(publisher *publisher,
                               const session_report *report); /* NULL if memory is out */
void publisher_send_session(publisher *publisher, publish_socket *socket);

/* After a change to the Session: sends it to all now, and records it with the next frame. */
void publisher_renew_session(publisher *publisher);
