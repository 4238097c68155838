#include "source/layouts/tum_list.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/text_file.h"
#include "source/times.h"

#define PADDING " \t\"'"
#define SEPARATORS PADDING ",;"

int tum_camera_named_in(const char *text) {
    int camera = 0;
    for (const char *at = text; (at = strcasestr(at, "fr")); at++) {
        const char *digit = at + (strncasecmp(at, "freiburg", 8) == 0 ? 8 : 2);
        bool starts_word = at == text || !isalnum((unsigned char)at[-1]);
        if (starts_word && *digit >= '1' && *digit <= '3' && !isalnum((unsigned char)digit[1]))
            camera = *digit - '0';
    }
    return camera;
}

/* Without its padding, and with the slashes of this system. */
static char *name_in(char *rest) {
    char *name = rest + strspn(rest, SEPARATORS);
    for (size_t length = strlen(name); length && strchr(SEPARATORS, name[length - 1]);)
        name[--length] = '\0';
    for (char *slash = name; (slash = strchr(slash, '\\'));)
        *slash = '/';
    return name;
}

/* A comma is the time's decimal one if a digit and then a separator follow. */
static size_t time_length(char *row) {
    size_t length = strcspn(row, SEPARATORS),
           digits = row[length] == ',' ? strspn(row + length + 1, "0123456789") : 0;
    char after = row[digits ? length + 1 + digits : length];
    if (!digits || !after || !strchr(SEPARATORS, after))
        return length;
    row[length] = '.';
    return length + 1 + digits;
}

static bool add_row(const text_file *file, int line, const folder *root, image_list *list, error *error) {
    char *row = file->lines[line - 1] + strspn(file->lines[line - 1], SEPARATORS);
    size_t length = time_length(row);
    int64_t time_ns;
    bool has_time = time_parse(row, length, UNIT_S, &time_ns);
    const char *name = name_in(row + length);
    bool is_title = !has_time && list->count == 0 && !name_is_image(name);
    if (!*row || *row == '#' || is_title)
        return true;
    if (!has_time || !name_is_image(name))
        return error_set(
            error, ERROR_INPUT,
            "%s:%d: the row has no %s; each needs a time in seconds and an image's path, such as "
            "1305031102.175304 rgb/1305031102.175304.png",
            file->path, line, has_time ? "PNG, PNM or JPEG file" : "time in seconds");
    image_list_add(list, root, name, time_ns);
    return true;
}

bool tum_list_read(const char *path, const folder *root, image_list *list, int *camera, error *error) {
    text_file file;
    if (!text_file_read(&file, path, TIMES_MAX_BYTES, ERROR_INPUT, error))
        return false;
    bool ok = true;
    for (int line = 1; ok && line <= file.line_count; line++) {
        if (!*camera && list->count == 0)
            *camera = tum_camera_named_in(file.lines[line - 1]);
        ok = add_row(&file, line, root, list, error);
    }
    text_file_free(&file);
    if (ok && list->count == 0)
        return error_set(
            error, ERROR_INPUT,
            "%s lists no images; restore it, or delete it to take the times from the images' names", path);
    return ok && times_check_repeats(path, &list->files->time_ns, list->count, sizeof *list->files, error);
}
