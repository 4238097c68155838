/* Reads PNG, PNM and JPEG files, recognised by content, as 8-bit grey. Colour becomes grey by BT.601. A
 * target in IMAGE_DISPARITY16 takes a depth image instead. */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "image/decode_status.h"
#include "image/raw_image.h"
#include "image/samples.h"

/* Keeps its buffers from one file to the next. One thread at a time. */
typedef struct image_decoder image_decoder;

/* `bit_depth` is how many bits of a 16-bit sample are used; 0 takes PNM's maxval, else 16. */
image_decoder *image_decoder_open(int bit_depth);
void image_decoder_close(image_decoder *decoder); /* accepts NULL */

/* Some cameras put extra bytes before a JPEG's markers. Without this, only those that cannot be a sign of
 * damage pass. */
void image_decoder_allow_padding(image_decoder *decoder);

/* Each later decode also fills `raw`, for a pair_converter. The caller keeps it; NULL ends that. */
void image_decoder_set_raw(image_decoder *decoder, raw_image *raw);

/* Call it before any depth image is decoded. */
void image_decoder_set_depth_units(image_decoder *decoder, depth_units units);

/* Unless they return DECODE_OK, these fill `error` with ERROR_INPUT and a message that names the file. */

/* Reads the header alone. */
decode_status image_read_size(image_decoder *decoder, const char *path, int *width, int *height,
                              error *error);

/* Fills the pixels of `target`, whose size the file must have. */
decode_status image_decode(image_decoder *decoder, const char *path, const image *target, error *error);

/* The same two, for a file's bytes in memory. Error messages use `name` for them. */
decode_status image_read_size_bytes(image_decoder *decoder, const char *name, const uint8_t *bytes,
                                    size_t size, int *width, int *height, error *error);
decode_status image_decode_bytes(image_decoder *decoder, const char *name, const uint8_t *bytes, size_t size,
                                 const image *target, error *error);

/* As image_decode_bytes, for a file that holds a mosaic of this pattern unless it has colour. */
decode_status image_decode_mosaic_bytes(image_decoder *decoder, const char *name, const uint8_t *bytes,
                                        size_t size, bayer_pattern pattern, const image *target,
                                        error *error);

/* Gives the grey that a PNG of these pixels would. If `target` has no pixels, this only sets its size. A
 * raster of 8-bit grey may be the target's own pixels. */
decode_status image_decode_raster(image_decoder *decoder, const char *name, const image_raster *raster,
                                  image *target, error *error);

/* For an inverse depth in a file's bytes, and in a raster. */
decode_status image_decode_inverse_bytes(image_decoder *decoder, const char *name, const uint8_t *bytes,
                                         size_t size, const inverse_depth *inverse, const image *target,
                                         error *error);
decode_status image_decode_inverse_raster(image_decoder *decoder, const char *name,
                                          const image_raster *raster, const inverse_depth *inverse,
                                          image *target, error *error);

/* Reads one file of any size. The caller frees `loaded->pixels`. */
bool image_load(const char *path, int bit_depth, image *loaded, error *error);

/* The same, with the caller's decoder. */
bool image_load_with(image_decoder *decoder, const char *path, image *loaded, error *error);
