#include "source/stream/y4m.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

/* As source.rate. */
#define MIN_RATE_HZ 0.001
#define MAX_RATE_HZ 1e6

typedef struct chroma_layout {
    const char *name;
    int planes;               /* after the luma */
    int x_shift, y_shift;     /* of their size, which is rounded up */
    const char *depth_prefix; /* stands between the name and a bit depth; NULL where there is none */
} chroma_layout;

/* The first is the format's default. */
static const chroma_layout chroma_layouts[] = {
    {"420jpeg", 2, 1, 1, NULL}, {"420mpeg2", 2, 1, 1, NULL}, {"420paldv", 2, 1, 1, NULL},
    {"420", 2, 1, 1, "p"},      {"411", 2, 2, 0, NULL},      {"422", 2, 1, 0, "p"},
    {"444", 2, 0, 0, "p"},      {"444alpha", 3, 0, 0, NULL}, {"mono", 0, 0, 0, ""},
};

typedef struct header {
    uint64_t width, height;
    const chroma_layout *chroma;
    y4m_format format;
} header;

/* Digits alone, up to `ending`. A number past 64 bits becomes the largest. */
static bool number_parse(const char *text, char ending, uint64_t *number) {
    char *end;
    *number = strtoull(text, &end, 10);
    return isdigit((unsigned char)*text) && *end == ending;
}

static bool rate_parse(const char *text, double *rate_hz) {
    uint64_t frames, seconds;
    if (!number_parse(text, ':', &frames) || !number_parse(strchr(text, ':') + 1, '\0', &seconds))
        return false;
    *rate_hz = frames && seconds ? (double)frames / (double)seconds : 0;
    return *rate_hz == 0 || (*rate_hz >= MIN_RATE_HZ && *rate_hz <= MAX_RATE_HZ);
}

static bool chroma_parse(const char *text, header *header) {
    for (size_t i = 0; i < COUNT_OF(chroma_layouts); i++) {
        const chroma_layout *layout = &chroma_layouts[i];
        const char *rest = text_after(text, layout->name);
        const char *digits = rest && layout->depth_prefix ? text_after(rest, layout->depth_prefix) : NULL;
        uint64_t depth = 8;
        if (rest && (!*rest || (digits && number_parse(digits, '\0', &depth))) && depth >= 8 && depth <= 16) {
            header->chroma = layout;
            header->format.bit_depth = (int)depth;
            return true;
        }
    }
    return false;
}

/* NULL if the tag is valid or is not used, else what it should be. */
static const char *tag_parse(const char *tag, header *header) {
    const char *value = tag + 1;
    switch (tag[0]) {
    case 'W':
        return number_parse(value, '\0', &header->width) ? NULL : "a width";
    case 'H':
        return number_parse(value, '\0', &header->height) ? NULL : "a height";
    case 'F':
        return rate_parse(value, &header->format.rate_hz) ? NULL : "a rate from 1:1000 to 1000000:1";
    case 'C':
        return chroma_parse(value, header) ? NULL : "mono, 411, 420, 422 or 444, of 8 to 16 bits";
    case 'I':
        header->format.is_interlaced = *value == 't' || *value == 'b' || *value == 'm';
        header->format.is_bottom_field_first = *value == 'b';
        return NULL;
    default:
        header->format.is_limited |= strcmp(tag, "XCOLORRANGE=LIMITED") == 0;
        return NULL;
    }
}

static bool header_check_size(header *header, const char *name, error *error) {
    if (!header->width || !header->height)
        return error_set(error, ERROR_INPUT,
                         "%s: the Y4M header gives no width or no height; write the video again, as in `%s`",
                         name, Y4M_RECIPE);
    image_split split = header->format.split;
    image limit = split_whole_size(split, &(image){.width = IMAGE_MAX_SIDE, .height = IMAGE_MAX_SIDE});
    if (header->width > (uint64_t)limit.width || header->height > (uint64_t)limit.height)
        return error_set(error, ERROR_INPUT,
                         "%s is %" PRIu64 "x%" PRIu64 ", past the limit of %dx%d for two images; "
                         "scale it down, as with ffmpeg's `-vf scale=iw/2:ih/2`",
                         name, header->width, header->height, limit.width, limit.height);
    header->format.side = (image){.width = (int)header->width, .height = (int)header->height};
    return split_halve(split, name, &header->format.side, error) ||
           error_set(error, ERROR_INPUT, "%s. ffmpeg's `hstack` filter joins two videos", error->message);
}

static y4m_format header_to_format(const header *header) {
    y4m_format format = header->format;
    const chroma_layout *chroma = header->chroma;
    format.width = (int)header->width;
    format.height = (int)header->height;
    format.packing = format.bit_depth > 8 ? LUMA_WORDS : LUMA_BYTES;
    format.luma_bytes = luma_row_bytes(format.packing, format.width) * (size_t)format.height;
    int chroma_width = ((format.width - 1) >> chroma->x_shift) + 1;
    int chroma_height = ((format.height - 1) >> chroma->y_shift) + 1;
    format.other_bytes =
        luma_row_bytes(format.packing, chroma_width) * (size_t)chroma_height * (size_t)chroma->planes;
    return format;
}

/* Overwrites the line. */
static bool header_parse(char *line, const char *name, image_split split, y4m_format *format, error *error) {
    header header = {.chroma = chroma_layouts, .format = {.bit_depth = 8, .split = split}};
    char *rest = line + strlen(Y4M_MAGIC);
    for (char *tag; (tag = strsep(&rest, " \t\r\n"));) {
        const char *expected = *tag ? tag_parse(tag, &header) : NULL;
        if (!expected)
            continue;
        for (char *letter = tag; *letter; letter++)
            *letter = isprint((unsigned char)*letter) ? *letter : '?';
        return error_set(error, ERROR_INPUT,
                         "%s: '%.40s' in the Y4M header is not %s; write the video again, as in `%s`", name,
                         tag, expected, Y4M_RECIPE);
    }
    if (!header_check_size(&header, name, error))
        return false;
    *format = header_to_format(&header);
    return true;
}

static bool line_is_whole(const char *line, size_t length) {
    return length > 0 && line[length - 1] == '\n';
}

static bool report_fault(const y4m *y4m, error *error) {
    return error_set(error, ERROR_INPUT, "cannot read %s: %s; check that it is a Y4M file or a pipe",
                     y4m->name, strerror(y4m->reader.fault));
}

bool y4m_start(y4m *y4m, const char *name, int descriptor, image_split split, error *error) {
    y4m->name = name;
    byte_reader_start(&y4m->reader, descriptor);
    /* The magic comes first by itself, so that anything else is refused without waiting for a line's end. */
    char line[Y4M_MAX_LINE_BYTES + 1];
    size_t length = byte_reader_read_line(&y4m->reader, line, sizeof Y4M_MAGIC);
    bool has_magic = strcmp(line, Y4M_MAGIC) == 0;
    if (has_magic)
        length += byte_reader_read_line(&y4m->reader, line + length, sizeof line - length);
    if (y4m->reader.fault)
        return report_fault(y4m, error);
    if (length == 0)
        return error_set(error, ERROR_INPUT,
                         "%s is empty; see why the program that writes it failed. For example: `%s`", name,
                         Y4M_RECIPE);
    if (!has_magic)
        return error_set(error, ERROR_INPUT, "%s is not Y4M video; let ffmpeg decode it: `%s`", name,
                         Y4M_RECIPE);
    if (!line_is_whole(line, length))
        return error_set(error, ERROR_INPUT,
                         "%s: the Y4M header is cut short, or past the limit of %d bytes; write the video "
                         "again, as in `%s`",
                         name, Y4M_MAX_LINE_BYTES, Y4M_RECIPE);
    return header_parse(line, name, split, &y4m->format, error);
}

static bool formats_agree(const y4m_format *a, const y4m_format *b) {
    return a->width == b->width && a->height == b->height && a->bit_depth == b->bit_depth &&
           a->other_bytes == b->other_bytes && a->is_limited == b->is_limited && a->rate_hz == b->rate_hz;
}

/* Videos that were joined, or a writer that was restarted, repeat the header. */
static y4m_status marker_read(y4m *y4m, int64_t number, error *error) {
    char line[Y4M_MAX_LINE_BYTES + 1];
    size_t length = byte_reader_read_line(&y4m->reader, line, sizeof line);
    if (text_after(line, Y4M_MAGIC) && line_is_whole(line, length)) {
        y4m_format format;
        if (!header_parse(line, y4m->name, y4m->format.split, &format, error) ||
            !formats_agree(&format, &y4m->format)) {
            error_format(error, ERROR_INPUT,
                         "%s changes its size, rate or pixel format at frame %" PRId64
                         "; play the parts one by one",
                         y4m->name, number);
            return Y4M_DAMAGED;
        }
        length = byte_reader_read_line(&y4m->reader, line, sizeof line);
    }
    if (length == 0)
        return Y4M_END;
    const char *rest = text_after(line, "FRAME");
    if (rest && isspace((unsigned char)*rest) && line_is_whole(line, length))
        return Y4M_FRAME;
    if (!byte_reader_read(&y4m->reader, NULL, y4m->format.luma_bytes + y4m->format.other_bytes))
        return Y4M_CUT;
    error_format(error, ERROR_INPUT,
                 "%s: frame %" PRId64 " does not start with FRAME, so the video is damaged or its header is "
                 "wrong; write it again, with nothing else in the same output",
                 y4m->name, number);
    return Y4M_DAMAGED;
}

y4m_status y4m_read_frame(y4m *y4m, int64_t number, uint8_t *luma, error *error) {
    const y4m_format *format = &y4m->format;
    y4m_status status = marker_read(y4m, number, error);
    if (status == Y4M_FRAME && !(byte_reader_read(&y4m->reader, luma, format->luma_bytes) &&
                                 byte_reader_read(&y4m->reader, NULL, format->other_bytes)))
        status = Y4M_CUT;
    if (y4m->reader.fault) {
        report_fault(y4m, error);
        return Y4M_FAILED;
    }
    if (status == Y4M_END)
        error_format(error, ERROR_INPUT, "%s ends before frame %" PRId64, y4m->name, number);
    if (status == Y4M_CUT)
        error_format(error, ERROR_INPUT,
                     "%s is cut short in frame %" PRId64 ", which should be %dx%d in %zu bytes", y4m->name,
                     number, format->width, format->height, format->luma_bytes + format->other_bytes);
    return status;
}
