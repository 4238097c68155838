/* Decides when each frame of an input may go, as the buttons of a tape deck do: pace, pause, step and seek.
 * It knows frames by index and time alone, so datasets, streams and recordings share it. One thread, the
 * taker, offers it frames; any thread may call the rest. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

#define DECK_MAX_SEEKS 256 /* that wait for earlier steps */

typedef struct deck deck;

typedef struct deck_settings {
    double speed; /* 0: max */
    double rate_hz;
    int64_t first_index, end_index; /* a seek may go from the one up to but not including the other */
    bool can_seek;
    bool is_camera;    /* it has its own pace */
    bool checks_clock; /* nobody has looked through the times, so the deck reports a step back */
} deck_settings;

typedef enum deck_cue {
    DECK_PLAY,  /* the frame goes on its way */
    DECK_STALE, /* a camera's frame has waited out a pause: drop it and offer the next */
    DECK_SEEK,  /* forget the frame, and offer the one at `*seek_index` */
    DECK_END,
} deck_cue;

typedef enum deck_verdict {
    DECK_SEND,
    DECK_HOLD, /* ask again after the next button */
    DECK_DROP,
} deck_verdict;

typedef struct deck_status {
    bool is_paused; /* also while it has steps left */
    bool has_ended;
    double speed;
    int64_t steps_left;
    uint64_t in_flight; /* let go and not yet delivered */
    uint64_t pending;   /* those of them that will be delivered with no further button */
    uint64_t delivered;
    int64_t last_index; /* of the last frame delivered; -1 before the first */
} deck_status;

deck *deck_open(const deck_settings *settings);
void deck_close(deck *deck); /* accepts NULL */

/* The taker waits here with the next frame in hand. */
deck_cue deck_offer(deck *deck, int64_t index, int64_t time_ns, int64_t *seek_index);

/* The taker waits here once it has no next frame, for DECK_SEEK or DECK_END. The end waits out a pause. */
deck_cue deck_offer_end(deck *deck, int64_t *seek_index);

/* Before the first offer: a promise that one thread asks deck_admit about each frame that is let go, in order
 * and at the last moment, and calls deck_deliver once it has sent it. So a pause holds frames in flight and a
 * seek drops them, unless they are steps or a camera's. The end waits for them all, so that a seek is
 * possible until the last is out. At most 64 may be in flight. */
void deck_expect_deliveries(deck *deck);
deck_verdict deck_admit(deck *deck);
void deck_deliver(deck *deck, int64_t index); /* takes no lock until the input has run out */

/* From now on every offer gets DECK_END, at once. Safe to repeat. */
void deck_stop(deck *deck);

/* The buttons, as docs/control.md describes them. Each is false, with `error` filled, if the input cannot do
 * it or the deck has ended. */
bool deck_pause(deck *deck, error *error);
bool deck_play(deck *deck, error *error);
bool deck_step(deck *deck, int64_t count, error *error);
bool deck_seek(deck *deck, int64_t index, error *error);
bool deck_set_speed(deck *deck, double speed, error *error);

deck_status deck_read_status(deck *deck);
