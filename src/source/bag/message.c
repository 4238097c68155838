/* ROS 1 packs fields little-endian, one after the other. CDR starts with four bytes that name the byte order,
 * aligns each number to its size counting from there, and ends strings with a zero. Both put a 32-bit count
 * before a string or a list. */
#include "source/bag/message.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "image/encodings.h"
#include "source/bag/zstd_image.h"
#include "source/times.h"

#define MAX_TRANSLATION_M 1e6

/* After the first failure every read gives zero or nothing, so a parser checks once, at its end. */
typedef struct parser {
    byte_view rest;
    size_t position, max_alignment;
    bool is_cdr, is_big_endian, failed;
} parser;

static byte_view next_bytes(parser *parser, uint64_t size) {
    byte_view bytes = {0};
    parser->failed = parser->failed || !view_take(&parser->rest, size, &bytes);
    parser->position += bytes.size;
    return bytes;
}

static uint64_t next_number(parser *parser, size_t size) {
    size_t alignment = size < parser->max_alignment ? size : parser->max_alignment;
    next_bytes(parser, (alignment - parser->position % alignment) % alignment);
    uint64_t value = view_little_endian(next_bytes(parser, size));
    return parser->is_big_endian ? __builtin_bswap64(value) >> (64 - 8 * size) : value;
}

static uint32_t next_uint32(parser *parser) {
    return (uint32_t)next_number(parser, 4);
}

static void next_doubles(parser *parser, double *values, size_t count) {
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = next_number(parser, 8);
        memcpy(&values[i], &bits, sizeof bits);
    }
}

static void next_string(parser *parser, char *text, size_t size) {
    byte_view string = next_bytes(parser, next_uint32(parser));
    string.size -= parser->is_cdr && string.size > 0;
    view_to_text(string, text, size);
}

static parser parser_start(byte_view message, serialisation serialisation) {
    parser parser = {.rest = message, .max_alignment = 1, .is_cdr = serialisation == SERIALISATION_CDR};
    if (!parser.is_cdr)
        return parser;
    enum { LITTLE_ENDIAN_BIT = 1, CDR = 0, PLAIN_CDR2 = 6 };
    byte_view start = next_bytes(&parser, 4);
    int kind = start.size ? start.bytes[0] << 8 | start.bytes[1] : -1, version = kind & ~LITTLE_ENDIAN_BIT;
    parser.failed = version != CDR && version != PLAIN_CDR2;
    parser.is_big_endian = !(kind & LITTLE_ENDIAN_BIT);
    parser.max_alignment = version == CDR ? 8 : 4;
    parser.position = 0;
    return parser;
}

static int64_t next_stamp_ns(parser *parser) {
    if (!parser->is_cdr)
        next_uint32(parser); /* seq */
    uint32_t seconds = next_uint32(parser);
    return (parser->is_cdr ? (int64_t)(int32_t)seconds : (int64_t)seconds) * NS_PER_S + next_uint32(parser);
}

static parser parser_after_header(byte_view message, serialisation serialisation) {
    parser parser = parser_start(message, serialisation);
    next_stamp_ns(&parser);
    next_bytes(&parser, next_uint32(&parser)); /* frame_id */
    return parser;
}

bool message_read_stamp(byte_view message, serialisation serialisation, int64_t *time_ns) {
    parser parser = parser_start(message, serialisation);
    *time_ns = next_stamp_ns(&parser);
    return !parser.failed && *time_ns <= TIME_MAX_NS;
}

bool message_read_frame_id(byte_view message, serialisation serialisation, char *text, size_t size) {
    parser parser = parser_start(message, serialisation);
    next_stamp_ns(&parser);
    next_string(&parser, text, size);
    return !parser.failed;
}

/* Each part is followed by its 3x3 covariance, whose first number is -1 if the sensor does not give that
 * part. */
bool message_read_imu(byte_view message, serialisation serialisation, imu_sample *sample, bool *is_whole) {
    parser parser = parser_after_header(message, serialisation);
    double orientation[4 + 9], gyro_covariance[9], accel_covariance[9];
    next_doubles(&parser, orientation, COUNT_OF(orientation));
    next_doubles(&parser, sample->gyro_rad_s, 3);
    next_doubles(&parser, gyro_covariance, 9);
    next_doubles(&parser, sample->accel_m_s2, 3);
    next_doubles(&parser, accel_covariance, 9);
    bool ok = !parser.failed && message_read_stamp(message, serialisation, &sample->time_ns);
    *is_whole = ok && gyro_covariance[0] != -1 && accel_covariance[0] != -1;
    return ok;
}

bool message_read_camera_info(byte_view message, serialisation serialisation, camera_info *info) {
    parser parser = parser_after_header(message, serialisation);
    *info = (camera_info){0};
    info->height = next_uint32(&parser);
    info->width = next_uint32(&parser);
    next_string(&parser, info->distortion_model, sizeof info->distortion_model);
    uint32_t count = next_uint32(&parser);
    /* No lens has so many coefficients, but one without distortion may have any number of zeros. */
    bool is_long = count > COUNT_OF(info->d);
    for (double value; is_long && count > 0; count--) {
        next_doubles(&parser, &value, 1);
        if (parser.failed || value != 0)
            return false;
    }
    info->d_count = (int)count;
    next_doubles(&parser, info->d, count);
    next_doubles(&parser, info->k, COUNT_OF(info->k));
    next_doubles(&parser, info->r, COUNT_OF(info->r));
    next_doubles(&parser, info->p, COUNT_OF(info->p));
    for (int axis = 0; axis < 2; axis++)
        info->binning[axis] = next_uint32(&parser);
    for (int axis = 0; axis < 2; axis++)
        info->roi_offset[axis] = next_uint32(&parser);
    info->roi_size[1] = next_uint32(&parser);
    info->roi_size[0] = next_uint32(&parser);
    return !parser.failed;
}

bool message_read_transform(byte_view message, serialisation serialisation, pose *transform) {
    parser parser = parser_start(message, serialisation);
    double *shift = transform->translation, quaternion[4];
    next_doubles(&parser, shift, 3);
    next_doubles(&parser, quaternion, 4);
    rotation_from_quaternion(quaternion, transform->rotation);
    bool has_length = quaternion[0] != 0 || quaternion[1] != 0 || quaternion[2] != 0 || quaternion[3] != 0;
    if (parser.failed || !has_length || !rotation_is_valid(transform->rotation) ||
        !(fabs(shift[0]) + fabs(shift[1]) + fabs(shift[2]) < MAX_TRANSLATION_M))
        return false;
    pose_make_exact(transform); /* the numbers may have been floats */
    return true;
}

static decode_status refuse_damage(const char *name, error *error) {
    error_format(error, ERROR_INPUT,
                 "%s: cannot read this image: the message is damaged or cut short; check the bag, or copy it "
                 "again",
                 name);
    return DECODE_UNREADABLE;
}

static bool raster_describe(const char *encoding, const image *target, image_raster *raster) {
    return (target->format == IMAGE_GREY8 ? encoding_describe : encoding_describe_depth)(encoding, raster);
}

static decode_status refuse_encoding(const char *name, const char *encoding, const image *target,
                                     error *error) {
    if (target->format != IMAGE_GREY8) {
        error_format(
            error, ERROR_INPUT,
            "%s has the encoding '%s', but depth must be 16UC1, mono16 or 32FC1; name another topic in "
            "source.depth",
            name, encoding);
        return DECODE_UNSUPPORTED;
    }
    error_format(error, ERROR_INPUT,
                 "%s has the encoding '%s', which slamd does not read; name other topics in source.left and "
                 "source.right, or convert these to PNG, JPEG or one of",
                 name, encoding);
    encodings_append_names(error);
    return DECODE_UNSUPPORTED;
}

decode_status message_read_image(byte_view message, serialisation serialisation, image_decoder *decoder,
                                 const char *name, image *target, error *error) {
    parser parser = parser_after_header(message, serialisation);
    char encoding[64];
    image_raster raster = {0};
    raster.height = next_uint32(&parser);
    raster.width = next_uint32(&parser);
    next_string(&parser, encoding, sizeof encoding);
    raster.is_big_endian = next_number(&parser, 1) != 0;
    raster.row_bytes = next_uint32(&parser);
    byte_view data = next_bytes(&parser, next_uint32(&parser));
    if (parser.failed)
        return refuse_damage(name, error);
    if (!raster_describe(encoding, target, &raster))
        return refuse_encoding(name, encoding, target, error);
    encoding_set_data(&raster, data.bytes, data.size);
    return image_decode_raster(decoder, name, &raster, target, error);
}

static decode_status read_zstd_image(byte_view data, image_decoder *decoder, const char *name, image *target,
                                     error *error) {
    image_raster raster = {0};
    byte_view text;
    if (!zstd_image_read_fields(&data, &raster, &text))
        return refuse_damage(name, error);
    char encoding[64];
    view_to_text(text, encoding, sizeof encoding);
    if (!raster_describe(encoding, target, &raster))
        return refuse_encoding(name, encoding, target, error);
    raster.bytes = data.bytes;
    raster.size = data.size;
    return zstd_image_decode(decoder, name, raster, target, error);
}

decode_status message_read_compressed_image(byte_view message, serialisation serialisation,
                                            image_decoder *decoder, const char *name, image *target,
                                            error *error) {
    parser parser = parser_after_header(message, serialisation);
    char format[64];
    next_string(&parser, format, sizeof format);
    byte_view data = next_bytes(&parser, next_uint32(&parser));
    if (parser.failed)
        return refuse_damage(name, error);
    if (strcmp(format, "zstd") == 0)
        return read_zstd_image(data, decoder, name, target, error);
    if (target->format != IMAGE_GREY8)
        return encoding_decode_depth_file(decoder, name, format, data.bytes, data.size, target, error);
    if (encoding_is_depth_file(format))
        return refuse_encoding(name, format, target, error);
    decode_status status = target->pixels
                               ? image_decode_mosaic_bytes(decoder, name, data.bytes, data.size,
                                                           encoding_file_pattern(format), target, error)
                               : image_read_size_bytes(decoder, name, data.bytes, data.size, &target->width,
                                                       &target->height, error);
    return status == DECODE_UNREADABLE && !encoding_is_file(format)
               ? refuse_encoding(name, format, target, error)
               : status;
}
