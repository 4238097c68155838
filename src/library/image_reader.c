#include "library/image_reader.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "device/cuda_interop.h"
#include "image/encodings.h"
#include "source/conversion.h"
#include "source/depth_input.h"
#include "source/layouts/layout.h"
#include "source/split.h"

struct image_reader {
    const source_settings *settings;
    const rig *rig;
    depth_scale_check scale_check;
    image_decoder *decoder;
    pair_converter *converter;
    raw_image raws[FRAME_SET_MAX_IMAGES];
    splitter splitter;
    image_copy upright;                      /* of an image whose rows run backwards */
    image_copy staged[FRAME_SET_MAX_IMAGES]; /* of images from a GPU that must be converted */
};

image_reader *image_reader_open(const source_settings *settings) {
    image_reader *reader = memory_zeroed(1, sizeof *reader);
    reader->settings = settings;
    reader->decoder = image_decoder_open(settings->bit_depth);
    reader->converter = conversion_open(settings);
    reader->splitter.split = settings->split;
    return reader;
}

void image_reader_close(image_reader *reader) {
    if (!reader)
        return;
    image_decoder_close(reader->decoder);
    raw_pair_free(reader->raws);
    splitter_free(&reader->splitter);
    free(reader->converter);
    free(reader->upright.bytes);
    for (int camera = 0; camera < FRAME_SET_MAX_IMAGES; camera++)
        free(reader->staged[camera].bytes);
    free(reader);
}

void image_reader_set_rig(image_reader *reader, const rig *rig) {
    reader->rig = rig;
    image_decoder_set_depth_units(
        reader->decoder,
        depth_input_units(reader->settings, layout_depth_scale(reader->settings->layout), rig));
}

static const char *image_name(const image_reader *reader, int camera, const image *target) {
    if (target->format == IMAGE_DISPARITY16)
        return "the depth image";
    if (reader->splitter.split != SPLIT_NONE)
        return "the image";
    return camera == LEFT ? "the left image" : "the right image";
}

/* Describes the pixels as if the rows had no padding. False for a file, or an unknown encoding. */
static bool raster_describe(const slamd_image *given, image_raster *raster) {
    *raster = (image_raster){.width = given->width,
                             .height = given->height,
                             .is_big_endian = given->is_big_endian,
                             .bytes = given->data};
    if (!encoding_describe_depth(given->encoding ? given->encoding : "mono8", raster))
        return false;
    raster->row_bytes = given->width * (uint32_t)(raster->channels * raster->sample_bytes);
    return true;
}

static bool pixels_check(const char *name, const slamd_image *given, const image_raster *raster,
                         error *error) {
    if (given->width == 0 || given->height == 0 || given->width > IMAGE_MAX_SIDE ||
        given->height > IMAGE_MAX_SIDE)
        return error_set(error, ERROR_INPUT,
                         "%s is %" PRIu32 "x%" PRIu32 "; give a width and a height from 1 to %d", name,
                         given->width, given->height, IMAGE_MAX_SIDE);
    uint64_t step = given->stride < 0 ? -(uint64_t)given->stride : (uint64_t)given->stride;
    step = step ? step : raster->row_bytes;
    if (step < raster->row_bytes || step > INT32_MAX)
        return error_set(error, ERROR_INPUT,
                         "%s has a stride of %td, but a row of its pixels has %" PRIu32
                         " bytes; give the distance between rows in bytes, and check the encoding",
                         name, given->stride, raster->row_bytes);
    uint64_t needed = (given->stride < 0 ? 0 : step * (given->height - 1)) + raster->row_bytes;
    if (given->size != 0 && given->size < needed)
        return error_set(error, ERROR_INPUT,
                         "%s has %zu bytes, but its rows need %" PRIu64
                         "; check its size, stride and encoding",
                         name, given->size, needed);
    return true;
}

static bool file_check(image_reader *reader, const char *name, const slamd_image *given, image *size,
                       error *error) {
    if (given->is_on_gpu && (encoding_is_file(given->encoding) || encoding_is_depth_file(given->encoding)))
        return error_set(error, ERROR_INPUT,
                         "%s is on a GPU with the encoding '%.60s', but files are decoded on the host; give "
                         "its bytes in host memory, or its pixels",
                         name, given->encoding);
    if (size->format == IMAGE_DISPARITY16) {
        if (!encoding_is_file(given->encoding) && !encoding_is_depth_file(given->encoding))
            return error_set(error, ERROR_INPUT,
                             "%s has the encoding '%.60s'; give 16UC1, mono16, 32FC1, png or compressedDepth",
                             name, given->encoding);
        return encoding_decode_depth_file(reader->decoder, name, given->encoding, given->data, given->size,
                                          size, error) == DECODE_OK;
    }
    if (!encoding_is_file(given->encoding)) {
        error_format(
            error, ERROR_INPUT,
            "%s has the encoding '%.60s', which slamd does not read; convert it to png, jpeg or one of", name,
            given->encoding);
        encodings_append_names(error);
        return false;
    }
    if (given->size == 0)
        return error_set(error, ERROR_INPUT, "%s is a file of 0 bytes; set its `size`", name);
    return image_read_size_bytes(reader->decoder, name, given->data, given->size, &size->width, &size->height,
                                 error) == DECODE_OK;
}

bool image_reader_check(image_reader *reader, int camera, const slamd_image *given, image *size,
                        error *error) {
    const char *name = image_name(reader, camera, size);
    if (!given || !given->data)
        return error_set(error, ERROR_INPUT, "%s is a null pointer; point it at the pixels", name);
    image_raster raster;
    image own = {.width = (int)given->width, .height = (int)given->height, .format = size->format};
    bool has_rows = raster_describe(given, &raster) && (raster.sample_bytes < 4 || own.format != IMAGE_GREY8);
    if (has_rows ? !pixels_check(name, given, &raster, error) : !file_check(reader, name, given, &own, error))
        return false;
    if ((given->is_on_gpu && !cuda_memory_check(name, given->data, error)) ||
        !split_halve(reader->splitter.split, name, &own, error))
        return false;
    if (size->width == 0)
        *size = own;
    if (own.format == IMAGE_DISPARITY16)
        return depth_input_check_size(name, (image[]){*size, own}, error);
    return (own.width == size->width && own.height == size->height) ||
           error_set(
               error, ERROR_INPUT,
               "%s%s is %dx%d, but the rig's images are %dx%d; push images of that size, or open a front "
               "end with a calibration for these",
               reader->splitter.split == SPLIT_NONE ? "" : "each half of ", name, own.width, own.height,
               size->width, size->height);
}

static bool image_copy_reserve(image_copy *copy, size_t size, size_t capacity, error *error) {
    if (size <= copy->capacity)
        return true;
    uint8_t *bytes = malloc(capacity);
    if (!bytes)
        return error_set(error, ERROR_INPUT,
                         "no memory for a copy of an image of %zu bytes; close other programs", size);
    free(copy->bytes);
    copy->bytes = bytes;
    copy->capacity = capacity;
    return true;
}

/* `image` is on a GPU, and becomes what the copy will leave at `to`. CUDA takes no negative pitch, so rows
 * that run backwards stay so. */
static cuda_download download_plan(const char *name, slamd_image *image, size_t row_bytes, uint8_t *to) {
    bool is_backwards = image->stride < 0;
    ptrdiff_t lowest_row = is_backwards ? (ptrdiff_t)image->height - 1 : 0;
    cuda_download download = {.name = name,
                              .from = (const uint8_t *)image->data + lowest_row * image->stride,
                              .pitch = image->stride ? (size_t)imaxabs(image->stride) : row_bytes,
                              .row_bytes = row_bytes,
                              .row_count = image->height,
                              .stream = image->cuda_stream,
                              .to = to};
    image->data = to + (size_t)lowest_row * row_bytes;
    image->stride = is_backwards ? -(ptrdiff_t)row_bytes : 0;
    image->size = 0;
    image->is_on_gpu = false;
    return download;
}

bool image_copy_set(image_copy *copy, const slamd_image *given, error *error) {
    image_raster raster;
    bool has_rows = raster_describe(given, &raster);
    size_t row_bytes = has_rows ? raster.row_bytes : given->size, row_count = has_rows ? given->height : 1;
    size_t size = row_bytes * row_count;
    if (!image_copy_reserve(copy, size, has_rows ? size : 2 * size, error)) /* files vary in size */
        return false;
    snprintf(copy->encoding, sizeof copy->encoding, "%s", given->encoding ? given->encoding : "mono8");
    copy->image = *given;
    copy->image.encoding = copy->encoding;
    if (given->is_on_gpu) {
        cuda_download download = download_plan("the image", &copy->image, row_bytes, copy->bytes);
        return cuda_download_all(&download, 1, error);
    }
    ptrdiff_t stride = given->stride ? given->stride : (ptrdiff_t)row_bytes;
    for (size_t row = 0; row < row_count; row++)
        memcpy(copy->bytes + row * row_bytes, (const uint8_t *)given->data + (ptrdiff_t)row * stride,
               row_bytes);
    copy->image.data = copy->bytes;
    copy->image.stride = 0;
    copy->image.size = size;
    return true;
}

/* Gives the frame's images as they are on the host. 8-bit grey goes from a GPU straight into the frame, whose
 * memory is pinned if slamd computes with CUDA. */
static bool image_reader_download(image_reader *reader, const slamd_image *given, const frame_set *frame,
                                  slamd_image images[FRAME_SET_MAX_IMAGES], error *error) {
    bool is_split = reader->splitter.split != SPLIT_NONE;
    cuda_download downloads[FRAME_SET_MAX_IMAGES];
    int count = 0;
    for (int camera = 0; camera < (is_split ? 1 : frame->image_count); camera++) {
        images[camera] = given[camera];
        image_raster raster;
        if (!given[camera].is_on_gpu || !raster_describe(&given[camera], &raster))
            continue;
        const image *target = &frame->images[camera];
        image_copy *staged = &reader->staged[camera];
        size_t size = (size_t)raster.row_bytes * raster.height;
        bool is_direct = !is_split && target->format == IMAGE_GREY8 && raster.row_bytes == raster.width &&
                         given[camera].stride >= 0;
        if (!is_direct && !image_copy_reserve(staged, size, size, error))
            return false;
        downloads[count++] = download_plan(image_name(reader, camera, target), &images[camera],
                                           raster.row_bytes, is_direct ? target->pixels : staged->bytes);
    }
    return count == 0 || cuda_download_all(downloads, count, error);
}

static bool image_reader_decode(image_reader *reader, int camera, const slamd_image *given, image *target,
                                error *error) {
    const char *name = image_name(reader, camera, target);
    image_raster raster;
    bool is_file = !raster_describe(given, &raster);
    if (is_file && target->format == IMAGE_DISPARITY16)
        return encoding_decode_depth_file(reader->decoder, name, given->encoding, given->data, given->size,
                                          target, error) == DECODE_OK;
    if (is_file)
        return image_decode_mosaic_bytes(reader->decoder, name, given->data, given->size,
                                         encoding_file_pattern(given->encoding), target, error) == DECODE_OK;
    if (given->stride < 0 && !image_copy_set(&reader->upright, given, error))
        return false;
    raster.bytes = given->stride < 0 ? reader->upright.bytes : raster.bytes;
    raster.row_bytes = given->stride > 0 ? (uint32_t)given->stride : raster.row_bytes;
    raster.size = (size_t)raster.row_bytes * raster.height;
    return image_decode_raster(reader->decoder, name, &raster, target, error) == DECODE_OK;
}

static bool image_reader_decode_all(image_reader *reader, const slamd_image *images, frame_set *frame,
                                    error *error) {
    splitter *splitter = &reader->splitter;
    if (splitter->split != SPLIT_NONE) {
        image_decoder_set_raw(reader->decoder, &splitter->raw);
        return splitter_reserve(splitter, frame->images, error) &&
               image_reader_decode(reader, LEFT, images, &splitter->whole, error) &&
               splitter_cut(splitter, frame->images, reader->raws, error);
    }
    for (int camera = 0; camera < frame->image_count; camera++) {
        image_decoder_set_raw(reader->decoder, &reader->raws[camera]);
        if (!image_reader_decode(reader, camera, &images[camera], &frame->images[camera], error))
            return false;
    }
    return true;
}

bool image_reader_fill(image_reader *reader, const slamd_image *images, bool restarts, frame_set *frame,
                       error *error) {
    slamd_image on_host[FRAME_SET_MAX_IMAGES] = {0};
    if (!image_reader_download(reader, images, frame, on_host, error) ||
        !image_reader_decode_all(reader, on_host, frame, error) ||
        !depth_scale_check_add(&reader->scale_check, reader->settings, reader->rig,
                               &reader->raws[RIGHT].depth, error))
        return false;
    if (restarts)
        pair_converter_restart(reader->converter);
    conversion_apply(reader->converter, reader->raws, frame->images);
    return true;
}
