/* What the readers of each file format share. Private to image. */
#pragma once

#include "base/error.h"
#include "image/decode_status.h"
#include "image/grey.h"
#include "image/raw_image.h"
#include "image/samples.h"

/* It only grows, and loses its contents when it does. */
typedef struct byte_buffer {
    uint8_t *bytes;
    size_t capacity;
} byte_buffer;

typedef struct image_decoder {
    int bit_depth;
    raw_image *raw; /* the caller's, or NULL */
    bool allows_padding;
    byte_buffer file, samples, scratch;
    depth_units depth_units;
    byte_buffer depth_grey; /* a depth file is first decoded as any other */
    raw_image depth_raw;
    grey_scale scale;
    struct libdeflate_decompressor *inflater; /* made on first use */
    uint8_t block[1 << 16];
} image_decoder;

/* One file being read. Functions that take it are false on failure, and have then set `status` and `error`.
 */
typedef struct decode_job {
    image_decoder *decoder;
    const char *path;
    int descriptor; /* -1 for a file that is in `memory` */
    const uint8_t *memory;
    size_t file_size;
    size_t block_offset, block_size; /* the part of the file that is in decoder->block */
    const image *target;             /* NULL to read the header alone */
    int width, height;
    bayer_pattern pattern;        /* holds only for one channel */
    const inverse_depth *inverse; /* NULL unless a depth image holds that */
    decode_status status;
    error *error;
} decode_job;

/* Sets DECODE_UNREADABLE. */
bool job_fail(decode_job *job, const char *cause);
bool job_fail_cut_short(decode_job *job);

/* Accepts the header's size if it is within the limit and equals the target's. */
bool job_set_size(decode_job *job, uint32_t width, uint32_t height);

bool job_reserve(decode_job *job, byte_buffer *buffer, size_t size);
bool job_read(decode_job *job, size_t offset, uint8_t *bytes, size_t size);
bool job_next_block(decode_job *job);

/* Fills `format` for 8- or 16-bit samples that reach `maximum`, unless the user's bit depth says otherwise,
 * and prepares the raw image for them. */
bool job_set_format(decode_job *job, int channels, int maximum, sample_format *format);

/* For a target in IMAGE_DISPARITY16. The first is given what reads the file; the raster has been checked. */
bool job_read_depth_file(decode_job *job, bool (*read)(decode_job *job));
bool job_read_depth_raster(decode_job *job, const image_raster *raster);
