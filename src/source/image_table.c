#include "source/image_table.h"

#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/text_file.h"
#include "source/natural.h"
#include "source/times.h"

#define SEPARATORS ";\t|, " /* of those that a row has, the first here is its separator */
#define PADDING " \t\"'"

/* Spreadsheets save numbers from this size on as 1.40372E+18, and of plain ones keep 15 digits. */
#define SPREADSHEET_LARGE INT64_C(100000000000)
#define SPREADSHEET_EXACT INT64_C(1000000000000000)

#define HARMLESS_ROUNDING_NS 10000
#define SHORTEST_PERIOD_NS 500000 /* 2 kHz; times in a larger unit seem closer than that */

typedef struct row {
    const char *time, *name, *extra; /* any may be NULL */
} row;

typedef struct reader {
    const char *path;
    const folder *images;
    image_list *list;
    int line;
    bool restored_any;
} reader;

static char *trim(char *text) {
    text += strspn(text, PADDING);
    size_t length = strlen(text);
    while (length && strchr(PADDING, text[length - 1]))
        length--;
    text[length] = '\0';
    return text;
}

static const char *without_folder(const char *name) {
    for (const char *slash; (slash = strpbrk(name, "/\\"));)
        name = slash + 1;
    return name;
}

/* A spreadsheet's #VALUE! or #N/A is a lost value, not a comment. */
static bool is_comment(const char *field) {
    if (field[0] != '#' || strcmp(field, "#N/A") == 0)
        return false;
    const char *rest = field + 1 + strspn(field + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ/0");
    return strcmp(rest, "!") != 0 && strcmp(rest, "?") != 0;
}

/* Cuts up the line. The name is the first field that names an image, the time the first of the others. */
static row split(char *line) {
    line = trim(line);
    const char *candidate = SEPARATORS;
    while (candidate[1] && !strchr(line, *candidate))
        candidate++;
    const char separator[] = {*candidate, '\0'};
    row row = {0};
    for (char *field; (field = strsep(&line, separator));) {
        field = trim(field);
        if (is_comment(field))
            break;
        if (!row.name && name_is_image(field))
            row.name = without_folder(field);
        else if (field[0] && !row.time)
            row.time = field;
        else if (field[0] && !row.extra)
            row.extra = field;
    }
    return row;
}

/* How far the time may lie from what a spreadsheet was given: what its last digit is worth. */
static int64_t rounding_ns(const char *text, int64_t time_ns) {
    int64_t size = llabs(time_ns), worth = 1, digits_limit = SPREADSHEET_EXACT;
    if (size < SPREADSHEET_LARGE)
        return 1;
    size_t mantissa = strcspn(text, "eE");
    if (text[mantissa]) {
        digits_limit = 1;
        for (size_t i = 0; i < mantissa && digits_limit <= TIME_MAX_NS / 10; i++)
            digits_limit *= strchr(DIGITS, text[i]) ? 10 : 1;
    }
    while (size / worth >= digits_limit)
        worth *= 10;
    return size % worth ? 1 : worth;
}

/* Images named by their times still have the digits that the table lost. */
static bool restore_digits(reader *reader, row row, int64_t *time_ns, error *error) {
    int64_t lost_ns = rounding_ns(row.time, *time_ns), named_ns;
    if (row.name && time_parse(row.name, strcspn(row.name, "."), UNIT_NS, &named_ns) &&
        llabs(named_ns - *time_ns) < lost_ns) {
        if (named_ns != *time_ns && !reader->restored_any)
            log_warning(
                "%s:%d: the time %.40s has been rounded, as by a spreadsheet; the images' names give the "
                "exact times",
                reader->path, reader->line, row.time);
        reader->restored_any |= named_ns != *time_ns;
        *time_ns = named_ns;
        return true;
    }
    return lost_ns <= HARMLESS_ROUNDING_NS ||
           error_set(
               error, ERROR_INPUT,
               "%s:%d: the time %.40s has been rounded, as by a spreadsheet; restore the original file, or "
               "write all of the digits",
               reader->path, reader->line, row.time);
}

static bool has_fraction(const char *number) {
    const char *point = strpbrk(number, ".,");
    return point && !strpbrk(point, "eE") && point[1 + strspn(point + 1, "0")];
}

static bool add_row(reader *reader, row row, error *error) {
    int64_t time_ns;
    bool is_number = row.time && time_parse(row.time, strlen(row.time), UNIT_NS, &time_ns);
    bool is_title = !is_number && reader->list->count == 0;
    if (!row.name && (!row.time || is_title))
        return true;
    if (!is_number || has_fraction(row.time))
        return error_set(
            error, ERROR_INPUT,
            "%s:%d: '%.40s' is not a time in whole nanoseconds; each row needs one and an image's "
            "name, such as 1403636579763555584,1403636579763555584.png",
            reader->path, reader->line, row.time ? row.time : "");
    if (row.extra && time_ns > 0 && time_ns < 1000 && strlen(row.extra) == 3 &&
        strspn(row.extra, DIGITS) == 3)
        return error_set(error, ERROR_INPUT,
                         "%s:%d: the time has thousands separators; write only its digits", reader->path,
                         reader->line);
    if (!row.name && row.extra)
        return error_set(error, ERROR_INPUT,
                         "%s:%d: no image is named after the time; add the name of a PNG, PNM or JPEG file",
                         reader->path, reader->line);
    if (!restore_digits(reader, row, &time_ns, error))
        return false;
    char *name = row.name ? memory_print("%s", row.name) : memory_print("%s.png", row.time);
    image_list_add(reader->list, reader->images, name, time_ns);
    free(name);
    return true;
}

static bool check_steps(const char *path, const image_list *list, error *error) {
    if (list->count == 0)
        return error_set(
            error, ERROR_INPUT,
            "%s lists no images; restore it, or delete it to take the times from the images' names", path);
    size_t stalls = 0;
    for (const image_file *file = list->files + 1; file < list->files + list->count; file++)
        stalls += file->time_ns == file[-1].time_ns && strcmp(file->name, file[-1].name) != 0;
    if (!times_check_stalls(path, stalls, list->count, error))
        return false;
    int64_t step_ns = times_typical_step(&list->files->time_ns, list->count, sizeof *list->files);
    return step_ns == 0 || step_ns >= SHORTEST_PERIOD_NS ||
           error_set(
               error, ERROR_INPUT,
               "the times in %s rise by only %d a row, so they cannot be nanoseconds; the first column must "
               "be the capture time in nanoseconds",
               path, (int)step_ns);
}

bool image_table_read(const char *path, const folder *images, image_list *list, error *error) {
    text_file file;
    if (!text_file_read(&file, path, TIMES_MAX_BYTES, ERROR_INPUT, error))
        return false;
    reader reader = {.path = path, .images = images, .list = list};
    bool ok = true;
    for (reader.line = 1; ok && reader.line <= file.line_count; reader.line++)
        ok = add_row(&reader, split(file.lines[reader.line - 1]), error);
    text_file_free(&file);
    return ok && check_steps(path, list, error);
}
