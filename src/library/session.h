/* All of a program's front end that depends on the images' size: the rig, the device, the frame buffers and
 * the outputs. One thread at a time pushes and finishes, and one at a time takes. */
#pragma once

#include "config/config.h"
#include "image/frame_set.h"
#include "library/description.h"
#include "library/result_queue.h"

enum { SESSION_MAX_IMU_SAMPLES = 4096 }; /* of one frame */

/* For memory_hold_reserve: more than the small allocations of reading a config, or of opening a session. */
#define SESSION_RESERVE_BYTES ((size_t)32 << 20)

typedef struct library_session library_session;

typedef struct session_setup {
    const config *config;  /* it and the queue must outlive the session */
    result_queue *results; /* it is ended at a failure, and by the finish */
    int queue_length;
    topic_set topics;
    bool is_live;
    rig_description *description; /* NULL if the config alone gives the rig */
} session_setup;

/* Whether the config's `source` is an RGB-D camera's. */
bool session_expects_depth(const config *config);

/* Sets `sizes` to those that the config or its calibration states, or to zeros. The right one's format is
 * depth's if the config expects that, or has only one camera. False if they give no rig. */
bool session_find_sizes(const config *config, image sizes[SIDES], error *error);

/* Sets `*result` only if it succeeds. */
slamd_status session_open(const session_setup *setup, const image sizes[SIDES], library_session **result,
                          error *error);
void session_close(library_session *session); /* accepts NULL; after the finish */

/* Before the first push: closes the device and the outputs, and opens them for other images. Other threads
 * may be in its functions meanwhile. After a failure, those do nothing. */
slamd_status session_reopen(library_session *session, const image sizes[SIDES], error *error);

const rig *session_rig(const library_session *session);

/* While the queue has room: the frame to fill next, with room for the most IMU samples. */
frame_set *session_next_frame(library_session *session);

/* Pushes that frame. With `is_awaited`, the calling thread also completes it. */
void session_push(library_session *session, topic_set topics, uint64_t skipped_count, bool is_awaited);

void session_flush(library_session *session); /* any thread */
void session_stop(library_session *session);  /* any thread */
bool session_awaits_subscribers(const library_session *session);

/* Once. A failure ends the queue. */
void session_finish(library_session *session, bool is_stopped, uint64_t skipped_count);

/* For the thread that takes. The first works on the oldest frame, unless that can be taken already. The
 * others bring the public session up to date. */
void session_help(library_session *session);
const slamd_frame *session_show_result(library_session *session, queued_result *result);
const slamd_session *session_show_status(library_session *session);
