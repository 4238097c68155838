#include "source/stream/stream_kind.h"

#include <stdlib.h>

#include "base/log.h"
#include "base/memory.h"
#include "source/range.h"
#include "source/source_rig.h"

bool stream_kind_resolve_info(const config *config, const image sizes[SIDES], source_info *info,
                              error *error) {
    char *side = memory_print("each side of %s", info->path);
    bool ok =
        source_rig_for_dataset(&config->camera, &(inventory){0}, info->path, side, sizes, &info->rig, error);
    free(side);
    if (ok && !info->pair_count && config->source.loop && !info->is_camera)
        log_warning("source.loop does nothing, since %s can be read only once; save the video to a file, or "
                    "give ffmpeg `-stream_loop -1`",
                    info->path);
    return ok && range_select(&config->source, 0, info, error);
}
