/* Rows of samples in memory. They are reordered as in a file, and then converted to grey in the same way.
 */
#include <string.h>

#include "image/decode.h"
#include "image/decode_job.h"

static void swap_red_and_blue(const uint8_t *restrict from, uint8_t *restrict to, size_t size,
                              size_t channels) {
    for (size_t i = 0; i < size; i += channels) {
        to[i] = from[i + 2];
        to[i + 1] = from[i + 1];
        to[i + 2] = from[i];
    }
}

static void swap_bytes(const uint8_t *restrict from, uint8_t *restrict to, size_t size) {
    for (size_t i = 0; i < size; i += 2) {
        uint16_t sample;
        memcpy(&sample, from + i, sizeof sample);
        sample = (uint16_t)(sample << 8 | sample >> 8);
        memcpy(to + i, &sample, sizeof sample);
    }
}

/* In place. */
static void swap_red_and_blue_words(uint8_t *row, size_t size, size_t channels) {
    for (uint8_t *pixel = row; pixel < row + size; pixel += 2 * channels) {
        uint8_t blue[2];
        memcpy(blue, pixel, 2);
        memcpy(pixel, pixel + 4, 2);
        memcpy(pixel + 4, blue, 2);
    }
}

/* The row with red and the high bytes first, which may be in `block`. */
static const uint8_t *reorder(const image_raster *raster, const uint8_t *row, size_t size, uint8_t *block) {
    bool is_little_endian = raster->sample_bytes == 2 && !raster->is_big_endian;
    if (!is_little_endian && !raster->is_blue_first)
        return row + raster->is_chroma_first;
    if (raster->sample_bytes == 1)
        swap_red_and_blue(row, block, size, (size_t)raster->channels);
    else if (is_little_endian)
        swap_bytes(row, block, size);
    else
        memcpy(block, row, size);
    if (raster->sample_bytes == 2 && raster->is_blue_first)
        swap_red_and_blue_words(block, size, (size_t)raster->channels);
    return block;
}

static bool read_raster(decode_job *job, const image_raster *raster) {
    sample_format format = {.channels = raster->channels, .sample_bytes = raster->sample_bytes};
    if (!job_set_size(job, raster->width, raster->height))
        return false;
    size_t width = raster->width, used_bytes = sample_row_bytes(&format, job->width);
    if (raster->row_bytes < used_bytes)
        return job_fail(job, "its step is less than a row of its pixels");
    /* The last row's padding may be missing. */
    if (raster->size < (uint64_t)raster->row_bytes * (raster->height - 1) + used_bytes)
        return job_fail(job, "it has fewer bytes than its rows need");
    if (job->target && job->target->format == IMAGE_DISPARITY16)
        return job_read_depth_raster(job, raster);
    if (!job_set_format(job, raster->channels, raster->sample_bytes == 2 ? UINT16_MAX : UINT8_MAX, &format))
        return false;

    uint8_t *block = job->decoder->block;
    _Static_assert(sizeof job->decoder->block / 8 >= IMAGE_MAX_SIDE, "the widest row must fit");
    for (size_t y = 0; job->target && y < raster->height; y++) {
        const uint8_t *row = raster->bytes + y * raster->row_bytes;
        uint8_t *grey = job->target->pixels + y * width;
        if (used_bytes != width)
            grey_from_samples(&format, reorder(raster, row, used_bytes, block), grey, width);
        else if (row != grey) /* 8-bit grey may be in the target already */
            memcpy(grey, row, width);
    }
    return true;
}

decode_status image_decode_inverse_raster(image_decoder *decoder, const char *name,
                                          const image_raster *raster, const inverse_depth *inverse,
                                          image *target, error *error) {
    decode_job job = {.decoder = decoder,
                      .path = name,
                      .target = target->pixels ? target : NULL,
                      .pattern = raster->pattern,
                      .inverse = inverse,
                      .error = error};
    if (read_raster(&job, raster) && !target->pixels)
        *target = (image){.width = job.width, .height = job.height, .format = target->format};
    return job.status;
}

decode_status image_decode_raster(image_decoder *decoder, const char *name, const image_raster *raster,
                                  image *target, error *error) {
    return image_decode_inverse_raster(decoder, name, raster, NULL, target, error);
}
