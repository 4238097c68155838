/* Decides when each frame of an input may go: pace, pause, step and seek. It knows frames by index and time
 * alone, so datasets, streams and recordings share it. One thread offers it frames; any thread may call the
 * rest. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

#define PLAYBACK_MAX_SEEKS 256 /* that wait for earlier steps; and as many resets */

typedef struct playback_control playback_control;

typedef struct playback_settings {
    double speed; /* 0: max */
    double rate_hz;
    int64_t first_index, end_index; /* a seek may go from the one up to but not including the other */
    bool can_seek;
    bool is_camera;    /* it has its own pace */
    bool checks_clock; /* nobody has looked through the times, so the playback reports a step back */
} playback_settings;

typedef enum playback_action {
    PLAYBACK_PLAY,  /* the frame may go */
    PLAYBACK_STALE, /* a camera's frame was held by a pause: drop it and offer the next */
    PLAYBACK_SEEK,  /* forget the frame, and offer the one at `*seek_index` */
    PLAYBACK_END,
} playback_action;

typedef enum playback_decision {
    PLAYBACK_SEND,
    PLAYBACK_HOLD, /* ask again after the next command */
    PLAYBACK_DROP,
} playback_decision;

typedef struct playback_status {
    bool is_paused; /* also while it has steps left */
    bool has_ended;
    double speed;
    int64_t steps_left;
    uint64_t in_flight; /* started and not yet delivered */
    uint64_t pending;   /* those of them that will be delivered with no further command */
    uint64_t delivered;
    int64_t last_index; /* of the last frame delivered; -1 before the first */
} playback_status;

playback_control *playback_open(const playback_settings *settings);
void playback_close(playback_control *playback); /* accepts NULL */

/* The offering thread waits here with its next frame. */
playback_action playback_offer(playback_control *playback, int64_t index, int64_t time_ns,
                               int64_t *seek_index);

/* The offering thread's, after PLAYBACK_PLAY: whether a reset came before that frame. */
bool playback_take_reset(playback_control *playback);

/* The offering thread waits here once it has no next frame, for PLAYBACK_SEEK or PLAYBACK_END. The end waits
 * out a pause. */
playback_action playback_offer_end(playback_control *playback, int64_t *seek_index);

/* Before the first offer: a promise that one thread asks playback_admit about each frame that is started, in
 * order and at the last moment, and calls playback_deliver once it has sent it. So a pause holds frames in
 * flight and a seek drops them, unless they are steps or a camera's. The end waits for them all, so that a
 * seek is possible until the last is out. At most 64 may be in flight. */
void playback_expect_deliveries(playback_control *playback);
playback_decision playback_admit(playback_control *playback);
void playback_deliver(playback_control *playback,
                      int64_t index); /* takes no lock until the input has run out */

/* From now on every offer gets PLAYBACK_END, at once. Safe to repeat. */
void playback_stop(playback_control *playback);

/* The commands, as docs/control.md describes them. Each is false, with `error` filled, if the input cannot do
 * it or the playback has ended. */
bool playback_pause(playback_control *playback, error *error);
bool playback_play(playback_control *playback, error *error);
bool playback_step(playback_control *playback, int64_t count, error *error);
bool playback_seek(playback_control *playback, int64_t index, error *error);
bool playback_reset(playback_control *playback, error *error);
bool playback_set_speed(playback_control *playback, double speed, error *error);

playback_status playback_read_status(playback_control *playback);

/* As the last command left it, before any later frame could start. So the frames that are delivered,
 * pending or steps are exactly those that come before a seek or a reset. */
playback_status playback_read_status_after_command(playback_control *playback);
