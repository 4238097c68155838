#include "image/encodings.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "image/bayer.h"

typedef enum sample_order { PLAIN, BLUE_FIRST, CHROMA_FIRST, PLANAR_420, PLANAR_444 } sample_order;

typedef struct pixel_encoding {
    const char *name;
    int channels, sample_bytes;
    sample_order order;
} pixel_encoding;

/* cv_bridge gives OpenCV's names, such as 8UC3, to an image without an encoding, so those have its order. */
static const pixel_encoding encodings[] = {
    {"mono8", 1, 1, PLAIN},        {"mono16", 1, 2, PLAIN},        {"8UC1", 1, 1, PLAIN},
    {"16UC1", 1, 2, PLAIN},        {"rgb8", 3, 1, PLAIN},          {"rgb16", 3, 2, PLAIN},
    {"rgba8", 4, 1, PLAIN},        {"rgba16", 4, 2, PLAIN},        {"bgr8", 3, 1, BLUE_FIRST},
    {"bgr16", 3, 2, BLUE_FIRST},   {"bgra8", 4, 1, BLUE_FIRST},    {"bgra16", 4, 2, BLUE_FIRST},
    {"8UC3", 3, 1, BLUE_FIRST},    {"16UC3", 3, 2, BLUE_FIRST},    {"8UC4", 4, 1, BLUE_FIRST},
    {"16UC4", 4, 2, BLUE_FIRST},   {"yuv422", 2, 1, CHROMA_FIRST}, {"uyvy", 2, 1, CHROMA_FIRST},
    {"yuv422_yuy2", 2, 1, PLAIN},  {"yuyv", 2, 1, PLAIN},          {"nv12", 1, 1, PLANAR_420},
    {"nv21", 1, 1, PLANAR_420},    {"nv24", 1, 1, PLANAR_444},     {"bayer_rggb8", 1, 1, PLAIN},
    {"bayer_bggr8", 1, 1, PLAIN},  {"bayer_gbrg8", 1, 1, PLAIN},   {"bayer_grbg8", 1, 1, PLAIN},
    {"bayer_rggb16", 1, 2, PLAIN}, {"bayer_bggr16", 1, 2, PLAIN},  {"bayer_gbrg16", 1, 2, PLAIN},
    {"bayer_grbg16", 1, 2, PLAIN},
};

bool encoding_describe(const char *name, image_raster *raster) {
    const pixel_encoding *known = encodings;
    while (strcasecmp(known->name, name) != 0)
        if (++known == encodings + COUNT_OF(encodings))
            return false;
    raster->channels = known->channels;
    raster->sample_bytes = known->sample_bytes;
    raster->is_blue_first = known->order == BLUE_FIRST;
    raster->is_chroma_first = known->order == CHROMA_FIRST;
    raster->chroma_halves = known->order == PLANAR_420 ? 1 : known->order == PLANAR_444 ? 4 : 0;
    raster->pattern = bayer_pattern_parse(known->name);
    return true;
}

bool encoding_describe_depth(const char *name, image_raster *raster) {
    if (strcasecmp(name, "32FC1") != 0)
        return encoding_describe(name, raster);
    raster->channels = 1;
    raster->sample_bytes = sizeof(float);
    return true;
}

/* Some publishers of planar images count the chroma into the step, so that step times height is the size. */
void encoding_set_data(image_raster *raster, const uint8_t *bytes, size_t size) {
    raster->bytes = bytes;
    raster->size = size;
    if (size == (uint64_t)raster->row_bytes * raster->height)
        raster->row_bytes =
            (uint32_t)(2 * (uint64_t)raster->row_bytes / (uint64_t)(2 + raster->chroma_halves));
}

void encodings_append_names(error *error) {
    for (size_t i = 0; i < COUNT_OF(encodings); i++)
        error_format(error, error->code, "%s%s %s", error->message, i ? "," : "", encodings[i].name);
}

bool encoding_is_depth_file(const char *format) {
    return strcasestr(format, "compressedDepth") != NULL;
}

bool encoding_is_file(const char *format) {
    return !encoding_is_depth_file(format) &&
           (!*format || strcasestr(format, "png") || strcasestr(format, "jp"));
}

bayer_pattern encoding_file_pattern(const char *format) {
    const char *words = strcasestr(format, "compressed ");
    const char *stored = words ? words + strlen("compressed ") : "";
    return bayer_pattern_parse(*stored ? stored : format);
}

/* compressedDepth puts a header before a 16-bit PNG: a number for the method, and two floats that say how the
 * depth of a 32FC1 image was made an inverse one. */
decode_status encoding_decode_depth_file(image_decoder *decoder, const char *name, const char *format,
                                         const uint8_t *bytes, size_t size, image *target, error *error) {
    struct {
        int32_t method;
        float numerator, offset;
    } header = {0};
    if (strcasestr(format, "rvl")) {
        error_format(error, ERROR_INPUT,
                     "%s is compressed with RVL, which slamd does not read; set the format of the "
                     "compressedDepth transport to png, or give the uncompressed depth",
                     name);
        return DECODE_UNSUPPORTED;
    }
    bool has_header = encoding_is_depth_file(format) && size >= sizeof header;
    if (has_header) {
        memcpy(&header, bytes, sizeof header);
        bytes += sizeof header;
        size -= sizeof header;
    }
    if (!target->pixels)
        return image_read_size_bytes(decoder, name, bytes, size, &target->width, &target->height, error);
    if (!has_header || !strcasestr(format, "32FC1"))
        return image_decode_bytes(decoder, name, bytes, size, target, error);
    if (header.numerator > 0 && isfinite(header.numerator + header.offset))
        return image_decode_inverse_bytes(
            decoder, name, bytes, size, &(inverse_depth){header.numerator, header.offset, 0}, target, error);
    error_format(error, ERROR_INPUT,
                 "%s: its compressedDepth header is damaged; check the bag, or copy it again", name);
    return DECODE_UNREADABLE;
}
