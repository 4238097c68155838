#include "source/deck.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "source/pace.h"

typedef struct seek {
    int64_t index;
    int64_t steps_before; /* it is due once `steps_done` gets here */
} seek;

struct deck {
    deck_settings settings;
    uv_mutex_t lock;
    uv_cond_t changed;

    pace pace;
    bool is_paused, has_ended;
    int64_t steps_asked, steps_done; /* ever; cancelled ones count as done */
    seek seeks[DECK_MAX_SEEKS];      /* in the order asked */
    int seek_count;
    bool has_told_of_pause, has_told_of_clock;

    bool expects_deliveries;
    uint64_t released, dropped;
    uint64_t decided; /* the frames released after this many are held by a pause, and doomed by a seek */
    uint64_t doomed;  /* frames in flight, by frame_bit */
    int64_t released_index;
    _Atomic uint64_t delivered;
    _Atomic int64_t last_index;
    atomic_bool is_draining; /* the taker waits for deliveries */
};

deck *deck_open(const deck_settings *settings) {
    deck *deck = memory_zeroed(1, sizeof *deck);
    deck->settings = *settings;
    deck->pace = pace_make(settings->is_camera ? 0 : settings->speed, settings->rate_hz);
    deck->last_index = -1;
    uv_mutex_init(&deck->lock);
    uv_cond_init(&deck->changed);
    return deck;
}

void deck_close(deck *deck) {
    if (!deck)
        return;
    uv_cond_destroy(&deck->changed);
    uv_mutex_destroy(&deck->lock);
    free(deck);
}

static bool deck_holds(const deck *deck) {
    return deck->is_paused && deck->steps_done == deck->steps_asked;
}

static uint64_t frame_bit(uint64_t number) {
    return UINT64_C(1) << number % 64;
}

static void deck_doom_undecided(deck *deck) {
    while (deck->decided < deck->released)
        deck->doomed |= frame_bit(deck->decided++);
}

static bool deck_has_seek_due(const deck *deck) {
    return deck->seek_count > 0 && deck->seeks[0].steps_before <= deck->steps_done;
}

/* Whether a stop or a seek comes before the frame in hand. */
static bool deck_diverts(const deck *deck) {
    return deck->has_ended || deck_has_seek_due(deck);
}

static deck_cue deck_divert(deck *deck, int64_t *seek_index) {
    if (deck->has_ended)
        return DECK_END;
    while (deck_has_seek_due(deck)) {
        *seek_index = deck->seeks[0].index;
        memmove(deck->seeks, deck->seeks + 1, (size_t)--deck->seek_count * sizeof(seek));
    }
    pace_restart(&deck->pace);
    return DECK_SEEK;
}

/* Where the index goes back too, a recorded run did a seek, which is no fault of the clock. */
static void deck_remark_on_time(deck *deck, int64_t index, int64_t time_ns) {
    if (!deck->has_told_of_pause && pace_skips_pause(&deck->pace, time_ns)) {
        deck->has_told_of_pause = true;
        log_info("the recording has a long pause before frame %" PRId64 "; such pauses are not waited out",
                 index);
    }
    if (deck->settings.checks_clock && !deck->has_told_of_clock && deck->pace.started &&
        time_ns < deck->pace.last_time_ns && index > deck->released_index) {
        deck->has_told_of_clock = true;
        log_warning("the capture time steps back at frame %" PRId64 "; times are published as they are",
                    index);
    }
}

/* False, after waiting, if the frame was not due yet. A step is due at once. */
static bool deck_release_if_due(deck *deck, int64_t index, int64_t time_ns) {
    int64_t now_ns = clock_now_ns();
    int64_t wait_ns = deck->is_paused ? 0 : pace_wait_ns(&deck->pace, time_ns, now_ns);
    if (wait_ns > 0) {
        uv_cond_timedwait(&deck->changed, &deck->lock, (uint64_t)wait_ns);
        return false;
    }
    deck_remark_on_time(deck, index, time_ns);
    pace_advance(&deck->pace, time_ns, now_ns);
    deck->steps_done += deck->is_paused;
    deck->released++;
    if (deck->is_paused || deck->settings.is_camera || !deck->expects_deliveries)
        deck->decided = deck->released;
    deck->released_index = index;
    return true;
}

static deck_cue deck_judge(deck *deck, int64_t index, int64_t time_ns, int64_t *seek_index) {
    bool was_held = false;
    while (!deck_diverts(deck)) {
        if (deck_holds(deck)) {
            was_held = true;
            uv_cond_wait(&deck->changed, &deck->lock);
        } else if (was_held && deck->settings.is_camera) {
            return DECK_STALE;
        } else if (deck_release_if_due(deck, index, time_ns)) {
            return DECK_PLAY;
        }
    }
    return deck_divert(deck, seek_index);
}

deck_cue deck_offer(deck *deck, int64_t index, int64_t time_ns, int64_t *seek_index) {
    uv_mutex_lock(&deck->lock);
    deck_cue cue = deck_judge(deck, index, time_ns, seek_index);
    uv_mutex_unlock(&deck->lock);
    return cue;
}

deck_cue deck_offer_end(deck *deck, int64_t *seek_index) {
    uv_mutex_lock(&deck->lock);
    deck->is_draining = true;
    while (!deck->has_ended && deck->seek_count == 0) {
        if (deck_holds(deck) ||
            (deck->expects_deliveries && deck->delivered + deck->dropped < deck->released))
            uv_cond_wait(&deck->changed, &deck->lock);
        else
            deck->has_ended = true;
    }
    deck->is_draining = false;
    /* The steps that were to come before the seek have run out of frames. */
    if (deck->seek_count > 0 && !deck_has_seek_due(deck))
        deck->steps_done = deck->seeks[0].steps_before;
    deck_cue cue = deck_divert(deck, seek_index);
    uv_mutex_unlock(&deck->lock);
    return cue;
}

static void deck_unlock_changed(deck *deck) {
    uv_cond_broadcast(&deck->changed);
    uv_mutex_unlock(&deck->lock);
}

void deck_expect_deliveries(deck *deck) {
    deck->expects_deliveries = true;
}

deck_verdict deck_admit(deck *deck) {
    uv_mutex_lock(&deck->lock);
    uint64_t number = deck->delivered + deck->dropped;
    if (deck->is_paused && deck->has_ended)
        deck_doom_undecided(deck);
    if (!deck->is_paused && number == deck->decided)
        deck->decided++;
    deck_verdict verdict = number == deck->decided ? DECK_HOLD : DECK_SEND;
    if (deck->doomed & frame_bit(number)) {
        deck->doomed &= ~frame_bit(number);
        deck->dropped++;
        uv_cond_broadcast(&deck->changed);
        verdict = DECK_DROP;
    }
    uv_mutex_unlock(&deck->lock);
    return verdict;
}

/* Each side writes its own atomic and then reads the other's, so one of them sees both. */
void deck_deliver(deck *deck, int64_t index) {
    atomic_store_explicit(&deck->last_index, index, memory_order_relaxed);
    deck->delivered++;
    if (deck->is_draining) {
        uv_mutex_lock(&deck->lock);
        deck_unlock_changed(deck);
    }
}

void deck_stop(deck *deck) {
    uv_mutex_lock(&deck->lock);
    deck->has_ended = true;
    deck_unlock_changed(deck);
}

/* Holds the lock only if it succeeds. */
static bool deck_lock_running(deck *deck, error *error) {
    uv_mutex_lock(&deck->lock);
    if (!deck->has_ended)
        return true;
    uv_mutex_unlock(&deck->lock);
    return error_set(error, ERROR_CONFIG, "the run is ending, so only status and stop are left");
}

static bool deck_set_paused(deck *deck, bool is_paused, error *error) {
    if (!deck_lock_running(deck, error))
        return false;
    if (deck->is_paused != is_paused)
        pace_resume(&deck->pace, deck->pace.speed);
    deck->is_paused = is_paused;
    deck->steps_done = deck->steps_asked;
    deck_unlock_changed(deck);
    return true;
}

bool deck_pause(deck *deck, error *error) {
    return deck_set_paused(deck, true, error);
}

bool deck_play(deck *deck, error *error) {
    return deck_set_paused(deck, false, error);
}

bool deck_step(deck *deck, int64_t count, error *error) {
    if (!deck_lock_running(deck, error))
        return false;
    deck->is_paused = true;
    for (; count > 0 && deck->decided < deck->released; count--)
        deck->decided++;
    deck->steps_asked += count;
    deck_unlock_changed(deck);
    return true;
}

bool deck_seek(deck *deck, int64_t index, error *error) {
    const deck_settings *settings = &deck->settings;
    if (!settings->can_seek)
        return error_set(error, ERROR_CONFIG, "cannot seek in %s; record it, and seek in the recording",
                         settings->is_camera ? "a camera's stream" : "a stream of unknown length");
    if (index < settings->first_index || index >= settings->end_index)
        return error_set(error, ERROR_CONFIG,
                         "cannot seek to frame %" PRId64 ": this run plays frames %" PRId64 " to %" PRId64,
                         index, settings->first_index, settings->end_index - 1);
    if (!deck_lock_running(deck, error))
        return false;
    /* With no step between them, the later seek replaces the earlier. */
    if (deck->seek_count > 0 && deck->seeks[deck->seek_count - 1].steps_before == deck->steps_asked)
        deck->seek_count--;
    bool has_room = deck->seek_count < DECK_MAX_SEEKS;
    if (has_room)
        deck->seeks[deck->seek_count++] = (seek){index, deck->steps_asked};
    deck_doom_undecided(deck);
    deck_unlock_changed(deck);
    return has_room ||
           error_set(error, ERROR_CONFIG,
                     "%d seeks are waiting for their steps already; wait until frames_pending is 0",
                     DECK_MAX_SEEKS);
}

bool deck_set_speed(deck *deck, double speed, error *error) {
    if (deck->settings.is_camera)
        return error_set(error, ERROR_CONFIG, "a camera sets its own pace, so its speed cannot be changed");
    if (!deck_lock_running(deck, error))
        return false;
    if (speed != deck->pace.speed)
        pace_resume(&deck->pace, speed);
    deck_unlock_changed(deck);
    return true;
}

deck_status deck_read_status(deck *deck) {
    uv_mutex_lock(&deck->lock);
    uint64_t delivered = deck->delivered, gone = delivered + deck->dropped;
    uint64_t coming = deck->is_paused ? deck->decided : deck->released;
    deck_status status = {
        .is_paused = deck->is_paused,
        .has_ended = deck->has_ended,
        .speed = deck->settings.is_camera ? 1 : deck->pace.speed,
        .steps_left = deck->has_ended ? 0 : deck->steps_asked - deck->steps_done,
        .in_flight = deck->released - gone,
        .pending = coming - gone - (uint64_t)__builtin_popcountll(deck->doomed),
        .delivered = delivered,
        .last_index = deck->last_index,
    };
    uv_mutex_unlock(&deck->lock);
    return status;
}
