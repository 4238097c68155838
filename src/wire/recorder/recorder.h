/* Writes a run's messages to `record.path`, compressing on a thread of its own. The publishing thread calls
 * it, except where a function says "any thread". A chunk holds whole frames. Failures are ERROR_OUTPUT. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "wire/recorder/store.h"

typedef struct recorder recorder;

/* `session`, and those of `record.topics` that are offered. `images` brings `imu`, and the `depth` of an
 * RGB-D camera, so that a new run has the whole input. Fails with ERROR_CONFIG on an unknown name. */
bool recorder_choose_topics(const record_settings *settings, topic_set offered, bool has_depth,
                            topic_set *chosen, error *error);

/* An existing file is left as it is until the first frame. `wake_fd` is an eventfd; see recorder_has_room. On
 * failure returns NULL and fills `error`. */
recorder *recorder_open(const config *config, const record_topics *topics, int wake_fd, error *error);

/* Accepts NULL. Removes a file that it made, if the run failed or ended unfinished before its first frame. */
void recorder_close(recorder *recorder);

const char *recorder_path(const recorder *recorder);

/* If not, `wake_fd` is signalled when there may be. A recorder that has failed always has room. */
bool recorder_has_room(recorder *recorder);

/* Needs room. Takes over the packets, which are NULL where the frame has no message. A Session among them
 * goes before the frame; the first frame must have one. `session` has the counts that include the frame. */
bool recorder_add(recorder *recorder, packet *const packets[TOPIC_COUNT], frame_stamp stamp,
                  const session_report *session, error *error);

bool recorder_failed(recorder *recorder, error *error); /* `wake_fd` is signalled when it does */

/* Waits until every frame is in the file. No more may be added. */
bool recorder_drain(recorder *recorder, error *error);

/* After recorder_drain, even a failed one: writes the last Session, which may be NULL, and the index. */
bool recorder_finish(recorder *recorder, const packet *session, session_state state, error *error);

int recorder_queue_depth(recorder *recorder); /* any thread; in frames */
