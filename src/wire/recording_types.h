/* What the recorder, the reader of one file and the reader of a whole recording share. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "mcap/reader.h"
#include "wire/pose_tally.h"
#include "wire/topics.h"

/* The format's version is in the Metadata record of this name, under this key. */
#define RECORDING_METADATA "slamd"
#define RECORDING_VERSION_KEY "format_version"
#define RECORDING_VERSION 1

/* The attachment that holds each frame's frame_stamp, so that a reader need not unpack the chunks. */
#define RECORDING_STAMPS "slamd.frames"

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
