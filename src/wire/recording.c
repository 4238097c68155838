/* Joins the files of a recording. Each starts and ends with a Session of its own, so that it opens alone, and
 * those between two files are left out here. */
#include "wire/recording.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "base/split_names.h"
#include "wire/recording_file.h"

/* A smaller recording is checked whole in a moment, which tells of damage before a replay starts. */
#define LARGE_BYTES (32 << 20)

typedef struct part {
    recording_file *file;
    int64_t first_position;
    int first_session; /* in the whole recording's, the one in effect at its start */
    bool follows_gap;
} part;

struct recording {
    part *parts; /* those that could be opened */
    int part_count;
    recording_info info;
    mcap_info file;
    recorded_session *sessions;
    error damage;
    bool is_in_gap; /* frames are lost since the last that was found */
    bool lacks_end; /* the last file that had a frame is cut short, which is a gap if more frames follow */
    char path[];
};

struct recording_cursor {
    const recording *recording;
    const part *part;
    recording_file_cursor *cursor; /* of that part */
};

static void recording_note_damage(recording *recording, const char *damage) {
    if (!damage || recording->info.damage)
        return;
    error_format(&recording->damage, ERROR_INPUT, "%s", damage);
    recording->info.damage = recording->damage.message;
}

static void recording_note_loss(recording *recording, const char *damage) {
    recording_note_damage(recording, damage);
    recording->info.has_lost_frames = recording->is_in_gap = true;
}

static bool session_has_ended(const recorded_session *session) {
    return session->report.state != SESSION_RUNNING;
}

static bool recording_join_sessions(recording *recording, part *part, bool is_last, error *error) {
    const recording_info *own = recording_file_describe(part->file);
    recording_info *info = &recording->info;
    int count = info->session_count, first = 0, end = own->session_count;
    if (end == 0)
        return true;
    if (count > 0 && strcmp(own->sessions[0].id, info->sessions[0].id) != 0)
        return error_set(error, ERROR_INPUT, "'%s' is of another run than the parts before it; move it away",
                         own->file->path);
    first += count > 0 && !session_has_ended(&own->sessions[0]) &&
             strcmp(own->sessions[0].device, info->sessions[count - 1].device) == 0;
    end -= !is_last && session_has_ended(&own->sessions[end - 1]);
    recorded_session *sessions =
        reallocarray(recording->sessions, (size_t)count + own->session_count, sizeof *sessions);
    if (!sessions)
        return error_out_of_memory(error);
    memcpy(sessions + count, own->sessions + first, (size_t)(end - first) * sizeof *sessions);
    info->sessions = recording->sessions = sessions;
    info->session_count += end - first;
    info->order = count == 0 ? own->order : info->order;
    part->first_session = count - first;
    return true;
}

static void recording_join_frames(recording *recording, part *part) {
    const recording_info *own = recording_file_describe(part->file);
    recording_info *info = &recording->info;
    part->first_position = info->frame_count;
    if (own->frame_count > 0) {
        if (recording->lacks_end)
            recording_note_loss(recording, "a file of the recording ends before its session does");
        part->follows_gap = recording->is_in_gap;
        recording->is_in_gap = false;
        if (info->frame_count == 0)
            info->first_log_time_ns = own->first_log_time_ns;
        uint64_t duration_ns = own->first_log_time_ns - info->first_log_time_ns + (uint64_t)own->duration_ns;
        info->duration_ns = duration_ns <= INT64_MAX ? (int64_t)duration_ns : 0;
        info->frame_count += own->frame_count;
    }
    recording_note_damage(recording, own->damage);
    info->has_lost_frames |= own->has_lost_frames;
    recording->is_in_gap |= recording_file_has_gap_before(part->file, own->frame_count);
    recording->lacks_end = (recording->lacks_end && own->frame_count == 0) || own->session_count == 0 ||
                           !session_has_ended(&own->sessions[own->session_count - 1]);
}

static void recording_join_totals(recording *recording, const recording_info *own) {
    recording_info *info = &recording->info;
    if (info->file_count++ == 0) {
        recording->file = *own->file;
        recording->file.path = recording->path;
        info->version = own->version;
    } else {
        recording->file.file_bytes += own->file->file_bytes;
        recording->file.compressions |= own->file->compressions;
    }
    info->topics |= own->topics;
    for (topic_id topic = 0; topic < TOPIC_COUNT; topic++) {
        info->tallies[topic].count += own->tallies[topic].count;
        info->tallies[topic].bytes += own->tallies[topic].bytes;
    }
    pose_tally_merge(&info->poses, &own->poses);
}

static uint64_t path_size(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 ? (uint64_t)status.st_size : 0;
}

/* Of several files, one that cannot be read costs only its own frames. */
static bool recording_add_file(recording *recording, const split_files *files, int place,
                               uint64_t large_bytes, error *error) {
    const char *path = files->paths[place];
    bool is_last = place == files->count - 1;
    if (place > 0 && split_part_number(path) != split_part_number(files->paths[place - 1]) + 1) {
        error_format(error, ERROR_INPUT, "the part before '%s' is missing", path);
        recording_note_loss(recording, error->message);
    }
    recording_file *file = recording_file_open(path, large_bytes, error);
    if (!file && (error->code != ERROR_INPUT || (is_last && recording->part_count == 0)))
        return false;
    if (!file) {
        /* A run that is killed as it starts a file leaves that empty. */
        (is_last && path_size(path) == 0 ? recording_note_damage : recording_note_loss)(recording,
                                                                                        error->message);
        return true;
    }
    if (files->count > 1)
        recording_file_suspend(file);
    part *part = &recording->parts[recording->part_count++];
    part->file = file;
    recording_join_totals(recording, recording_file_describe(file));
    recording_join_frames(recording, part);
    return recording_join_sessions(recording, part, is_last, error);
}

static bool recording_load(recording *recording, const split_files *files, uint64_t large_bytes,
                           error *error) {
    recording->info = (recording_info){.file = &recording->file, .order = SENDING_ORDER};
    recording->parts = calloc((size_t)files->count, sizeof(part));
    if (!recording->parts)
        return error_out_of_memory(error);
    uint64_t bytes = 0;
    for (int i = 0; i < files->count; i++)
        bytes += path_size(files->paths[i]);
    for (int i = 0; i < files->count; i++)
        if (!recording_add_file(recording, files, i, bytes >= large_bytes ? 0 : UINT64_MAX, error))
            return false;
    return true;
}

recording *recording_open_checking(const char *path, uint64_t large_bytes, error *error) {
    recording *recording = calloc(1, sizeof *recording + strlen(path) + 1);
    if (!recording) {
        error_format(error, ERROR_DEVICE, OUT_OF_MEMORY);
        return NULL;
    }
    memcpy(recording->path, path, strlen(path) + 1);
    split_files files;
    bool is_open = split_find(path, &files, error) && recording_load(recording, &files, large_bytes, error);
    split_files_free(&files);
    if (is_open)
        return recording;
    recording_close(recording);
    return NULL;
}

recording *recording_open(const char *path, error *error) {
    return recording_open_checking(path, LARGE_BYTES, error);
}

void recording_close(recording *recording) {
    if (!recording)
        return;
    for (int i = 0; i < recording->part_count; i++)
        recording_file_close(recording->parts[i].file);
    free(recording->sessions);
    free(recording->parts);
    free(recording);
}

const recording_info *recording_describe(const recording *recording) {
    return &recording->info;
}

/* The last that starts at or before the position, which passes over those without frames. */
static const part *recording_part_at(const recording *recording, int64_t position) {
    int low = 0;
    for (int high = recording->part_count; high - low > 1;) {
        int middle = (low + high) / 2;
        *(recording->parts[middle].first_position <= position ? &low : &high) = middle;
    }
    return &recording->parts[low];
}

frame_stamp recording_stamp(const recording *recording, int64_t position) {
    const part *part = recording_part_at(recording, position);
    return recording_file_stamp(part->file, position - part->first_position);
}

bool recording_has_gap_before(const recording *recording, int64_t position) {
    if (position == recording->info.frame_count)
        return recording->is_in_gap;
    const part *part = recording_part_at(recording, position);
    return (position == part->first_position && part->follows_gap) ||
           recording_file_has_gap_before(part->file, position - part->first_position);
}

int64_t recording_find(const recording *recording, uint64_t index) {
    int64_t found = -1;
    uint64_t found_index = 0;
    for (int64_t position = 0; position < recording->info.frame_count; position++) {
        uint64_t own = recording_stamp(recording, position).index;
        if (own >= index && (found < 0 || own < found_index)) {
            found = position;
            found_index = own;
        }
    }
    return found;
}

static bool cursor_move(recording_cursor *cursor, const part *part) {
    recording_file_cursor_close(cursor->cursor);
    cursor->cursor = recording_file_cursor_open(part->file);
    cursor->part = cursor->cursor ? part : NULL;
    return cursor->cursor != NULL;
}

recording_cursor *recording_cursor_open(const recording *recording) {
    recording_cursor *cursor = calloc(1, sizeof *cursor);
    if (cursor && cursor_move(cursor, recording->parts)) {
        cursor->recording = recording;
        return cursor;
    }
    free(cursor);
    return NULL;
}

void recording_cursor_close(recording_cursor *cursor) {
    if (cursor)
        recording_file_cursor_close(cursor->cursor);
    free(cursor);
}

bool recording_read(recording_cursor *cursor, int64_t position, recorded_frame *frame, error *error) {
    const recording *recording = cursor->recording;
    const part *part = recording_part_at(recording, position);
    if (part != cursor->part && !cursor_move(cursor, part))
        return error_out_of_memory(error);
    if (!recording_file_read(cursor->cursor, position - part->first_position, frame, error))
        return false;
    int session = part->first_session + frame->session, last = recording->info.session_count - 1;
    frame->position = position;
    frame->session = session < last ? session : last;
    return true;
}
