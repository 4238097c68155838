/* The argument of the tracking kernels. An item is a request or a cell. */
#pragma once

#include "stages/align/maths.h"
#include "stages/stereo/maths.h"

#ifdef __OPENCL_VERSION__
typedef struct plane_argument {
    ADDRESS(const float) pixels;
    int width, height;
} plane_argument;

typedef struct track_images_argument {
    plane_argument reference[TRACK_MAX_LEVELS], left[TRACK_MAX_LEVELS], right[TRACK_MAX_LEVELS];
    integral_argument masks[2];
} track_images_argument;
#else
typedef track_images track_images_argument;
#endif

/* In bytes. */
enum { COPY_UNIT = 16 };

typedef struct copy_argument {
    ADDRESS(void) to;
    ADDRESS(const void) from;
    uint64_t units;
} copy_argument;

typedef struct track_arguments {
    track_images_argument images;
    stereo_images search;
    ADDRESS(void) items;
    ADDRESS(track_result) results;
    copy_argument copies[2]; /* that make a frame the reference */
    int copy_blocks;         /* CUDA only: so many blocks make them, before those of the cells */
    int count;
} track_arguments;
