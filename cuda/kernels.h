/* What the host and the kernels agree on: each kernel's variants, and the one struct that is its argument.
 * A launch covers both images: the grid's z is the side. */
#pragma once

#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

#include "compute/gpu.h"

enum { WARP = 32 };

typedef struct kernel_variant {
    const char *name;       /* NULL ends a table */
    const void *function;   /* its shared memory and registers are asked of the runtime */
    int compute_capability; /* at least: 10 major + minor */
    int least_threads;      /* a block has a power of two between these */
    int most_threads;
} kernel_variant;

typedef struct upload_arguments {
    const uint8_t *const *source; /* in mapped memory: where this launch's pair lies, in mapped memory too */
    uint8_t *pair;
    size_t image_pitch;
} upload_arguments;

typedef struct rectify_arguments {
    const uint8_t *raw;
    uint8_t *pair;
    const rectify_entry *maps; /* image_pitch entries a side */
    size_t image_pitch;
    int width;
} rectify_arguments;

typedef struct pyramid_arguments {
    const uint8_t *pair;
    size_t image_pitch;
    pyramid_level finer, level; /* the left image's */
    size_t side_pitch;          /* floats from the left image's planes to the right one's */
    gradient_weights weights;
} pyramid_arguments;

typedef struct surf_side {
    const uint8_t *pixels;
    uint32_t *sums;
    const uint32_t *mask_sums;
    surf_counts *counts;
    surf_point *candidates; /* room for as many maxima as the image can have, so none is ever dropped */
    uint32_t *place_in_bin; /* for each candidate */
    surf_point
        *finalists;     /* the candidates of the bins that reach into the strongest `capacity`, bin by bin */
    bin_range *rivals;  /* for each finalist */
    surf_point *points; /* those kept, in the published order */
    keypoint_set published; /* in mapped memory */
    uint32_t *published_count;
} surf_side;

typedef struct surf_arguments {
    int width, height, stride;
    surf_plan plan;
    octave_tiles tiles[SURF_MAX_OCTAVES];
    const surf_tables *tables;
    surf_side sides[SIDES];
    int first, end;                      /* this launch's tiles or keypoints */
    int run;                             /* the length of the runs that it ranks within, or merges */
    surf_point *from[SIDES], *to[SIDES]; /* where those lie, and where it puts them */
} surf_arguments;

typedef struct stereo_images {
    const uint8_t *pixels[SIDES];
    integral_image mask; /* the right image's */
    int max_disparity;
} stereo_images;

typedef struct stereo_arguments {
    stereo_rig rig;
    stereo_images images;
    const surf_counts *counts; /* the left image's */
    const surf_point *points;
    float *right_positions;
    stereo_set published; /* in mapped memory */
    uint32_t *published_count;
    uint32_t first; /* keypoint of this launch */
} stereo_arguments;

typedef struct track_arguments {
    track_images images;
    stereo_images search;
    track_task task; /* in mapped memory */
} track_arguments;

typedef struct nearest_arguments {
    nearest_task task;
    int first; /* descriptor of this launch */
} nearest_arguments;

/* Best first. The last of each table runs on any device, with 64 threads and 16 KiB of shared memory. */
extern const kernel_variant upload_variants[], rectify_variants[];
extern const kernel_variant convert_variants[], reduce_variants[], gradients_variants[];
extern const kernel_variant integral_rows_variants[], integral_columns_variants[];
extern const kernel_variant detect_variants[], select_variants[], rank_variants[], merge_variants[];
extern const kernel_variant describe_variants[];
extern const kernel_variant stereo_search_variants[], stereo_pack_variants[], nearest_variants[];
extern const kernel_variant follow_variants[], corners_variants[];

#ifdef __cplusplus
}
#endif
