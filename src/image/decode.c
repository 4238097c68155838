#include "image/decode.h"

#include <errno.h>
#include <fcntl.h>
#include <libdeflate.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "image/formats.h"

image_decoder *image_decoder_open(int bit_depth) {
    image_decoder *decoder = memory_zeroed(1, sizeof *decoder);
    decoder->bit_depth = bit_depth;
    return decoder;
}

void image_decoder_close(image_decoder *decoder) {
    if (!decoder)
        return;
    libdeflate_free_decompressor(decoder->inflater);
    free(decoder->file.bytes);
    free(decoder->samples.bytes);
    free(decoder->scratch.bytes);
    free(decoder->depth_grey.bytes);
    free(decoder->depth_raw.samples);
    free(decoder);
}

void image_decoder_allow_padding(image_decoder *decoder) {
    decoder->allows_padding = true;
}

void image_decoder_set_raw(image_decoder *decoder, raw_image *raw) {
    decoder->raw = raw;
}

void image_decoder_set_depth_units(image_decoder *decoder, depth_units units) {
    decoder->depth_units = units;
}

static bool job_read_format(decode_job *job) {
    if (!job_next_block(job))
        return false;

    const uint8_t *start = job->decoder->block;
    if (job->block_size >= 8 && memcmp(start, "\x89PNG\r\n\x1a\n", 8) == 0)
        return format_read_png(job);
    if (job->block_size >= 2 && start[0] == 'P' && start[1] >= '1' && start[1] <= '6')
        return format_read_pnm(job);
    if (job->block_size >= 2 && start[0] == 0xFF && start[1] == 0xD8)
        return format_read_jpeg(job);
    return job_fail(job, "it is not a PNG, PNM or JPEG image");
}

static bool job_read_image(decode_job *job) {
    return job->target && job->target->format == IMAGE_DISPARITY16 ? job_read_depth_file(job, job_read_format)
                                                                   : job_read_format(job);
}

static bool job_read_file(decode_job *job) {
    struct stat status;
    if (job->descriptor < 0 || fstat(job->descriptor, &status) != 0)
        return job_fail(job, strerror(errno));
    if (!S_ISREG(status.st_mode))
        return job_fail(job, S_ISDIR(status.st_mode) ? "it is a folder" : "it is not a regular file");
    job->file_size = (size_t)status.st_size;
    return job_read_image(job);
}

static decode_status job_run(decode_job *job) {
    /* Without O_NONBLOCK, opening a FIFO waits for a writer. */
    job->descriptor = open(job->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    job_read_file(job);
    if (job->descriptor >= 0)
        close(job->descriptor);
    return job->status;
}

decode_status image_read_size(image_decoder *decoder, const char *path, int *width, int *height,
                              error *error) {
    decode_job job = {.decoder = decoder, .path = path, .error = error};
    decode_status status = job_run(&job);
    *width = job.width;
    *height = job.height;
    return status;
}

decode_status image_decode(image_decoder *decoder, const char *path, const image *target, error *error) {
    return job_run(&(decode_job){.decoder = decoder, .path = path, .target = target, .error = error});
}

static decode_status job_run_bytes(decode_job *job, const uint8_t *bytes, size_t size) {
    job->descriptor = -1;
    job->memory = bytes;
    job->file_size = size;
    job_read_image(job);
    return job->status;
}

decode_status image_read_size_bytes(image_decoder *decoder, const char *name, const uint8_t *bytes,
                                    size_t size, int *width, int *height, error *error) {
    decode_job job = {.decoder = decoder, .path = name, .error = error};
    decode_status status = job_run_bytes(&job, bytes, size);
    *width = job.width;
    *height = job.height;
    return status;
}

decode_status image_decode_bytes(image_decoder *decoder, const char *name, const uint8_t *bytes, size_t size,
                                 const image *target, error *error) {
    return image_decode_mosaic_bytes(decoder, name, bytes, size, BAYER_NONE, target, error);
}

decode_status image_decode_mosaic_bytes(image_decoder *decoder, const char *name, const uint8_t *bytes,
                                        size_t size, bayer_pattern pattern, const image *target,
                                        error *error) {
    decode_job job = {.decoder = decoder, .path = name, .target = target, .pattern = pattern, .error = error};
    return job_run_bytes(&job, bytes, size);
}

decode_status image_decode_inverse_bytes(image_decoder *decoder, const char *name, const uint8_t *bytes,
                                         size_t size, const inverse_depth *inverse, const image *target,
                                         error *error) {
    decode_job job = {.decoder = decoder, .path = name, .target = target, .inverse = inverse, .error = error};
    return job_run_bytes(&job, bytes, size);
}

bool image_load_with(image_decoder *decoder, const char *path, image *loaded, error *error) {
    *loaded = (image){0};
    bool ok = image_read_size(decoder, path, &loaded->width, &loaded->height, error) == DECODE_OK;
    if (ok) {
        loaded->pixels = memory_zeroed(image_bytes(loaded), 1);
        ok = image_decode(decoder, path, loaded, error) == DECODE_OK;
    }
    if (!ok) {
        free(loaded->pixels);
        *loaded = (image){0};
    }
    return ok;
}

bool image_load(const char *path, int bit_depth, image *loaded, error *error) {
    image_decoder *decoder = image_decoder_open(bit_depth);
    bool ok = image_load_with(decoder, path, loaded, error);
    image_decoder_close(decoder);
    return ok;
}
