/* Sorts a camera's dequeued frames into shots, each one value of Frame.index: a frame of both sides, two
 * devices' frames of one moment, or one that has no partner. It touches no device. One thread at a time. */
#pragma once

#include "source/stream/v4l2_device.h"

typedef struct frame_line {
    int count;
    int patience; /* with more than this waiting for partners, the driver would run out of buffers */
    v4l2_frame frames[VIDEO_MAX_FRAME]; /* oldest first */
    bool has_sequence;
    uint32_t sequence; /* of the last frame to leave */
    int64_t missed;    /* by the driver, since the last whole shot */
} frame_line;

/* It starts zeroed, but for the first two fields and each line's patience. The caller adds to the lines. */
typedef struct shots {
    int device_count;
    int64_t tolerance_ns;
    frame_line lines[SIDES];
} shots;

typedef struct shot {
    bool has[SIDES]; /* by device */
    v4l2_frame frames[SIDES];
    bool is_whole;
    int64_t missed; /* whole shots before this one that no buffer was free for */
    int newer;      /* frames that every device has ready after this */
} shot;

/* Takes the oldest. False if that needs more frames. */
bool shots_next(shots *shots, shot *shot);
