#include "source/playback.h"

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

struct playback_control {
    playback_settings settings;
    uv_mutex_t lock;
    uv_cond_t changed;

    pace pace;
    bool is_paused, has_ended;
    int64_t steps_asked, steps_done; /* ever; cancelled ones count as done */
    seek seeks[PLAYBACK_MAX_SEEKS];  /* in the order asked */
    int seek_count;
    int64_t resets[PLAYBACK_MAX_SEEKS]; /* as a seek's `steps_before`, and rising */
    int reset_count;
    bool has_reset; /* the offering thread's */
    bool has_logged_pause, has_logged_clock;
    playback_status after_command;

    bool expects_deliveries;
    uint64_t released, dropped;
    uint64_t decided;   /* the frames released after this many are held by a pause, and cancelled by a seek */
    uint64_t cancelled; /* frames in flight, by frame_bit */
    int64_t released_index;
    _Atomic uint64_t delivered;
    _Atomic int64_t last_index;
    atomic_bool is_draining; /* the offering thread waits for deliveries */
};

playback_control *playback_open(const playback_settings *settings) {
    playback_control *playback = memory_zeroed(1, sizeof *playback);
    playback->settings = *settings;
    playback->pace = pace_make(settings->is_camera ? 0 : settings->speed, settings->rate_hz);
    playback->last_index = -1;
    uv_mutex_init(&playback->lock);
    uv_cond_init(&playback->changed);
    return playback;
}

void playback_close(playback_control *playback) {
    if (!playback)
        return;
    uv_cond_destroy(&playback->changed);
    uv_mutex_destroy(&playback->lock);
    free(playback);
}

static bool playback_holds(const playback_control *playback) {
    return playback->is_paused && playback->steps_done == playback->steps_asked;
}

static uint64_t frame_bit(uint64_t number) {
    return UINT64_C(1) << number % 64;
}

static void playback_cancel_undecided(playback_control *playback) {
    while (playback->decided < playback->released)
        playback->cancelled |= frame_bit(playback->decided++);
}

static bool playback_has_seek_due(const playback_control *playback) {
    return playback->seek_count > 0 && playback->seeks[0].steps_before <= playback->steps_done;
}

/* Whether a stop or a seek comes before the frame that is offered. */
static bool playback_is_interrupted(const playback_control *playback) {
    return playback->has_ended || playback_has_seek_due(playback);
}

static playback_action playback_interrupt(playback_control *playback, int64_t *seek_index) {
    if (playback->has_ended)
        return PLAYBACK_END;
    while (playback_has_seek_due(playback)) {
        *seek_index = playback->seeks[0].index;
        memmove(playback->seeks, playback->seeks + 1, (size_t)--playback->seek_count * sizeof(seek));
    }
    pace_restart(&playback->pace);
    return PLAYBACK_SEEK;
}

/* Where the index goes back too, a recorded run did a seek, which is no fault of the clock. */
static void playback_log_time_jump(playback_control *playback, int64_t index, int64_t time_ns) {
    if (!playback->has_logged_pause && pace_skips_pause(&playback->pace, time_ns)) {
        playback->has_logged_pause = true;
        log_info("the recording has a long pause before frame %" PRId64 "; such pauses are not waited out",
                 index);
    }
    if (playback->settings.checks_clock && !playback->has_logged_clock && playback->pace.started &&
        time_ns < playback->pace.last_time_ns && index > playback->released_index) {
        playback->has_logged_clock = true;
        log_warning("the capture time steps back at frame %" PRId64 "; times are published as they are",
                    index);
    }
}

/* False, after waiting, if the frame was not due yet. A step is due at once. */
static bool playback_release_if_due(playback_control *playback, int64_t index, int64_t time_ns) {
    int64_t now_ns = clock_now_ns();
    int64_t wait_ns = playback->is_paused ? 0 : pace_wait_ns(&playback->pace, time_ns, now_ns);
    if (wait_ns > 0) {
        uv_cond_timedwait(&playback->changed, &playback->lock, (uint64_t)wait_ns);
        return false;
    }
    playback_log_time_jump(playback, index, time_ns);
    pace_advance(&playback->pace, time_ns, now_ns);
    while (playback->reset_count > 0 && playback->resets[0] <= playback->steps_done) {
        memmove(playback->resets, playback->resets + 1, (size_t)--playback->reset_count * sizeof(int64_t));
        playback->has_reset = true;
    }
    playback->steps_done += playback->is_paused;
    playback->released++;
    if (playback->is_paused || playback->settings.is_camera || !playback->expects_deliveries)
        playback->decided = playback->released;
    playback->released_index = index;
    return true;
}

static playback_action playback_wait(playback_control *playback, int64_t index, int64_t time_ns,
                                     int64_t *seek_index) {
    bool was_held = false;
    while (!playback_is_interrupted(playback)) {
        if (playback_holds(playback)) {
            was_held = true;
            uv_cond_wait(&playback->changed, &playback->lock);
        } else if (was_held && playback->settings.is_camera) {
            return PLAYBACK_STALE;
        } else if (playback_release_if_due(playback, index, time_ns)) {
            return PLAYBACK_PLAY;
        }
    }
    return playback_interrupt(playback, seek_index);
}

playback_action playback_offer(playback_control *playback, int64_t index, int64_t time_ns,
                               int64_t *seek_index) {
    uv_mutex_lock(&playback->lock);
    playback_action action = playback_wait(playback, index, time_ns, seek_index);
    uv_mutex_unlock(&playback->lock);
    return action;
}

bool playback_take_reset(playback_control *playback) {
    bool has_reset = playback->has_reset;
    playback->has_reset = false;
    return has_reset;
}

playback_action playback_offer_end(playback_control *playback, int64_t *seek_index) {
    uv_mutex_lock(&playback->lock);
    playback->is_draining = true;
    while (!playback->has_ended && playback->seek_count == 0) {
        if (playback_holds(playback) ||
            (playback->expects_deliveries && playback->delivered + playback->dropped < playback->released))
            uv_cond_wait(&playback->changed, &playback->lock);
        else
            playback->has_ended = true;
    }
    playback->is_draining = false;
    /* The steps that were to come before the seek have run out of frames. */
    if (playback->seek_count > 0 && !playback_has_seek_due(playback))
        playback->steps_done = playback->seeks[0].steps_before;
    playback_action action = playback_interrupt(playback, seek_index);
    uv_mutex_unlock(&playback->lock);
    return action;
}

static void playback_unlock_changed(playback_control *playback) {
    uv_cond_broadcast(&playback->changed);
    uv_mutex_unlock(&playback->lock);
}

void playback_expect_deliveries(playback_control *playback) {
    playback->expects_deliveries = true;
}

playback_decision playback_admit(playback_control *playback) {
    uv_mutex_lock(&playback->lock);
    uint64_t number = playback->delivered + playback->dropped;
    if (playback->is_paused && playback->has_ended)
        playback_cancel_undecided(playback);
    if (!playback->is_paused && number == playback->decided)
        playback->decided++;
    playback_decision decision = number == playback->decided ? PLAYBACK_HOLD : PLAYBACK_SEND;
    if (playback->cancelled & frame_bit(number)) {
        playback->cancelled &= ~frame_bit(number);
        playback->dropped++;
        uv_cond_broadcast(&playback->changed);
        decision = PLAYBACK_DROP;
    }
    uv_mutex_unlock(&playback->lock);
    return decision;
}

/* Each side writes its own atomic and then reads the other's, so one of them sees both. */
void playback_deliver(playback_control *playback, int64_t index) {
    atomic_store_explicit(&playback->last_index, index, memory_order_relaxed);
    playback->delivered++;
    if (playback->is_draining) {
        uv_mutex_lock(&playback->lock);
        playback_unlock_changed(playback);
    }
}

static playback_status playback_make_status(const playback_control *playback) {
    uint64_t delivered = playback->delivered, gone = delivered + playback->dropped;
    uint64_t coming = playback->is_paused ? playback->decided : playback->released;
    return (playback_status){
        .is_paused = playback->is_paused,
        .has_ended = playback->has_ended,
        .speed = playback->settings.is_camera ? 1 : playback->pace.speed,
        .steps_left = playback->has_ended ? 0 : playback->steps_asked - playback->steps_done,
        .in_flight = playback->released - gone,
        .pending = coming - gone - (uint64_t)__builtin_popcountll(playback->cancelled),
        .delivered = delivered,
        .last_index = playback->last_index,
    };
}

static void playback_finish_command(playback_control *playback) {
    playback->after_command = playback_make_status(playback);
    playback_unlock_changed(playback);
}

void playback_stop(playback_control *playback) {
    uv_mutex_lock(&playback->lock);
    playback->has_ended = true;
    playback_unlock_changed(playback);
}

/* Holds the lock only if it succeeds. */
static bool playback_lock_running(playback_control *playback, error *error) {
    uv_mutex_lock(&playback->lock);
    if (!playback->has_ended)
        return true;
    uv_mutex_unlock(&playback->lock);
    return error_set(error, ERROR_CONFIG, "the run is ending, so only status and stop are left");
}

static bool playback_set_paused(playback_control *playback, bool is_paused, error *error) {
    if (!playback_lock_running(playback, error))
        return false;
    if (playback->is_paused != is_paused)
        pace_resume(&playback->pace, playback->pace.speed);
    playback->is_paused = is_paused;
    playback->steps_done = playback->steps_asked;
    playback_finish_command(playback);
    return true;
}

bool playback_pause(playback_control *playback, error *error) {
    return playback_set_paused(playback, true, error);
}

bool playback_play(playback_control *playback, error *error) {
    return playback_set_paused(playback, false, error);
}

bool playback_step(playback_control *playback, int64_t count, error *error) {
    if (!playback_lock_running(playback, error))
        return false;
    playback->is_paused = true;
    for (; count > 0 && playback->decided < playback->released; count--)
        playback->decided++;
    playback->steps_asked += count;
    playback_finish_command(playback);
    return true;
}

bool playback_seek(playback_control *playback, int64_t index, error *error) {
    const playback_settings *settings = &playback->settings;
    if (!settings->can_seek)
        return error_set(error, ERROR_CONFIG, "cannot seek in %s; record it, and seek in the recording",
                         settings->is_camera ? "a camera's stream" : "a stream of unknown length");
    if (index < settings->first_index || index >= settings->end_index)
        return error_set(error, ERROR_CONFIG,
                         "cannot seek to frame %" PRId64 ": this run plays frames %" PRId64 " to %" PRId64,
                         index, settings->first_index, settings->end_index - 1);
    if (!playback_lock_running(playback, error))
        return false;
    /* With no step between them, the later seek replaces the earlier. */
    if (playback->seek_count > 0 &&
        playback->seeks[playback->seek_count - 1].steps_before == playback->steps_asked)
        playback->seek_count--;
    bool has_room = playback->seek_count < PLAYBACK_MAX_SEEKS;
    if (has_room)
        playback->seeks[playback->seek_count++] = (seek){index, playback->steps_asked};
    playback_cancel_undecided(playback);
    playback_finish_command(playback);
    return has_room ||
           error_set(error, ERROR_CONFIG,
                     "%d seeks are waiting for their steps already; wait until frames_pending is 0",
                     PLAYBACK_MAX_SEEKS);
}

bool playback_reset(playback_control *playback, error *error) {
    if (!playback_lock_running(playback, error))
        return false;
    if (playback->reset_count > 0 && playback->resets[playback->reset_count - 1] == playback->steps_asked)
        playback->reset_count--;
    bool has_room = playback->reset_count < PLAYBACK_MAX_SEEKS;
    if (has_room)
        playback->resets[playback->reset_count++] = playback->steps_asked;
    playback_finish_command(playback);
    return has_room ||
           error_set(error, ERROR_CONFIG,
                     "%d resets are waiting for their steps already; wait until frames_pending is 0",
                     PLAYBACK_MAX_SEEKS);
}

bool playback_set_speed(playback_control *playback, double speed, error *error) {
    if (playback->settings.is_camera)
        return error_set(error, ERROR_CONFIG, "a camera sets its own pace, so its speed cannot be changed");
    if (!playback_lock_running(playback, error))
        return false;
    if (speed != playback->pace.speed)
        pace_resume(&playback->pace, speed);
    playback_finish_command(playback);
    return true;
}

playback_status playback_read_status(playback_control *playback) {
    uv_mutex_lock(&playback->lock);
    playback_status status = playback_make_status(playback);
    uv_mutex_unlock(&playback->lock);
    return status;
}

playback_status playback_read_status_after_command(playback_control *playback) {
    uv_mutex_lock(&playback->lock);
    playback_status status = playback->after_command;
    uv_mutex_unlock(&playback->lock);
    return status;
}
