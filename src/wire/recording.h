/* Reads a recording that slamd wrote: its frames, each as the messages that were sent. docs/recording.md has
 * the format. A frame is whole or absent, and damage costs only the frames in the chunks that it touches.
 * Failures are ERROR_INPUT. The files of a split recording read as one.
 *
 * Once it is open, any thread may call these, and read through a cursor of its own. Frames are numbered by
 * their position in it, from 0; Frame.index may have gaps, and steps back where the run did a seek. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "mcap/reader.h"
#include "wire/pose_tally.h"
#include "wire/topics.h"

/* The format's version is in the Metadata record of this name, under this key. */
#define RECORDING_METADATA "slamd"
#define RECORDING_VERSION_KEY "format_version"
#define RECORDING_VERSION 1

/* The attachment that holds each frame's frame_stamp, so that a reader need not unpack the chunks. */
#define RECORDING_STAMPS "slamd.frames"

typedef struct recording recording;
typedef struct recording_cursor recording_cursor;

typedef struct recorded_session {
    byte_view message;
    const char *id, *slamd_version, *device, *config_yaml;
    rig rig; /* rectified, without maps */
    session_report report;
} recorded_session;

typedef struct topic_tally {
    uint64_t count, bytes;
} topic_tally;

typedef struct recording_info {
    const mcap_info
        *file; /* with the path; of several files, the first's with the size and compressions of all */
    int file_count;
    int version;
    const char *damage;   /* a whole sentence that names the file, the offset and the cause; NULL if none */
    bool has_lost_frames; /* or may have; not if the file is only cut short, or only an index is damaged */
    int64_t frame_count;
    uint64_t first_log_time_ns;
    int64_t duration_ns;              /* from the first frame to the last, on a clock that never steps back */
    topic_set topics;                 /* those that were being recorded */
    topic_order order;                /* of each frame's messages */
    topic_tally tallies[TOPIC_COUNT]; /* of a large file, the bytes are estimates */
    pose_tally poses; /* of topic `pose`; empty for a large file that was opened by its indexes */
    const recorded_session *sessions; /* the first, one for each change of device, and the last */
    int session_count;                /* 0 only if no frame can be read */
} recording_info;

typedef struct frame_stamp {
    uint64_t index;  /* Frame.index */
    int64_t time_ns; /* Frame.time_ns */
} frame_stamp;

typedef struct recorded_frame {
    int64_t position;
    frame_stamp stamp;
    int session;                     /* in recording_info.sessions, the one in effect */
    topic_set topics;                /* those that it has a message for */
    byte_view messages[TOPIC_COUNT]; /* valid until the cursor's next read */
} recorded_frame;

/* Whether slamd wrote this MCAP file, in any version of the format. */
bool recording_is_own(const mcap_reader *reader);

/* `path` is as for split_find. Opens a large recording by its indexes, if they are whole, so damage inside a
 * chunk may show only in recording_read. On failure, such as another program's MCAP or a later version of the
 * format, returns NULL and fills `error`. */
recording *recording_open(const char *path, error *error);

/* The same, with what counts as large: a smaller file has every byte read and checked. */
recording *recording_open_checking(const char *path, uint64_t large_bytes, error *error);

void recording_close(recording *recording); /* accepts NULL; close its cursors first */

const recording_info *recording_describe(const recording *recording);

/* `position` is from 0 to frame_count - 1. */
frame_stamp recording_stamp(const recording *recording, int64_t position);

/* Whether frames were lost to damage just before this position, which may be frame_count. */
bool recording_has_gap_before(const recording *recording, int64_t position);

/* The position of the first frame with this Frame.index, or else with the nearest above it; -1 if none. */
int64_t recording_find(const recording *recording, uint64_t index);

recording_cursor *recording_cursor_open(const recording *recording); /* NULL if memory is out */
void recording_cursor_close(recording_cursor *cursor);               /* accepts NULL */

bool recording_read(recording_cursor *cursor, int64_t position, recorded_frame *frame, error *error);
