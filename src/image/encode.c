#include "image/encode.h"

#include <errno.h>
#include <png.h>
#include <stdio.h>
#include <string.h>

static bool write_refuse(const char *path, const char *cause, error *error) {
    return error_set(
        error, ERROR_OUTPUT,
        "%s: cannot write this image: %s; check that the folder exists, is writable and has room", path,
        cause);
}

/* `cause` is why writing failed, or NULL. A full disk may show only when the file is closed. */
static bool write_finish(FILE *stream, const char *path, const char *cause, error *error) {
    if (ferror(stream))
        cause = strerror(errno);
    if (fclose(stream) != 0)
        cause = strerror(errno);
    return !cause || write_refuse(path, cause, error);
}

static bool png_write(const char *path, const void *pixels, int width, int height, png_uint_32 format,
                      error *error) {
    FILE *stream = fopen(path, "wbe");
    if (!stream)
        return write_refuse(path, strerror(errno), error);
    png_image png = {.version = PNG_IMAGE_VERSION,
                     .width = (png_uint_32)width,
                     .height = (png_uint_32)height,
                     .format = format,
                     .flags = PNG_IMAGE_FLAG_FAST};
    bool written = png_image_write_to_stdio(&png, stream, 0, pixels, 0, NULL);
    return write_finish(stream, path, written ? NULL : png.message, error);
}

bool image_write_png(const char *path, const uint8_t *pixels, int width, int height, int channels,
                     error *error) {
    return png_write(path, pixels, width, height, channels == 3 ? PNG_FORMAT_RGB : PNG_FORMAT_GRAY, error);
}

bool image_write_png_16(const char *path, const uint16_t *samples, int width, int height, error *error) {
    return png_write(path, samples, width, height, PNG_FORMAT_LINEAR_Y, error);
}

bool image_write_pnm(const char *path, const uint8_t *pixels, int width, int height, int channels,
                     error *error) {
    FILE *stream = fopen(path, "wbe");
    if (!stream)
        return write_refuse(path, strerror(errno), error);
    fprintf(stream, "P%d\n%d %d\n255\n", channels == 3 ? 6 : 5, width, height);
    fwrite(pixels, (size_t)width * (size_t)channels, (size_t)height, stream);
    return write_finish(stream, path, NULL, error);
}
