#include "source/folder.h"

#include <dirent.h>
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"

static bool explain_failure(const char *path, int code, error *error) {
    if (code == ENOENT)
        return error_set(error, ERROR_INPUT, "the folder %s does not exist; check the path", path);
    if (code == ENOTDIR)
        return error_set(
            error, ERROR_INPUT,
            "%s is not a folder; give the folder that holds the dataset, unpacked, or a bag or a Y4M video",
            path);
    return error_set(error, ERROR_INPUT, "cannot list the folder %s: %s; check its permissions and its disk",
                     path, strerror(code));
}

bool folder_list(folder *listing, const char *path, error *error) {
    *listing = (folder){.path = memory_print("%s", path)};
    DIR *stream = opendir(path);
    if (!stream)
        return explain_failure(path, errno, error);
    size_t capacity = 0;
    const struct dirent *entry;
    for (errno = 0; (entry = readdir(stream)); errno = 0) {
        if (entry->d_name[0] == '.')
            continue;
        if (listing->count == capacity) {
            capacity = 2 * capacity + 64;
            listing->entries = memory_resize(listing->entries, capacity, sizeof(folder_entry));
        }
        listing->entries[listing->count++] = (folder_entry){memory_print("%s", entry->d_name), entry->d_type};
    }
    int code = errno;
    closedir(stream);
    return code == 0 || explain_failure(path, code, error);
}

bool folder_list_child(folder *child, const folder *parent, const char *name, error *error) {
    char *path = folder_join(parent, name);
    bool ok = folder_list(child, path, error);
    free(path);
    return ok;
}

void folder_free(folder *folder) {
    for (size_t i = 0; i < folder->count; i++)
        free(folder->entries[i].name);
    free(folder->entries);
    free(folder->path);
}

char *folder_join(const folder *folder, const char *name) {
    if (name[0] == '/')
        return memory_print("%s", name);
    size_t length = strlen(folder->path);
    return memory_print("%s%s%s", folder->path, length && folder->path[length - 1] == '/' ? "" : "/", name);
}

const char *folder_find(const folder *folder, const char *name) {
    const char *found = NULL;
    for (size_t i = 0; i < folder->count; i++) {
        const char *candidate = folder->entries[i].name;
        /* Of several spellings, the same one wins in whatever order the file system lists them. */
        if (strcasecmp(candidate, name) == 0 && (!found || strcmp(candidate, found) > 0))
            found = candidate;
    }
    return found;
}

const char *folder_spelling(const folder *folder, const char *name) {
    const char *found = folder_find(folder, name);
    return found ? found : name;
}

bool folder_find_any(const folder *folder, const char *const *names, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (folder_find(folder, names[i]))
            return true;
    return false;
}

char *folder_find_path(const folder *folder, const char *name) {
    const char *found = folder_find(folder, name);
    return found ? folder_join(folder, found) : NULL;
}

static char *find_below(const char *base, const char *child, const char *name) {
    char *path = strcmp(child, ".") == 0 ? memory_print("%s", base) : memory_print("%s/%s", base, child);
    folder listing;
    error absent;
    char *found = folder_list(&listing, path, &absent) ? folder_find_path(&listing, name) : NULL;
    folder_free(&listing);
    free(path);
    return found;
}

char *folder_find_here_or_beside(const folder *folder, const char *child, const char *name) {
    /* A link has two parents: where it lies, and where its target does. */
    char *copy = memory_print("%s", folder->path), *target_parent = folder_join(folder, "..");
    const char *bases[] = {folder->path, dirname(copy), target_parent};
    char *found = NULL;
    for (size_t i = 0; !found && i < COUNT_OF(bases); i++)
        found = find_below(bases[i], child, name);
    free(target_parent);
    free(copy);
    return found;
}

bool folder_holds(const folder *folder, const char *format, ...) {
    char name[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(name, sizeof name, format, arguments);
    va_end(arguments);
    char *path = folder_join(folder, name);
    bool found = access(path, F_OK) == 0;
    free(path);
    return found;
}

bool path_is_folder(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool folder_has_child(const folder *folder, const char *name) {
    char *path = folder_join(folder, name);
    bool found = path_is_folder(path);
    free(path);
    return found;
}

bool folder_entry_is_child(const folder *folder, const folder_entry *entry) {
    if (entry->type != DT_LNK && entry->type != DT_UNKNOWN)
        return entry->type == DT_DIR;
    return !folder_entry_is_image(entry) && folder_has_child(folder, entry->name);
}

bool folder_entry_may_be_file(const folder_entry *entry) {
    return entry->type == DT_REG || entry->type == DT_LNK || entry->type == DT_UNKNOWN;
}

bool folder_entry_is_image(const folder_entry *entry) {
    return folder_entry_may_be_file(entry) && name_is_image(entry->name);
}

bool name_is_image(const char *name) {
    static const char *const extensions[] = {".png", ".pnm", ".pgm", ".ppm", ".pbm", ".jpg", ".jpeg"};
    const char *extension = strrchr(name, '.');
    if (!extension)
        return false;
    for (size_t i = 0; i < COUNT_OF(extensions); i++)
        if (strcasecmp(extension, extensions[i]) == 0)
            return true;
    return false;
}
