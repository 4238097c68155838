/* The data of a CompressedImage from image_transport's `zstd` plugin: an Image's fields, then its packed
 * pixels. Any thread may call it. */
#pragma once

#include "image/decode.h"
#include "source/bag/bytes.h"

/* Reads the fields, and leaves the packed pixels in `data`. False if they are cut short. */
bool zstd_image_read_fields(byte_view *data, image_raster *raster, byte_view *encoding);

/* As image_decode_raster, for a raster with those fields and its encoding's, whose bytes are still packed. */
decode_status zstd_image_decode(image_decoder *decoder, const char *name, image_raster raster, image *target,
                                error *error);
