#include "source/imu/imu_table.h"

#include <csv.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/median.h"
#include "base/memory.h"
#include "base/text_file.h"
#include "source/imu/imu_columns.h"
#include "source/times.h"

#define MAX_BYTES (1 << 30)
#define MAX_ROW_BYTES 4096
#define MAX_COLUMNS 64
#define SEPARATORS ";\t|, " /* of those that a row has, the first here is its separator */
#define PADDING " \t\"'"
#define UNIT_ROWS 256      /* enough to see the period */
#define LONGEST_PERIOD 0.2 /* in seconds, and so on for smaller units: rates from 5 Hz to 5 kHz */

typedef struct row {
    int count;
    char *fields[MAX_COLUMNS];
    char separator;
    size_t used;
    char text[MAX_ROW_BYTES + MAX_COLUMNS];
} row;

typedef struct reader {
    text_file file;
    struct csv_parser parser;
    row row; /* the last that was split */
    imu_columns columns;
    time_unit unit;
} reader;

static void row_add_field(void *text, size_t length, void *context) {
    row *row = context;
    if (row->count == MAX_COLUMNS || (length == 0 && row->separator == ' '))
        return;
    char *field = row->text + row->used;
    if (length)
        memcpy(field, text, length);
    row->used += length + 1;
    while (length && strchr(PADDING, field[length - 1]))
        length--;
    field[length] = '\0';
    row->fields[row->count++] = field + strspn(field, PADDING);
}

static void split_fields(reader *reader, const char *line) {
    const char *separator = SEPARATORS;
    while (separator[1] && !strchr(line, *separator))
        separator++;
    row *row = &reader->row;
    row->count = 0;
    row->used = 0;
    row->separator = *separator;
    csv_set_delim(&reader->parser, (unsigned char)*separator);
    csv_parse(&reader->parser, line, strnlen(line, MAX_ROW_BYTES), row_add_field, NULL, row);
    csv_fini(&reader->parser, row_add_field, NULL, row);
}

/* A spreadsheet that expects another separator saves each whole row as one field. */
static const row *split(reader *reader, const char *line) {
    split_fields(reader, line);
    row *row = &reader->row;
    while (row->count > 0 && !*row->fields[row->count - 1])
        row->count--;
    if (row->count == 1) {
        char inner[MAX_ROW_BYTES + 1];
        memcpy(inner, row->fields[0], strlen(row->fields[0]) + 1);
        split_fields(reader, inner);
    }
    return row;
}

/* NaN if the row has no number there. A comma within a field is a decimal one. */
static double row_number(const row *row, int column) {
    if (column >= row->count)
        return NAN;
    char *text = row->fields[column], *comma = strchr(text, ','), *end;
    if (comma)
        *comma = '.';
    double value = strtod(text, &end);
    return end != text && !*end ? value : NAN;
}

static bool is_comment(const char *line) {
    line += strspn(line, PADDING SEPARATORS);
    return !*line || *line == '#' || *line == '%';
}

static bool is_data(reader *reader, const char *line) {
    const row *row = split(reader, line);
    int numbers = 0;
    for (int i = 0; i < row->count; i++)
        numbers += !isnan(row_number(row, i));
    return !is_comment(line) && numbers >= 4 && 2 * numbers > row->count;
}

/* Blanks the comment sign and the units, which may hold separators. */
static const char *without_units(char *line) {
    int depth = 0;
    for (char *letter = line; *letter; letter++) {
        bool closes = depth > 0 && (*letter == ']' || *letter == ')');
        depth += *letter == '[' || *letter == '(';
        if (depth > 0 || *letter == '#')
            *letter = ' ';
        depth -= closes;
    }
    return line;
}

/* The header is the last line above the rows that names readings. Words that only spaces part may be
 * a title, unless there is one for each column. */
static bool read_header(reader *reader, int first_row, error *error) {
    int column_count = split(reader, reader->file.lines[first_row])->count;
    for (int line = first_row; line-- > 0;) {
        const row *row = split(reader, without_units(reader->file.lines[line]));
        if (row->count < 4 || (row->separator == ' ' && row->count != column_count) ||
            !imu_columns_read(row->fields, row->count, &reader->columns))
            continue;
        for (int i = 0; i < IMU_READINGS; i++)
            if (reader->columns.readings[i] < 0)
                return error_set(error, ERROR_INPUT,
                                 "%s:%d: the header names no column for the %s's %c; call the columns time, "
                                 "gyro_x, gyro_y, gyro_z, accel_x, accel_y and accel_z",
                                 reader->file.path, line + 1, i < 3 ? "gyroscope" : "accelerometer",
                                 'x' + i % 3);
        return true;
    }
    reader->columns = IMU_COLUMNS_EUROC;
    return true;
}

/* By the typical step, and no larger than the times leave room for. */
static time_unit find_unit(reader *reader, int first_row) {
    double times[UNIT_ROWS], steps[UNIT_ROWS];
    size_t count = 0, step_count = 0;
    for (int line = first_row; line < reader->file.line_count && count < UNIT_ROWS; line++) {
        times[count] = row_number(split(reader, reader->file.lines[line]), reader->columns.time);
        count += isfinite(times[count]) != 0;
    }
    doubles_sort(times, count);
    for (size_t i = 1; i < count; i++)
        if (times[i] > times[i - 1])
            steps[step_count++] = times[i] - times[i - 1];
    doubles_sort(steps, step_count);
    double step = step_count ? steps[(step_count - 1) / 2] : 0, size = count ? fabs(times[count / 2]) : 0;
    time_unit unit = UNIT_S;
    for (double per_s = 1;
         unit > UNIT_NS && (step > LONGEST_PERIOD * per_s || size > TIME_MAX_NS * 1e-9 * per_s); unit -= 3)
        per_s *= 1000;
    return reader->columns.nanoseconds >= 0 ? UNIT_S : unit;
}

static bool row_time(const row *row, int column, time_unit unit, int64_t *time_ns) {
    return column < row->count && time_parse(row->fields[column], strlen(row->fields[column]), unit, time_ns);
}

static bool row_parse(const reader *reader, const row *row, imu_sample *sample) {
    const imu_columns *columns = &reader->columns;
    int64_t fraction_ns = 0;
    if (!row_time(row, columns->time, reader->unit, &sample->time_ns) ||
        (columns->nanoseconds >= 0 && !row_time(row, columns->nanoseconds, UNIT_NS, &fraction_ns)))
        return false;
    sample->time_ns += fraction_ns;
    for (int axis = 0; axis < 3; axis++) {
        sample->gyro_rad_s[axis] = row_number(row, columns->readings[axis]);
        sample->accel_m_s2[axis] = row_number(row, columns->readings[3 + axis]);
    }
    return imu_sample_is_usable(sample);
}

static bool read_rows(reader *reader, int first_row, imu_log *log, error *error) {
    const text_file *file = &reader->file;
    int damaged = 0, first_damaged = 0;
    for (int line = first_row; line < file->line_count; line++) {
        imu_sample sample;
        if (is_comment(file->lines[line]))
            continue;
        if (!row_parse(reader, split(reader, file->lines[line]), &sample))
            first_damaged = damaged++ ? first_damaged : line;
        else if (!imu_log_append(log, &sample, error))
            return false;
    }
    if (log->count == 0) {
        error_format(error, ERROR_INPUT,
                     "%s has no IMU samples; each row needs a time, three angular velocities in rad/s and "
                     "three accelerations in m/s^2, as plain numbers",
                     file->path);
        int last = file->line_count;
        while (last > 0 && is_comment(file->lines[last - 1]))
            last--;
        return last > 0 && error_set(error, ERROR_INPUT, "%s. Line %d is '%.160s'", error->message, last,
                                     file->lines[last - 1]);
    }
    if (damaged)
        log_warning("%s:%d: '%.40s' is not a time and six readings; leaving out %d row%s like it", file->path,
                    first_damaged + 1, file->lines[first_damaged], damaged, damaged == 1 ? "" : "s");
    return true;
}

static bool read_table(reader *reader, imu_log *log, error *error) {
    int first_row = 0;
    while (first_row < reader->file.line_count && !is_data(reader, reader->file.lines[first_row]))
        first_row++;
    if (first_row < reader->file.line_count && !read_header(reader, first_row, error))
        return false;
    reader->unit = find_unit(reader, first_row);
    return read_rows(reader, first_row, log, error);
}

static void *resize(void *bytes, size_t size) {
    return memory_resize(bytes, size, 1);
}

bool imu_table_read(const char *path, imu_log *log, error *error) {
    reader reader = {0};
    if (!text_file_read(&reader.file, path, MAX_BYTES, ERROR_INPUT, error))
        return false;
    csv_init(&reader.parser, 0);
    csv_set_realloc_func(&reader.parser, resize);
    bool ok = read_table(&reader, log, error);
    csv_free(&reader.parser);
    text_file_free(&reader.file);
    return ok;
}
