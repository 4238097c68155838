#include "image/decode_job.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"

/* Enough for a usual header. The pixels are read straight to where they are needed. */
#define FIRST_BLOCK_BYTES 512

bool job_fail(decode_job *job, const char *cause) {
    job->status = DECODE_UNREADABLE;
    return error_set(job->error, ERROR_INPUT,
                     "%s: cannot read this image: %s; check the file, or copy it again", job->path, cause);
}

bool job_fail_cut_short(decode_job *job) {
    return job_fail(job, job->file_size ? "the file is cut short" : "the file is empty");
}

bool job_set_size(decode_job *job, uint32_t width, uint32_t height) {
    if (width == 0 || height == 0)
        return job_fail(job, "its header gives a width or height of 0");
    if (width > IMAGE_MAX_SIDE || height > IMAGE_MAX_SIDE) {
        job->status = DECODE_TOO_LARGE;
        return error_set(job->error, ERROR_INPUT,
                         "%s: is %ux%u, past the limit of %d pixels a side; scale the images down", job->path,
                         width, height, IMAGE_MAX_SIDE);
    }
    job->width = (int)width;
    job->height = (int)height;
    const image *target = job->target;
    if (target && (target->width != job->width || target->height != job->height)) {
        job->status = DECODE_WRONG_SIZE;
        return error_set(
            job->error, ERROR_INPUT,
            "%s: is %ux%u, not %dx%d; every image must have the size that the rig was calibrated at",
            job->path, width, height, target->width, target->height);
    }
    return true;
}

bool job_reserve(decode_job *job, byte_buffer *buffer, size_t size) {
    if (size <= buffer->capacity)
        return true;
    free(buffer->bytes);
    size += size / 4; /* the files of one sequence differ a little in size */
    buffer->bytes = malloc(size);
    buffer->capacity = buffer->bytes ? size : 0;
    return buffer->bytes || job_fail(job, "out of memory");
}

bool job_read(decode_job *job, size_t offset, uint8_t *bytes, size_t size) {
    if (job->descriptor < 0) {
        if (offset > job->file_size || size > job->file_size - offset)
            return job_fail_cut_short(job);
        memcpy(bytes, job->memory + offset, size);
        return true;
    }
    ssize_t count = file_read_at(job->descriptor, bytes, size, offset);
    if (count < 0)
        return job_fail(job, strerror(errno));
    return (size_t)count == size || job_fail_cut_short(job);
}

bool job_next_block(decode_job *job) {
    job->block_offset += job->block_size;
    size_t left = job->file_size - job->block_offset;
    size_t room = job->block_offset ? sizeof job->decoder->block : FIRST_BLOCK_BYTES;
    job->block_size = left < room ? left : room;
    return left ? job_read(job, job->block_offset, job->decoder->block, job->block_size)
                : job_fail_cut_short(job);
}

bool job_set_format(decode_job *job, int channels, int maximum, sample_format *format) {
    image_decoder *decoder = job->decoder;
    bool is_16_bit = maximum > 255;
    int white = is_16_bit && decoder->bit_depth ? (1 << decoder->bit_depth) - 1 : maximum;
    *format = (sample_format){.channels = channels, .sample_bytes = is_16_bit ? 2 : 1};
    if (maximum != 255) {
        grey_scale_set(&decoder->scale, white);
        format->scale = &decoder->scale;
    }
    raw_image *raw = decoder->raw;
    if (!raw || !job->target)
        return true;
    raw->channels = channels;
    raw->pattern = channels == 1 ? job->pattern : BAYER_NONE;
    raw->is_16_bit = is_16_bit;
    raw->black = 0;
    raw->white = white;
    if (!is_16_bit)
        return true;
    if (!raw_image_reserve(raw, image_bytes(job->target)))
        return job_fail(job, "out of memory");
    format->raw_samples = raw->samples;
    format->pixels = job->target->pixels;
    return true;
}
