/* What each kind of stream provides. Private to this folder. */
#pragma once

#include "config/config.h"
#include "source/stream/frame_queue.h"

typedef struct stream_kind {
    bool (*probe)(const source_settings *settings);

    /* Fills `info`, whose texts the result owns. On failure returns NULL and fills `error`. */
    void *(*open)(const config *config, source_info *info, error *error);

    /* The stream's thread: fills pairs until the stop or the end. False, with `error` filled, on failure. */
    bool (*run)(void *state, frame_queue *queue, error *error);

    /* As grabber_check_loss. Any thread may call it. */
    bool (*check_loss)(void *state, error *error);

    void (*close)(void *state);
} stream_kind;

extern const stream_kind stream_kind_camera, stream_kind_video;

/* Resolves `info->rig` for images of these sizes, and the range that plays. The info's path and
 * pair_count must be set. */
bool stream_kind_resolve_info(const config *config, const image sizes[SIDES], source_info *info,
                              error *error);
