#include "daemon/replay.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/meter.h"
#include "frontend/input_files.h"
#include "source/times.h"

enum { RATE_SAMPLE_FRAMES = 256 };

typedef struct replay {
    producer producer;
    recording *recording;
    recording_cursor *cursor;
    int64_t first_index, end_index; /* the Frame.index values that play */
    int64_t position;               /* of the next frame to look at */
    recorded_frame frame;           /* the one job's */
    _Atomic uint64_t read_count;
    atomic_bool is_frame_waiting;
    meter reading;
    error loss; /* the first damage that cost this replay a frame; ERROR_NONE until then */
} replay;

static bool replay_selects(const replay *replay, int64_t position) {
    uint64_t index = recording_stamp(replay->recording, position).index;
    return index >= (uint64_t)replay->first_index && index < (uint64_t)replay->end_index;
}

static void replay_note_loss(replay *replay, const char *damage) {
    if (replay->loss.code == ERROR_NONE)
        error_format(
            &replay->loss, ERROR_INPUT,
            "frames were lost, since %s. The replay went on with those that can be read; if there is "
            "another copy of the file, use that",
            damage);
}

/* Whether the frames that were lost before this position may be among those to play. */
static bool replay_selects_gap(const replay *replay, int64_t position) {
    const source_settings *settings = &replay->producer.config->source;
    bool is_last = position == recording_describe(replay->recording)->frame_count;
    uint64_t from = position > 0 ? recording_stamp(replay->recording, position - 1).index + 1 : 0;
    uint64_t to = is_last ? UINT64_MAX : recording_stamp(replay->recording, position).index;
    uint64_t end = settings->count < 0 ? UINT64_MAX : (uint64_t)replay->first_index + settings->count;
    return to < from || (from < end && (settings->first == 0 || to > (uint64_t)settings->first));
}

static bool replay_read_frame(replay *replay) {
    error error;
    meter_start(&replay->reading, clock_now_ns());
    bool is_read = recording_read(replay->cursor, replay->position, &replay->frame, &error);
    meter_stop(&replay->reading, clock_now_ns());
    if (!is_read && replay->loss.code == ERROR_NONE)
        log_warning("%s; going on with the frames that can be read", error.message);
    if (!is_read)
        replay_note_loss(replay, error.message);
    return is_read;
}

/* Reads the next selected frame that is whole. False at the end. */
static bool replay_read_next(replay *replay) {
    const recording_info *info = recording_describe(replay->recording);
    for (bool is_read = false; !is_read; replay->position++) {
        if (recording_has_gap_before(replay->recording, replay->position) &&
            replay_selects_gap(replay, replay->position))
            replay_note_loss(replay, info->damage);
        if (replay->position == info->frame_count)
            return false;
        is_read = replay_selects(replay, replay->position) && replay_read_frame(replay);
    }
    return true;
}

/* Reads before the frame is due, so that unpacking a chunk does not delay it. */
static playback_action replay_offer_next(replay *replay, int64_t *seek_index) {
    playback_control *playback = replay->producer.playback;
    if (!replay_read_next(replay))
        return playback_offer_end(playback, seek_index);
    replay->read_count++;
    replay->is_frame_waiting = true;
    playback_action action =
        playback_offer(playback, (int64_t)replay->frame.stamp.index, replay->frame.stamp.time_ns, seek_index);
    replay->is_frame_waiting = false;
    return action;
}

static bool replay_start(void *self, job *job, error *error) {
    replay *replay = self;
    int64_t seek_index = 0;
    playback_action action;
    while ((action = replay_offer_next(replay, &seek_index)) == PLAYBACK_SEEK)
        replay->position = recording_find(replay->recording, (uint64_t)seek_index);
    if (action != PLAYBACK_PLAY && replay->loss.code != ERROR_NONE)
        *error = replay->loss;
    if (action != PLAYBACK_PLAY)
        return false;
    job->index = (int64_t)replay->frame.stamp.index;
    job->start_ns = clock_now_ns();
    job->outputs = UINT_MAX; /* a recorded frame has all that it can have */
    job->hand_over(job, true);
    return true;
}

static bool replay_await_room(void *self, const job *job) {
    (void)job;
    replay *replay = self;
    return publisher_await_room(replay->producer.publisher, replay->frame.topics);
}

static bool replay_send(void *self, const job *job, error *error) {
    (void)job;
    replay *replay = self;
    return publisher_send_recorded(replay->producer.publisher, &replay->frame, error);
}

static void replay_halt(void *self) {
    replay *replay = self;
    playback_stop(replay->producer.playback);
}

static producer_status replay_read_status(void *self) {
    replay *replay = self;
    reader_status input = {
        .read = replay->read_count,
        .waiting = replay->is_frame_waiting,
        .decode_ns = meter_mean_ns(&replay->reading),
        .busy_ns = meter_busy_ns(&replay->reading, clock_now_ns()),
    };
    return (producer_status){.input = input};
}

static bool settings_check(const config *config, error *error) {
    if (config->source.loop)
        return error_set(error, ERROR_CONFIG,
                         "a replay cannot loop, since the indices and times in its bytes cannot rise; set "
                         "source.loop to false, and go back with `slamd ctl seek`");
    if (config->trajectory.path)
        return error_set(error, ERROR_CONFIG,
                         "a replay computes no poses, so it writes no trajectory; unset trajectory.path, or "
                         "give a recording with `images` as the input of a run");
    return true;
}

/* A run may have sought back, so the lowest and highest index can be anywhere in the file. */
static bool replay_select(replay *replay, error *error) {
    const source_settings *settings = &replay->producer.config->source;
    int64_t count = recording_describe(replay->recording)->frame_count, lowest = INT64_MAX, highest = -1;
    for (int64_t position = 0; position < count; position++) {
        uint64_t recorded = recording_stamp(replay->recording, position).index;
        int64_t index = recorded < INT64_MAX ? (int64_t)recorded : INT64_MAX - 1;
        lowest = index < lowest ? index : lowest;
        highest = index > highest ? index : highest;
    }
    if (count == 0)
        return true;
    if (settings->first > highest)
        return error_set(error, ERROR_INPUT,
                         "source.first is %" PRId64 ", but %s holds frames %" PRId64 " to %" PRId64,
                         settings->first, replay->producer.input, lowest, highest);
    replay->first_index = settings->first > lowest ? settings->first : lowest;
    bool is_cut = settings->count >= 0 && settings->count <= highest - replay->first_index;
    replay->end_index = is_cut ? replay->first_index + settings->count : highest + 1;
    for (int64_t position = 0; position < count; position++)
        replay->producer.frame_count += replay_selects(replay, position);
    return true;
}

static double replay_rate_hz(const replay *replay) {
    int64_t times_ns[RATE_SAMPLE_FRAMES] = {0}, count = 0;
    for (; count < RATE_SAMPLE_FRAMES && count < recording_describe(replay->recording)->frame_count; count++)
        times_ns[count] = recording_stamp(replay->recording, count).time_ns;
    int64_t step_ns = times_typical_step(times_ns, (size_t)count, sizeof *times_ns);
    return step_ns > 0 ? (double)NS_PER_S / (double)step_ns : replay->producer.config->source.rate_hz;
}

static bool replay_prepare(replay *replay, error *error) {
    producer *producer = &replay->producer;
    const recording_info *info = recording_describe(replay->recording);
    if (info->session_count == 0 && info->has_lost_frames)
        return error_set(error, ERROR_INPUT, "%s; no Session is left, so there is nothing to replay",
                         info->damage);
    if (info->session_count == 0)
        return error_set(error, ERROR_INPUT, "%s ends before its first frame, so there is nothing to replay",
                         producer->input);
    if (!replay_select(replay, error))
        return false;
    double rate_hz = replay_rate_hz(replay);
    log_info("replaying %s: %" PRId64 " frame%s at %.3g Hz", producer->input, producer->frame_count,
             producer->frame_count == 1 ? "" : "s", rate_hz);
    if (info->damage)
        log_warning("%s; replaying the frames that can be read", info->damage);
    producer->session_id = info->sessions[0].id;
    producer->playback = playback_open(&(playback_settings){
        .speed = producer->config->source.speed,
        .rate_hz = rate_hz,
        .first_index = replay->first_index,
        .end_index = replay->end_index,
        .can_seek = true,
        .checks_clock = true,
    });
    replay->cursor = memory_require(recording_cursor_open(replay->recording));
    producer->publisher = publisher_open_replay(producer->config, replay->recording, error);
    return producer->publisher != NULL;
}

producer *replay_open(const config *config, const char *path, error *error) {
    replay *replay = memory_zeroed(1, sizeof *replay);
    replay->producer = (producer){
        .self = replay,
        .config = config,
        .job_count = 1,
        .input = path,
        .start = replay_start,
        .await_room = replay_await_room,
        .send = replay_send,
        .halt = replay_halt,
        .read_status = replay_read_status,
    };
    bool may_start = settings_check(config, error) &&
                     input_files_check_run(&(input_files){.config = config, .paths = {path}}, error);
    replay->recording = may_start ? recording_open(path, error) : NULL;
    if (replay->recording && replay_prepare(replay, error))
        return &replay->producer;
    replay_close(&replay->producer);
    return NULL;
}

void replay_close(producer *producer) {
    replay *replay = producer->self;
    publisher_close(producer->publisher);
    playback_close(producer->playback);
    recording_cursor_close(replay->cursor);
    recording_close(replay->recording);
    free(replay);
}
