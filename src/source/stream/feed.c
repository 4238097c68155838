#include "source/stream/feed.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/memory.h"
#include "source/source_rig.h"

static bool select_range(const source_settings *settings, source_info *info, error *error) {
    int64_t length = info->pair_count;
    if (length && settings->first >= length)
        return error_set(error, ERROR_INPUT,
                         "source.first is %" PRId64 ", but %s has only %" PRId64 " pairs; use 0 to %" PRId64,
                         settings->first, info->path, length, length - 1);
    if (!length && settings->loop && !info->is_camera)
        log_warning("source.loop does nothing, since %s can be read only once; save the video to a file, or "
                    "give ffmpeg `-stream_loop -1`",
                    info->path);
    info->end_index = length && !settings->loop ? length : INT64_MAX;
    if (settings->count >= 0 && settings->count < info->end_index - settings->first)
        info->end_index = settings->first + settings->count;
    if (length)
        info->selected_count = (info->end_index < length ? info->end_index : length) - settings->first;
    return true;
}

bool feed_settle_info(const config *config, int width, int height, source_info *info, error *error) {
    char *side = memory_print("each side of %s", info->path);
    bool ok = source_rig_for_dataset(&config->camera, &(inventory){0}, info->path, side,
                                     &(image){width, height, NULL}, &info->rig, error);
    free(side);
    return ok && select_range(&config->source, info, error);
}
