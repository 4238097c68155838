/* Publishes a run over ZeroMQ: on `publish.endpoint` as `when_slow` says, and on `publish.viewer_endpoint`
 * without ever waiting, and records it to `record.path`. One thread at a time calls it, except where a
 * function says "any thread". That thread must have signals blocked, and wait only in here, so that
 * new subscribers get the Session while nothing is sent. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "wire/recording.h"
#include "wire/reports.h"

typedef struct publisher publisher;

typedef struct publisher_status {
    uint64_t frames_published;
    int subscriber_count, viewer_count;
    int record_queue_depth; /* frames that wait for the recorder's thread */
    pose_tally poses;       /* of the frames published */
} publisher_status;

/* Binds every endpoint. What `run` points to must outlive the result. On failure returns NULL and fills
 * `error`. */
publisher *publisher_open(const run_report *run, error *error);

/* The same for a replay. `config` is the replay's own, for its endpoints; every Session is the recorded one,
 * with the recorded topics, and the replay's state and count of frames. Both must outlive the result. */
publisher *publisher_open_replay(const config *config, const recording *recording, error *error);

void publisher_close(publisher *publisher); /* accepts NULL */

/* The topics and the bound endpoints, in a line for the user. The caller frees it. */
char *publisher_describe(const publisher *publisher);

/* Waits until `publish.wait_for` subscribers are there and their topics have stopped changing, or
 * publisher_stop. */
void publisher_await_subscribers(publisher *publisher);

/* Waits until publisher_wake is called or the subscriptions change. */
void publisher_idle(publisher *publisher);

/* Waits until the recorder and, with `when_slow: wait`, the subscribers can take a frame of these topics.
 * False if publisher_stop has cut such a wait short, now or before: no more frames may then be sent. */
bool publisher_await_room(publisher *publisher, topic_set topics);

/* Optional, after that: sends the frame's pose, and reads neither its results nor its tracks. If the run
 * fails before publisher_send, the frame is not recorded or counted as published. */
bool publisher_send_pose(publisher *publisher, const frame_report *frame, error *error);

/* After that: sends each other topic that has a subscriber and is among the frame's results. Neither waits.
 */
bool publisher_send(publisher *publisher, const frame_report *frame, uint64_t frames_skipped, error *error);

/* The same in a replay. The messages are copied, so the frame's cursor is free again on return. */
bool publisher_send_recorded(publisher *publisher, const recorded_frame *frame, error *error);

/* Copies the selector, and sends and records the Session again. */
void publisher_set_device(publisher *publisher, const char *device);

/* Ends the recording, sends the last Session, gives subscribers time to take what is queued, and unbinds.
 * `failure` is NULL unless the state is SESSION_FAILED. A replay passes 0 for `frames_skipped`; one that is
 * SESSION_FINISHED after sending every frame once ends with the state that the recorded run did. */
void publisher_finish(publisher *publisher, session_state state, uint64_t frames_skipped,
                      const char *failure);

/* Whether the recording has failed, which also ends publisher_idle; the run must then fail with `error`. Ask
 * after publisher_finish too: the disk can fill at the very end, and subscribers were then told
 * SESSION_FAILED. */
bool publisher_failed(const publisher *publisher, error *error);

const char *publisher_session_id(const publisher *publisher); /* any thread */

/* Any thread: the OUTPUT_ flags that the present subscribers and the recording need. */
unsigned publisher_wanted_outputs(const publisher *publisher);

publisher_status publisher_read_status(publisher *publisher); /* any thread */
void publisher_wake(publisher *publisher);                    /* any thread */

/* Any thread: from now on, no wait for a subscriber lasts more than a moment. Safe to repeat. */
void publisher_stop(publisher *publisher);
