/* Reads YUV4MPEG2: a line of tags, then frames, each a line that starts with FRAME and its planes, luma
 * first. It allocates nothing and logs nothing. One thread at a time. */
#pragma once

#include "base/error.h"
#include "source/stream/byte_reader.h"
#include "source/stream/luma.h"

#define Y4M_MAGIC "YUV4MPEG2"
#define Y4M_MAX_LINE_BYTES 1024

/* How a user turns anything else into what slamd reads. Without the `fps` filter, ffmpeg fills a gap partly
 * with the frame after it, which then comes too early. */
#define Y4M_RECIPE "ffmpeg -i VIDEO -vf fps=source_fps -pix_fmt gray -f yuv4mpegpipe - | slamd CONFIG.yaml -"

typedef struct y4m_format {
    int width, height; /* of both sides together */
    image_split split;
    image side;     /* the size of each, within IMAGE_MAX_SIDE */
    double rate_hz; /* 0 if unknown */
    int bit_depth;
    luma_packing packing;
    bool is_limited, is_interlaced, is_bottom_field_first;
    size_t luma_bytes, other_bytes; /* a frame's */
} y4m_format;

typedef struct y4m {
    const char *name; /* for messages */
    y4m_format format;
    byte_reader reader;
} y4m;

typedef enum y4m_status {
    Y4M_FRAME,
    Y4M_END,     /* where a frame would start */
    Y4M_CUT,     /* the bytes end within a frame */
    Y4M_DAMAGED, /* no frame of this format starts here */
    Y4M_FAILED,  /* by the system, or by a stop */
} y4m_status;

/* Reads the header. `name` and `descriptor` stay the caller's. On failure fills `error` with ERROR_INPUT. */
bool y4m_start(y4m *y4m, const char *name, int descriptor, image_split split, error *error);

/* Fills `luma`, unless that is NULL. `number` is for the message, which `error` gets unless a frame was read.
 */
y4m_status y4m_read_frame(y4m *y4m, int64_t number, uint8_t *luma, error *error);
