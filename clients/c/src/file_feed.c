/* Messages from a recording, with each Session at its place among the frames. */
#include "feed.h"
#include "wire/recording.h"

typedef struct file_feed {
    recording *recording;
    recording_cursor *cursor;
    recorded_frame frame; /* its `topics` are those that are still to be handed out */
    int64_t frames_read;
    int sessions_read;
    error read_failure; /* the first; ERROR_NONE until then */
} file_feed;

static slamd_status file_open(void *state, const char *path, const slamd_options *options, error *error) {
    (void)options;
    file_feed *feed = state;
    feed->recording = recording_open(path, error);
    if (!feed->recording)
        return SLAMD_BAD_FILE;
    feed->cursor = recording_cursor_open(feed->recording);
    if (feed->cursor)
        return SLAMD_OK;
    error_format(error, ERROR_DEVICE, OUT_OF_MEMORY);
    return SLAMD_NO_RESOURCES;
}

static void file_close(void *state) {
    file_feed *feed = state;
    recording_cursor_close(feed->cursor);
    recording_close(feed->recording);
}

/* Leaves `frame` without topics at the end. */
static void file_read_frame(file_feed *feed) {
    error error;
    while (!feed->frame.topics && feed->frames_read < recording_describe(feed->recording)->frame_count) {
        if (recording_read(feed->cursor, feed->frames_read++, &feed->frame, &error))
            return;
        feed->frame.topics = 0;
        if (feed->read_failure.code == ERROR_NONE)
            feed->read_failure = error;
    }
}

static slamd_status file_receive(void *state, int64_t deadline_ms, feed_message *message, error *error) {
    (void)deadline_ms;
    file_feed *feed = state;
    recorded_frame *frame = &feed->frame;
    const recording_info *info = recording_describe(feed->recording);
    /* The first Session comes without a frame being read, since the first frame may be damaged. */
    if (feed->sessions_read > 0)
        file_read_frame(feed);
    bool has_read_failed = feed->read_failure.code != ERROR_NONE;
    /* After a loss the last Session is left out, since it would end the stream as if all was well. */
    bool omits_last = (has_read_failed || info->has_lost_frames) && info->session_count > 1;
    if (feed->sessions_read < (frame->topics ? frame->session + 1 : info->session_count - omits_last)) {
        *message = (feed_message){.topic = TOPIC_SESSION,
                                  .body = info->sessions[feed->sessions_read++].message,
                                  .offered = info->topics};
        return SLAMD_OK;
    }
    if (frame->topics) {
        topic_id topic = topics_first(&info->order, frame->topics);
        frame->topics &= ~(1U << topic);
        *message = (feed_message){.topic = topic, .body = frame->messages[topic]};
        return SLAMD_OK;
    }
    if (has_read_failed || info->damage)
        error_format(error, ERROR_INPUT, "%s; only its whole frames were delivered",
                     has_read_failed ? feed->read_failure.message : info->damage);
    else
        error_format(error, ERROR_INPUT,
                     "'%s' ends before its session does; only the frames up to there can be read",
                     info->file->path);
    return SLAMD_DAMAGED;
}

const feed_kind FILE_FEED = {
    .state_bytes = sizeof(file_feed), .open = file_open, .close = file_close, .receive = file_receive};
