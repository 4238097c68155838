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
#include "wire/recording_types.h"

typedef struct recording recording;
typedef struct recording_cursor recording_cursor;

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
