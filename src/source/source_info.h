/* What an open input says about itself. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "camera/rig.h"
#include "image/decode.h"

typedef struct source_info {
    const char *layout; /* such as "kitti"; "sample" for the rendered sample */
    const char *path;   /* NULL for the rendered sample */
    rig rig;
    depth_units depth_units; /* if the rig has depth */
    int64_t pair_count;      /* Frame.index values in one lap, those without a partner included */
    int64_t selected_count;  /* of those, the ones that source.first and source.count leave */
    int64_t unpaired_count;  /* of the selected, the ones known to lack a partner */
    double rate_hz;          /* typical pairs a second */
    int64_t first_index;     /* source.first or, in a recording that starts later, its first frame */
    /* What plays is Frame.index from first_index up to but not including this. With source.loop it may lie
     * in a later lap, and is INT64_MAX if there is no source.count. */
    int64_t end_index;
    bool has_final_pixels; /* they need no pair_converter */
    bool is_split;         /* each pair is one file or message */
    bool is_camera;        /* pairs come at their own pace, whether or not they are taken */
} source_info;
