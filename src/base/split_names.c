#include "base/split_names.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/memory.h"

/* A bare number would not do, since a name with the time in it ends in one too. */
#define MARK "_part_"
#define EXTENSION ".mcap"

enum { LEAST_DIGITS = 6, MOST_DIGITS = 18 };

bool split_has_extension(const char *path) {
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, EXTENSION) == 0;
}

char *split_part_path(const char *path, int64_t number) {
    const char *dot = strrchr(path, '.');
    char *part;
    int length =
        asprintf(&part, "%.*s" MARK "%0*" PRId64 "%s", (int)(dot - path), path, LEAST_DIGITS, number, dot);
    return length < 0 ? NULL : part;
}

/* NULL if it is not named as a part. */
static const char *part_digits(const char *path) {
    const char *end = split_has_extension(path) ? strrchr(path, '.') : path, *start = end;
    while (start > path && start[-1] >= '0' && start[-1] <= '9')
        start--;
    bool is_part = end - start >= LEAST_DIGITS && end - start <= MOST_DIGITS &&
                   (size_t)(start - path) >= strlen(MARK) &&
                   memcmp(start - strlen(MARK), MARK, strlen(MARK)) == 0;
    return is_part ? start : NULL;
}

int64_t split_part_number(const char *path) {
    const char *digits = part_digits(path);
    return digits ? strtoll(digits, NULL, 10) : -1;
}

bool split_parts_match(const char *a, const char *b) {
    const char *a_digits = part_digits(a), *b_digits = part_digits(b);
    return a_digits && b_digits && a_digits - a == b_digits - b && memcmp(a, b, (size_t)(a_digits - a)) == 0;
}

void split_files_free(split_files *files) {
    while (files->count > 0)
        free(files->paths[--files->count]);
    free(files->paths);
    files->paths = NULL;
}

static bool files_add(split_files *files, const char *folder, const char *name, error *error) {
    char **paths = reallocarray(files->paths, (size_t)files->count + 1, sizeof *paths);
    if (paths)
        files->paths = paths;
    const char *slash = *folder && folder[strlen(folder) - 1] != '/' ? "/" : "";
    if (!paths || asprintf(&paths[files->count], "%s%s%s", folder, slash, name) < 0)
        return error_out_of_memory(error);
    files->count++;
    return true;
}

static int paths_compare(const void *a, const void *b) {
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

static int parts_compare(const void *a, const void *b) {
    int64_t first = split_part_number(*(char *const *)a), second = split_part_number(*(char *const *)b);
    return first != second ? (first > second) - (first < second) : paths_compare(a, b);
}

/* The parts that match `sibling` or, without one, all visible MCAP files. A folder that cannot be read has
 * none, and errno says why; otherwise that is 0. */
static bool folder_list_files(const char *folder, const char *sibling, split_files *files, error *error) {
    DIR *listing = opendir(*folder ? folder : ".");
    if (!listing)
        return errno != ENOMEM || error_out_of_memory(error);
    bool is_listed = true;
    for (const struct dirent *entry; is_listed && (entry = readdir(listing));) {
        const char *name = entry->d_name;
        if (sibling ? split_parts_match(name, sibling) : name[0] != '.' && split_has_extension(name))
            is_listed = files_add(files, folder, name, error);
    }
    closedir(listing);
    if (files->count > 0)
        qsort(files->paths, (size_t)files->count, sizeof *files->paths, parts_compare);
    errno = 0;
    return is_listed;
}

bool split_list_parts(const char *path, split_files *files, error *error) {
    *files = (split_files){0};
    if (!split_has_extension(path))
        return true;
    const char *name = basename(path);
    char *folder = strndup(path, (size_t)(name - path)), *first = split_part_path(name, 0);
    bool is_listed =
        folder && first ? folder_list_files(folder, first, files, error) : error_out_of_memory(error);
    free(first);
    free(folder);
    return is_listed;
}

static bool folder_check_files(const char *folder, const split_files *files, error *error) {
    if (files->count == 0 && errno)
        return error_set(error, ERROR_INPUT, "cannot read '%s': %s; check the path", folder, strerror(errno));
    if (files->count == 0)
        return error_set(error, ERROR_INPUT,
                         "'%s' is a folder without a recording; give an MCAP file, or a folder of its parts",
                         folder);
    for (int i = 1; i < files->count; i++)
        if (!split_parts_match(files->paths[0], files->paths[i]))
            return error_set(error, ERROR_INPUT,
                             "'%s' holds several recordings, such as %s and %s; give one file, or NAME.mcap "
                             "for all of NAME" MARK "*.mcap",
                             folder, basename(files->paths[0]), basename(files->paths[i]));
    return true;
}

bool split_find(const char *path, split_files *files, error *error) {
    *files = (split_files){0};
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (exists && S_ISDIR(status.st_mode))
        return folder_list_files(path, NULL, files, error) && folder_check_files(path, files, error);
    return (exists || split_list_parts(path, files, error)) &&
           (files->count > 0 || files_add(files, "", path, error));
}
