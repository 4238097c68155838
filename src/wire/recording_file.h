/* One file of a recording. The functions are as their namesakes in recording.h, which joins the files. */
#pragma once

#include "wire/recording_types.h"

typedef struct recording_file recording_file;
typedef struct recording_file_cursor recording_file_cursor;

/* Whether slamd wrote this MCAP file, in any version of the format. */
bool recording_is_own(const mcap_reader *reader);

recording_file *recording_file_open(const char *path, uint64_t large_bytes, error *error);
void recording_file_suspend(recording_file *recording); /* as mcap_suspend */
void recording_file_close(recording_file *recording);

const recording_info *recording_file_describe(const recording_file *recording);
frame_stamp recording_file_stamp(const recording_file *recording, int64_t position);
bool recording_file_has_gap_before(const recording_file *recording, int64_t position);

recording_file_cursor *recording_file_cursor_open(const recording_file *recording);
void recording_file_cursor_close(recording_file_cursor *cursor);
bool recording_file_read(recording_file_cursor *cursor, int64_t position, recorded_frame *frame,
                         error *error);
