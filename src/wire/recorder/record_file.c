#include "wire/recorder/record_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "wire/recording.h"

bool record_file_fail(const record_file *file, error *error) {
    const char *cure = errno == ENOSPC || errno == EDQUOT ? "make room on that disk, or record fewer topics"
                       : errno == EFBIG ? "raise `ulimit -f`, or choose a file system that takes larger files"
                       : errno == ENOMEM || errno == EMSGSIZE
                           ? "record fewer topics, or use smaller images"
                           : "choose a file in a folder that you can write to";
    return error_set(error, ERROR_OUTPUT, "cannot write the recording '%s': %s; %s", file->path,
                     strerror(errno), cure);
}

static bool list_leads_to(const string_list *paths, const struct stat *file) {
    for (int i = 0; i < paths->count; i++)
        if (path_leads_to(paths->items[i], file))
            return true;
    return false;
}

static bool config_names(const config *config, const struct stat *file) {
    struct stat input;
    const source_settings *source = &config->source;
    return (fstat(STDIN_FILENO, &input) == 0 && file_is_same(&input, file)) ||
           path_leads_to(source->path, file) || path_leads_to(config->file, file) ||
           path_leads_to(config->security.key, file) || list_leads_to(&config->security.clients, file) ||
           list_leads_to(&config->camera.calibration, file) || list_leads_to(&config->camera.mask, file);
}

/* Whether the file is in or below the input's folder, by the path as given or with its links followed. */
static bool dataset_holds(const config *config, const char *path) {
    struct stat dataset;
    if (!config->source.path || stat(config->source.path, &dataset) != 0)
        return false;
    char *names[] = {strdup(path), realpath(path, NULL)};
    bool holds = false;
    for (int i = 0; i < 2; i++) {
        for (char *slash; names[i] && !holds && (slash = strrchr(names[i], '/'));) {
            bool leaves_folder = strcmp(slash, "/..") == 0;
            *slash = '\0';
            if (leaves_folder)
                break;
            holds = path_leads_to(names[i], &dataset);
        }
        free(names[i]);
    }
    return holds;
}

static bool path_is_recording(const char *path) {
    mcap_reader *reader = mcap_open_quickly(path, &(error){0});
    bool is_own = reader && recording_is_own(reader);
    mcap_close(reader);
    return is_own;
}

/* Any of a dataset's files may be an input. A recording there is one only if it is open, which the lock
 * shows. */
static bool file_may_be_replaced(const config *config, const struct stat *status, error *error) {
    const char *path = config->record.path;
    if (path_leads_to(config->trajectory.path, status))
        return error_set(error, ERROR_OUTPUT,
                         "the recording and the trajectory are both '%s'; give each its own name", path);
    if (config_names(config, status))
        return error_set(
            error, ERROR_OUTPUT,
            "the recording would overwrite '%s', which is an input of this run; choose another name", path);
    if (status->st_size > 0 && dataset_holds(config, path) && !path_is_recording(path))
        return error_set(
            error, ERROR_OUTPUT,
            "the recording would overwrite '%s', which is in the input's folder and is no recording; "
            "choose another name",
            path);
    return config->record.overwrites ||
           error_set(error, ERROR_OUTPUT,
                     "the recording '%s' already exists; choose another name, or add --overwrite", path);
}

/* O_NONBLOCK keeps a device from making the open wait. */
bool record_file_open(record_file *file, const config *config, error *error) {
    const int flags = O_WRONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK;
    const char *path = config->record.path;
    *file = (record_file){.path = path, .fd = open(path, flags | O_CREAT | O_EXCL, 0666), .is_regular = true};
    file->is_created = file->fd >= 0;
    struct stat status;
    if (!file->is_created && errno == EEXIST && stat(path, &status) == 0) {
        file->is_regular = S_ISREG(status.st_mode);
        if (!file->is_regular && !S_ISCHR(status.st_mode))
            return error_set(error, ERROR_OUTPUT, "cannot record to '%s', which is %s; give a file's name",
                             path, S_ISDIR(status.st_mode) ? "a folder" : "a pipe, a socket or a disk");
        if (file->is_regular && !file_may_be_replaced(config, &status, error))
            return false;
        file->fd = open(path, flags);
    }
    if (file->fd < 0)
        return record_file_fail(file, error);
    if (file->is_regular && flock(file->fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK &&
        !file->is_created)
        return error_set(
            error, ERROR_OUTPUT,
            "the recording would overwrite '%s', which is an input of this run or in use by another; "
            "choose another name",
            path);
    return true;
}

void record_file_close(record_file *file, bool is_useless) {
    struct stat status;
    if (file->fd < 0)
        return;
    if (is_useless && file->is_created && fstat(file->fd, &status) == 0 && path_leads_to(file->path, &status))
        unlink(file->path);
    close(file->fd);
}

bool record_file_empty(const record_file *file, error *error) {
    if (file->is_created || !file->is_regular)
        return true;
    log_info("replacing '%s'", file->path);
    return ftruncate(file->fd, 0) == 0 || record_file_fail(file, error);
}
