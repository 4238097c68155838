#include "wire/recording_file.h"

#include <stdlib.h>
#include <string.h>

#include "slamd.pb-c.h"
#include "wire/rig_message.h"
#include "wire/unpack.h"

#define SESSIONS_MAX_BYTES ((size_t)32 << 20)
#define SESSION_OVERHEAD_BYTES 512 /* so that the limit holds for empty ones too */

typedef struct frame_entry {
    frame_stamp stamp;
    size_t first_locator; /* one follows for each of its topics */
    topic_set topics;
    int session;
    bool follows_gap;
} frame_entry;

struct recording_file {
    mcap_reader *reader;
    recording_info info;
    error damage;
    bool is_out_of_memory;
    frame_entry *frames;
    mcap_locator *locators;
    size_t locator_count;
    recorded_session *sessions;
    Slamd__V1__Session **parsed_sessions;
    size_t session_bytes;
    uint64_t first_log_time_ns, last_log_time_ns;
    uint64_t bad_message_count;
    uint64_t passed_gap_count; /* recording_gap_count at the latest frame */
};

struct recording_file_cursor {
    const recording_file *recording;
    mcap_cursor *cursors[TOPIC_COUNT]; /* more than one is used only if a tool has split frames over chunks */
};

/* TOPIC_COUNT for a channel that another tool, or a later release, has added. */
static topic_id channel_topic(const mcap_channel *channel) {
    topic_id topic = topic_find(channel->topic);
    return topic < TOPIC_COUNT && strcmp(channel->schema_name, TOPICS[topic].type) == 0 ? topic : TOPIC_COUNT;
}

static topic_set file_topics(const mcap_info *file) {
    topic_set topics = 0;
    for (int i = 0; i < file->channel_count; i++)
        topics |= 1U << channel_topic(file->channels[i]);
    return topics & ~(1U << TOPIC_COUNT);
}

/* Tools that filter a file may leave its metadata out. */
bool recording_is_own(const mcap_reader *reader) {
    return mcap_metadata(reader, RECORDING_METADATA, RECORDING_VERSION_KEY) ||
           topic_in(file_topics(mcap_describe(reader)), TOPIC_SESSION);
}

static bool recording_check_version(recording_file *recording, error *error) {
    const char *text = mcap_metadata(recording->reader, RECORDING_METADATA, RECORDING_VERSION_KEY);
    char *end = "";
    long version = text ? strtol(text, &end, 10) : 1;
    if (*end || version < 1 || version > RECORDING_VERSION)
        return error_set(error, ERROR_INPUT,
                         "'%s' is a recording in format version %.20s, but slamd " SLAMD_VERSION
                         " reads only up to version %d; use a later slamd",
                         recording->info.file->path, text, RECORDING_VERSION);
    recording->info.version = (int)version;
    return true;
}

static void recording_set_damage(recording_file *recording, uint64_t offset, const char *cause) {
    mcap_info damaged = {.path = recording->info.file->path, .damage = cause, .damage_offset = offset};
    if (recording->info.damage)
        return;
    mcap_format_damage(&damaged, &recording->damage);
    recording->info.damage = recording->damage.message;
}

static uint64_t recording_gap_count(const recording_file *recording) {
    return recording->info.file->gap_count + recording->bad_message_count;
}

/* Makes room for one more item in an array that doubles; NULL, with the array as it was, if memory is out. */
static void *array_extend(void *items, size_t count, size_t size) {
    return count & (count - 1) ? items : reallocarray(items, count ? 2 * count : 1, size);
}

static bool session_has_known_state(const Slamd__V1__Session *session) {
    return session->state >= SLAMD__V1__SESSION__STATE__RUNNING &&
           session->state <= SLAMD__V1__SESSION__STATE__FAILED;
}

static const char *recording_refuse_memory(recording_file *recording) {
    recording->is_out_of_memory = true;
    return OUT_OF_MEMORY;
}

static bool recording_grow_sessions(recording_file *recording) {
    size_t count = (size_t)recording->info.session_count;
    recorded_session *sessions = array_extend(recording->sessions, count, sizeof *sessions);
    if (sessions)
        recording->info.sessions = recording->sessions = sessions;
    Slamd__V1__Session **parsed = array_extend(recording->parsed_sessions, count, sizeof(void *));
    if (parsed)
        recording->parsed_sessions = parsed;
    return sessions && parsed;
}

/* This and recording_add_message return the cause of damage, or NULL. */
static const char *recording_add_session(recording_file *recording, byte_view data);

/* A first Session that was lost to damage is made from the last, which has the same id, rig and config. */
static void recording_restore_first_session(recording_file *recording, Slamd__V1__Session last) {
    last.state = SLAMD__V1__SESSION__STATE__RUNNING;
    last.frames_published = last.frames_skipped = 0;
    last.error = "";
    uint8_t *bytes = malloc(slamd__v1__session__get_packed_size(&last));
    if (bytes)
        recording_add_session(recording, (byte_view){bytes, slamd__v1__session__pack(&last, bytes)});
    else
        recording_refuse_memory(recording);
    free(bytes);
}

static const char *recording_add_session(recording_file *recording, byte_view data) {
    recording->session_bytes += data.size + SESSION_OVERHEAD_BYTES;
    if (recording->session_bytes > SESSIONS_MAX_BYTES)
        return "its Sessions pass the limit of 32 MiB";
    Slamd__V1__Session *parsed = slamd__v1__session__unpack(NULL, data.size, data.bytes);
    rig rig;
    if (!parsed || !session_has_known_state(parsed) || !rig_from_message(parsed->rig, &rig)) {
        slamd__v1__session__free_unpacked(parsed, NULL);
        return "a Session is malformed";
    }
    if (recording->info.session_count == 0 && recording->info.frame_count > 0 &&
        parsed->state != SLAMD__V1__SESSION__STATE__RUNNING)
        recording_restore_first_session(recording, *parsed);
    void *copy = recording_grow_sessions(recording) ? calloc(data.size, 1) : NULL;
    if (!copy) {
        slamd__v1__session__free_unpacked(parsed, NULL);
        return recording_refuse_memory(recording);
    }
    int place = recording->info.session_count++;
    if (place == 0)
        recording->info.order = unpack_order(data.bytes, data.size);
    recording->parsed_sessions[place] = parsed;
    recording->sessions[place] = (recorded_session){
        .message = {memcpy(copy, data.bytes, data.size), data.size},
        .id = parsed->id,
        .slamd_version = parsed->slamd_version,
        .device = parsed->device,
        .config_yaml = parsed->config_yaml,
        .rig = rig,
        .report = {(session_state)parsed->state, parsed->frames_published, parsed->frames_skipped,
                   parsed->error[0] ? parsed->error : NULL},
    };
    return NULL;
}

/* Frame is field 1, and comes first. Parsing it alone avoids a copy of the whole message. */
static bool stamp_parse(byte_view data, frame_stamp *stamp) {
    enum { FRAME_TAG = 1 << 3 | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED, ONE_BYTE_LENGTHS = 128 };
    if (data.size < 2 || data.bytes[0] != FRAME_TAG || data.bytes[1] >= ONE_BYTE_LENGTHS ||
        data.bytes[1] > data.size - 2)
        return false;
    Slamd__V1__Frame *frame = slamd__v1__frame__unpack(NULL, data.bytes[1], data.bytes + 2);
    if (!frame)
        return false;
    *stamp = (frame_stamp){frame->index, frame->time_ns};
    slamd__v1__frame__free_unpacked(frame, NULL);
    return true;
}

/* After a seek the same index can come twice in a row, which the order of the topics shows. Where the first
 * Session is lost, only a repeated topic does. */
static bool frame_may_continue(const recording_info *info, const frame_entry *frame, topic_id topic) {
    return !(frame->topics & (1U << topic | (info->session_count ? topics_after(&info->order, topic) : 0)));
}

static frame_entry *recording_frame_for(recording_file *recording, topic_id topic, frame_stamp stamp,
                                        uint64_t log_time_ns) {
    recording_info *info = &recording->info;
    frame_entry *last = info->frame_count > 0 ? &recording->frames[info->frame_count - 1] : NULL;
    if (last && last->stamp.index == stamp.index && frame_may_continue(info, last, topic))
        return last;
    frame_entry *frames = array_extend(recording->frames, info->frame_count, sizeof *frames);
    if (!frames)
        return NULL;
    recording->frames = frames;
    if (info->frame_count == 0)
        recording->first_log_time_ns = log_time_ns;
    recording->last_log_time_ns = log_time_ns;
    frames[info->frame_count] = (frame_entry){
        .stamp = stamp,
        .first_locator = recording->locator_count,
        .session = info->session_count > 0 ? info->session_count - 1 : 0,
        .follows_gap = recording_gap_count(recording) > recording->passed_gap_count,
    };
    recording->passed_gap_count = recording_gap_count(recording);
    return &frames[info->frame_count++];
}

static const char *recording_add_message(recording_file *recording, topic_id topic,
                                         const mcap_message *message, frame_stamp stamp) {
    if (recording->info.session_count == 0 && recording_gap_count(recording) == 0)
        return "a frame comes before any Session";
    mcap_locator *locators = array_extend(recording->locators, recording->locator_count, sizeof *locators);
    if (locators)
        recording->locators = locators;
    frame_entry *frame = locators ? recording_frame_for(recording, topic, stamp, message->log_time_ns) : NULL;
    if (!frame)
        return recording_refuse_memory(recording);
    frame->topics |= 1U << topic;
    locators[recording->locator_count++] = message->locator;
    return NULL;
}

static bool recording_visit(void *context, const mcap_message *message, error *error) {
    recording_file *recording = context;
    topic_id topic = channel_topic(message->channel);
    if (topic == TOPIC_COUNT)
        return true;
    frame_stamp stamp;
    const char *cause = topic == TOPIC_SESSION ? recording_add_session(recording, message->data)
                        : stamp_parse(message->data, &stamp)
                            ? recording_add_message(recording, topic, message, stamp)
                            : "a message does not start with its Frame";
    if (recording->is_out_of_memory)
        return error_out_of_memory(error);
    if (cause) {
        recording_set_damage(recording, message->locator.offset, cause);
        recording->bad_message_count++;
        return true;
    }
    recording->info.tallies[topic].count++;
    recording->info.tallies[topic].bytes += message->data.size;
    if (topic == TOPIC_POSE)
        pose_tally_add_message(&recording->info.poses, message->data);
    return true;
}

typedef struct listing {
    recording_file *recording;
    mcap_cursor *cursor;
    byte_view stamps;
    topic_tally samples[TOPIC_COUNT];
} listing;

/* Each frame has a log time of its own. Sizes are sampled at doubling intervals, and Sessions are all read.
 */
static bool listing_visit(void *context, const mcap_message *listed, error *error) {
    listing *listing = context;
    recording_file *recording = listing->recording;
    topic_id topic = channel_topic(listed->channel);
    if (topic == TOPIC_COUNT)
        return true;
    topic_tally *tally = &recording->info.tallies[topic], *sample = &listing->samples[topic];
    mcap_message message = *listed;
    if (topic == TOPIC_SESSION || (tally->count & (tally->count - 1)) == 0) {
        if (!mcap_read(listing->cursor, listed->locator, &message, error))
            return false;
        *sample = (topic_tally){sample->count + 1, sample->bytes + message.data.size};
    }
    tally->bytes = ++tally->count * (sample->bytes / sample->count);
    if (topic == TOPIC_SESSION)
        return !recording_add_session(recording, message.data);
    size_t count = recording->info.frame_count;
    size_t position = count - (count > 0 && listed->log_time_ns == recording->last_log_time_ns);
    frame_stamp stamp;
    if (position >= listing->stamps.size / sizeof stamp)
        return false;
    memcpy(&stamp, listing->stamps.bytes + position * sizeof stamp, sizeof stamp);
    return !recording_add_message(recording, topic, listed, stamp);
}

/* False if anything is wrong, such as stamps that a tool has kept after it removed frames. */
static bool recording_list(recording_file *recording) {
    mcap_cursor *stamp_cursor = mcap_cursor_open(recording->reader);
    listing listing = {.recording = recording, .cursor = mcap_cursor_open(recording->reader)};
    bool is_listed = stamp_cursor && listing.cursor &&
                     mcap_read_attachment(stamp_cursor, RECORDING_STAMPS, &listing.stamps) &&
                     mcap_list(recording->reader, listing_visit, &listing, &(error){0}) &&
                     !recording->info.file->damage &&
                     recording->info.frame_count * sizeof(frame_stamp) == listing.stamps.size;
    mcap_cursor_close(listing.cursor);
    mcap_cursor_close(stamp_cursor);
    return is_listed;
}

static void recording_forget(recording_file *recording) {
    for (int i = 0; i < recording->info.session_count; i++) {
        slamd__v1__session__free_unpacked(recording->parsed_sessions[i], NULL);
        free((void *)recording->sessions[i].message.bytes);
    }
    free(recording->parsed_sessions);
    free(recording->sessions);
    free(recording->locators);
    free(recording->frames);
    *recording = (recording_file){
        .reader = recording->reader,
        .info = {.file = recording->info.file, .version = recording->info.version, .order = SENDING_ORDER}};
}

/* False if memory is out. */
static bool recording_scan(recording_file *recording) {
    recording_info *info = &recording->info;
    const mcap_info *file = info->file;
    if (!mcap_scan(recording->reader, recording_visit, recording, &(error){0}))
        return false;
    if (file->damage)
        recording_set_damage(recording, file->damage_offset, file->damage);
    info->has_lost_frames = file->has_lost_messages || recording->bad_message_count > 0;
    if (info->session_count == 0) { /* frames mean nothing without the rig */
        info->frame_count = 0;
        info->poses = (pose_tally){0};
    }
    return true;
}

static bool recording_check_origin(const recording_file *recording, error *error) {
    const char *path = recording->info.file->path;
    return recording_is_own(recording->reader) ||
           error_set(
               error, ERROR_INPUT,
               "'%s' is an MCAP file, but not a slamd recording; if it is a bag, play it with `slamd %s`",
               path, path);
}

static bool recording_load(recording_file *recording, uint64_t large_bytes, error *error) {
    recording_info *info = &recording->info;
    const mcap_info *file = info->file = mcap_describe(recording->reader);
    if (!recording_check_version(recording, error) ||
        (file->channel_count > 0 && !recording_check_origin(recording, error)))
        return false;
    if (file->file_bytes < large_bytes || !recording_list(recording)) {
        recording_forget(recording);
        if (!recording_scan(recording))
            return error_out_of_memory(error);
    }
    info->first_log_time_ns = recording->first_log_time_ns;
    uint64_t duration_ns = recording->last_log_time_ns - recording->first_log_time_ns;
    info->duration_ns = duration_ns <= INT64_MAX ? (int64_t)duration_ns : 0;
    info->topics = file_topics(file);
    if (info->damage && file->channel_count == 0 && !recording_is_own(recording->reader))
        return error_set(error, ERROR_INPUT, "%s; nothing in it can be read", info->damage);
    return recording_check_origin(recording, error) && recording_check_version(recording, error);
}

recording_file *recording_file_open(const char *path, uint64_t large_bytes, error *error) {
    recording_file *recording = calloc(1, sizeof *recording);
    if (!recording) {
        error_format(error, ERROR_DEVICE, OUT_OF_MEMORY);
        return NULL;
    }
    recording->reader = mcap_open_quickly(path, error);
    if (recording->reader && recording_load(recording, large_bytes, error))
        return recording;
    recording_file_close(recording);
    return NULL;
}

void recording_file_suspend(recording_file *recording) {
    mcap_suspend(recording->reader);
}

void recording_file_close(recording_file *recording) {
    if (!recording)
        return;
    recording_forget(recording);
    mcap_close(recording->reader);
    free(recording);
}

const recording_info *recording_file_describe(const recording_file *recording) {
    return &recording->info;
}

frame_stamp recording_file_stamp(const recording_file *recording, int64_t position) {
    return recording->frames[position].stamp;
}

bool recording_file_has_gap_before(const recording_file *recording, int64_t position) {
    return recording->info.has_lost_frames &&
           (position < recording->info.frame_count
                ? recording->frames[position].follows_gap
                : recording_gap_count(recording) > recording->passed_gap_count);
}

recording_file_cursor *recording_file_cursor_open(const recording_file *recording) {
    recording_file_cursor *cursor = calloc(1, sizeof *cursor);
    if (!cursor)
        return NULL;
    cursor->recording = recording;
    for (int i = 0; i < TOPIC_COUNT; i++) {
        cursor->cursors[i] = mcap_cursor_open(recording->reader);
        if (!cursor->cursors[i]) {
            recording_file_cursor_close(cursor);
            return NULL;
        }
    }
    return cursor;
}

void recording_file_cursor_close(recording_file_cursor *cursor) {
    for (int i = 0; cursor && i < TOPIC_COUNT; i++)
        mcap_cursor_close(cursor->cursors[i]);
    free(cursor);
}

bool recording_file_read(recording_file_cursor *cursor, int64_t position, recorded_frame *frame,
                         error *error) {
    const frame_entry *entry = &cursor->recording->frames[position];
    const mcap_locator *first = &cursor->recording->locators[entry->first_locator], *locator = first;
    mcap_cursor **reading = cursor->cursors;
    *frame = (recorded_frame){
        .position = position, .stamp = entry->stamp, .session = entry->session, .topics = entry->topics};
    for (topic_set left = entry->topics; left;) {
        reading += locator > first && locator->offset != locator[-1].offset;
        mcap_message message;
        if (!mcap_read(*reading, *locator++, &message, error))
            return false;
        topic_id topic = channel_topic(message.channel);
        if (!topic_in(left, topic))
            return error_set(error, ERROR_INPUT, "'%s' has a damaged index; `slamd info` says where",
                             cursor->recording->info.file->path);
        frame->messages[topic] = message.data;
        left &= ~(1U << topic);
    }
    return true;
}
