/* Makes frame sets of what a program pushes, numbers them, and opens the session once the images' size is
 * known. One thread at a time, except where noted. Each status but SLAMD_OK comes with `error` filled; a
 * final one has also ended the result queue. */
#pragma once

#include "library/session.h"
#include "slamd/frontend.h"

typedef struct frame_input frame_input;

frame_input *frame_input_open(const session_setup *setup);
void frame_input_close(frame_input *input); /* accepts NULL; after the finish */

/* Opens the session for images of these sizes. Otherwise the first frame does that, and it opens the session
 * again if it is of the other kind of camera. */
slamd_status frame_input_start(frame_input *input, const image sizes[SIDES], error *error);

library_session *frame_input_session(const frame_input *input); /* any thread; NULL until it is open */

/* As the slamd_frontend_ functions of these names. The first is for any thread, as is the stop. */
slamd_status frame_input_push_imu(frame_input *input, int64_t time_ns, const double gyro[3],
                                  const double accel[3], error *error);
slamd_status frame_input_push(frame_input *input, int64_t time_ns, const slamd_image *images,
                              size_t image_count, bool is_awaited, error *error);
slamd_status frame_input_push_image(frame_input *input, uint32_t camera, int64_t time_ns,
                                    const slamd_image *given, error *error);
slamd_status frame_input_describe(frame_input *input, const slamd_description *description,
                                  const slamd_image *images, size_t image_count, error *error);
slamd_status frame_input_select(frame_input *input, topic_set topics, error *error);
void frame_input_count_skipped(frame_input *input, uint64_t count);
void frame_input_new_segment(frame_input *input);
void frame_input_stop(frame_input *input);
void frame_input_finish(frame_input *input); /* ends the result queue; safe to repeat */
