#include "config/paths.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <uv.h>

#include "base/memory.h"

char *path_absolute(const char *path, const char *folder) {
    char start[PATH_MAX];
    size_t size = sizeof start;
    if (path[0] == '~' && (path[1] == '/' || !path[1]) && uv_os_homedir(start, &size) == 0)
        return memory_print("%s%s", start, path + 1);
    if (!folder)
        folder = getcwd(start, sizeof start);
    if (path[0] == '/' || !folder)
        return memory_print("%s", path);
    while (path[0] == '.' && path[1] == '/')
        path += 1 + strspn(path + 1, "/");
    if (!*path || strcmp(path, ".") == 0)
        return memory_print("%s", folder);
    return memory_print("%s/%s", strcmp(folder, "/") == 0 ? "" : folder, path);
}

char *path_config_folder(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    char *copy = memory_print("%s", path);
    char *folder = realpath(dirname(copy), NULL);
    free(copy);
    return folder;
}

char *path_of_dataset(const char *config_name) {
    return config_name ? memory_print("datasets/%s", config_name) : NULL;
}

/* Beside an installed executable; one that is still in its build tree uses the source's. */
static char *shipped_folder(void) {
    char executable[PATH_MAX];
    size_t size = sizeof executable;
    char *folder = NULL;
    if (uv_exepath(executable, &size) == 0) {
        char *installed = memory_print("%s/%s", dirname(executable), SLAMD_INSTALLED_CONFIGS);
        folder = realpath(installed, NULL);
        free(installed);
    }
    return folder ? folder : memory_print("%s", SLAMD_SOURCE_CONFIGS);
}

static void folder_list(const char *folder, char *names, size_t size) {
    uv_fs_t request;
    uv_dirent_t entry;
    size_t used = 0;
    snprintf(names, size, "none found");
    if (uv_fs_scandir(NULL, &request, folder, 0, NULL) > 0)
        while (used < size && uv_fs_scandir_next(&request, &entry) == 0)
            used += snprintf(names + used, size - used, "%s%s", used ? ", " : "", entry.name);
    uv_fs_req_cleanup(&request);
}

char *path_find_config(const char *name, error *error) {
    if (name[0] == '~')
        return path_absolute(name, NULL);
    if (strchr(name, '/') || access(name, F_OK) == 0 || errno != ENOENT)
        return memory_print("%s", name);

    char *folder = shipped_folder();
    char *path = memory_print("%s/%s", folder, name);
    if (!*name || access(path, F_OK) != 0) {
        char names[512];
        folder_list(folder, names, sizeof names);
        error_format(
            error, ERROR_CONFIG,
            "no config '%s' in the current folder or among the shipped ones (%s); check the name, or "
            "give its path",
            name, names);
        free(path);
        path = NULL;
    }
    free(folder);
    return path;
}
