#include "camera/labelled.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/document.h"

#define SEPARATORS " \t,;\"" NO_BREAK_SPACE
#define BRACKETS "[]" /* around a matrix, as MATLAB writes it */
#define COMMENT_STARTS "#/"

/* NULL if the line has another label. */
static const char *after_label(const char *line, const char *label) {
    line += strspn(line, SEPARATORS);
    size_t length = strlen(label);
    if (strncasecmp(line, label, length) != 0)
        return NULL;
    size_t gap = strspn(line + length, SEPARATORS ":=");
    return gap ? line + length + gap : NULL;
}

/* The number of the first line after line `after` that has the label, or 0. */
static int find_line(const text_file *file, const char *label, int after) {
    for (int i = after; i < file->line_count; i++)
        if (after_label(file->lines[i], label))
            return i + 1;
    return 0;
}

bool labelled_has(const text_file *file, const char *label) {
    return find_line(file, label, 0) > 0;
}

bool labelled_has_row(const text_file *file, const char *label) {
    for (int line = 0; (line = find_line(file, label, line));) {
        const char *text = after_label(file->lines[line - 1], label);
        int count = 0;
        for (; *text && !strchr(COMMENT_STARTS "[{!", *text); count++) {
            text += strcspn(text, SEPARATORS COMMENT_STARTS);
            text += strspn(text, SEPARATORS);
        }
        if (count >= 3)
            return true;
    }
    return false;
}

static bool parse_values(const location *location, const char *text, double *values, int expected,
                         error *error) {
    int count = 0;
    for (text += strspn(text, SEPARATORS BRACKETS); *text && !strchr(COMMENT_STARTS, *text); count++) {
        int length = (int)strcspn(text, SEPARATORS BRACKETS COMMENT_STARTS);
        double value;
        if (!location_parse_number(location, text, length, &value, error))
            return false;
        if (values && count < expected)
            values[count] = value;
        text += length + strspn(text + length, SEPARATORS BRACKETS);
    }
    return location_check_count(location, count, expected, error);
}

bool labelled_numbers(const text_file *file, const char *label, double *values, int count, location *found,
                      error *error) {
    *found = (location){.path = file->path, .line = find_line(file, label, 0)};
    snprintf(found->name, sizeof found->name, "%s", label);
    if (!found->line)
        return error_set(error, ERROR_CONFIG, "%s has no line '%s%s'; restore it from the original file",
                         file->path, label,
                         strchr(label, '.')               ? " ="
                         : isupper((unsigned char)*label) ? ":"
                                                          : "=");
    int again = find_line(file, label, found->line);
    if (again)
        return error_set(error, ERROR_CONFIG, "%s:%d: %s was already given on line %d; remove one of them",
                         file->path, again, label, found->line);
    return parse_values(found, after_label(file->lines[found->line - 1], label), values, count, error);
}

bool labelled_check(const text_file *file, const char *label, int count, error *error) {
    location location;
    return !labelled_has(file, label) || labelled_numbers(file, label, NULL, count, &location, error);
}
