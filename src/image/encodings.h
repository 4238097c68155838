/* The names that ROS gives to the encodings of pixels and to the formats of compressed images. Any thread. */
#pragma once

#include "image/decode.h"

/* Sets the raster's channels, sample size, colour order and pattern. False if slamd does not read the
 * encoding. */
bool encoding_describe(const char *name, image_raster *raster);

/* The same for the images that may hold depth, which are also those of floats. */
bool encoding_describe_depth(const char *name, image_raster *raster);

/* Gives a described raster the data of its Image message. */
void encoding_set_data(image_raster *raster, const uint8_t *bytes, size_t size);

/* Adds the names of all those to the end of the message. */
void encodings_append_names(error *error);

/* A format is such as "jpeg" or "bayer_rggb8; png compressed bgr8": the camera's encoding, and at the end, if
 * it is stated, the one that was compressed. */
bool encoding_is_depth_file(const char *format); /* it could decode, but is not a picture */
bool encoding_is_file(const char *format);       /* a picture as PNG or JPEG, or the format is empty */
bayer_pattern encoding_file_pattern(const char *format);

/* Like image_decode_bytes for a depth image's file, of any format, or like image_read_size_bytes if `target`
 * has no pixels. */
decode_status encoding_decode_depth_file(image_decoder *decoder, const char *name, const char *format,
                                         const uint8_t *bytes, size_t size, image *target, error *error);
