/* The names that ROS gives to the encodings of pixels and to the formats of compressed images. Any thread. */
#pragma once

#include "image/decode.h"

/* Sets the raster's channels, sample size, colour order and pattern. False if slamd does not read the
 * encoding. */
bool encoding_describe(const char *name, image_raster *raster);

/* Gives a described raster the data of its Image message. */
void encoding_set_data(image_raster *raster, const uint8_t *bytes, size_t size);

/* Adds the names of all those to the end of the message. */
void encodings_append_names(error *error);

/* A format is such as "jpeg" or "bayer_rggb8; png compressed bgr8": the camera's encoding, and at the end, if
 * it is stated, the one that was compressed. */
bool encoding_is_depth_file(const char *format); /* it could decode, but is not a picture */
bool encoding_is_file(const char *format);       /* a picture as PNG or JPEG, or the format is empty */
bayer_pattern encoding_file_pattern(const char *format);
