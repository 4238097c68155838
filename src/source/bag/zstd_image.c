#include "source/bag/zstd_image.h"

#include <libdeflate.h>
#include <stdlib.h>
#include <zstd.h>

#include "image/encodings.h"

bool zstd_image_read_fields(byte_view *data, image_raster *raster, byte_view *encoding) {
    byte_view height, width, is_big_endian, step;
    if (!view_take(data, 4, &height) || !view_take(data, 4, &width) || !view_take(data, 1, &is_big_endian) ||
        !view_take(data, 4, &step) || !view_take_counted(data, encoding))
        return false;
    raster->height = (uint32_t)view_little_endian(height);
    raster->width = (uint32_t)view_little_endian(width);
    raster->is_big_endian = view_little_endian(is_big_endian) != 0;
    raster->row_bytes = (uint32_t)view_little_endian(step);
    return true;
}

/* The plugin's first releases wrote gzip under this name. Returns the size, or 0 on failure. */
static size_t unpack(byte_view packed, uint8_t *bytes, size_t capacity) {
    if (view_is_zstd(packed)) {
        size_t size = ZSTD_decompress(bytes, capacity, packed.bytes, packed.size);
        return ZSTD_isError(size) ? 0 : size;
    }
    size_t size = 0;
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    bool ok = inflater && libdeflate_gzip_decompress(inflater, packed.bytes, packed.size, bytes, capacity,
                                                     &size) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(inflater);
    return ok ? size : 0;
}

decode_status zstd_image_decode(image_decoder *decoder, const char *name, image_raster raster, image *target,
                                error *error) {
    uint64_t rows_bytes = (uint64_t)raster.row_bytes * raster.height;
    size_t capacity = rows_bytes <= BAG_MAX_BYTES ? rows_bytes * (size_t)(2 + raster.chroma_halves) / 2 : 0;
    uint8_t *bytes = capacity ? malloc(capacity) : NULL;
    size_t size = bytes ? unpack((byte_view){raster.bytes, raster.size}, bytes, capacity) : 0;
    decode_status status = DECODE_UNREADABLE;
    if (size > 0) {
        encoding_set_data(&raster, bytes, size);
        status = image_decode_raster(decoder, name, &raster, target, error);
    } else {
        error_format(
            error, ERROR_INPUT,
            "%s: cannot read this image: its packed pixels are damaged, or too large; check the bag, "
            "or copy it again",
            name);
    }
    free(bytes);
    return status;
}
