#include "frontend/input_files.h"

#include <dirent.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/output_name.h"
#include "base/split_names.h"
#include "base/text_file.h"
#include "config/outputs.h"
#include "source/bag/bag.h"
#include "source/bag/parts.h"
#include "source/inventory.h"

/* Follows links to files. Links to folders are not followed, since they may lead to the whole disk. */
static bool folder_contains(int parent, const char *name, int flags, const struct stat *file) {
    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC | flags);
    DIR *folder = fd >= 0 ? fdopendir(fd) : NULL;
    if (!folder)
        return false;
    bool contains = false;
    for (const struct dirent *entry; !contains && (entry = readdir(folder));) {
        struct stat status;
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0 &&
            fstatat(fd, entry->d_name, &status, 0) == 0)
            contains = S_ISDIR(status.st_mode) ? folder_contains(fd, entry->d_name, O_NOFOLLOW, file)
                                               : file_is_same(&status, file);
    }
    closedir(folder);
    return contains;
}

/* security.clients may name folders. */
static bool list_names(const string_list *paths, const struct stat *file) {
    for (int i = 0; i < paths->count; i++)
        if (path_leads_to(paths->items[i], file) || folder_contains(AT_FDCWD, paths->items[i], 0, file))
            return true;
    return false;
}

static bool config_names(const config *config, const struct stat *file) {
    const source_settings *source = &config->source;
    return path_leads_to(source->path, file) || path_leads_to(source->left, file) ||
           path_leads_to(source->right, file) || path_leads_to(source->depth, file) ||
           path_leads_to(config->file, file) || path_leads_to(config->security.key, file) ||
           list_names(&config->security.clients, file) || path_leads_to(config->imu.source, file) ||
           path_leads_to(config->imu.calibration, file) || list_names(&config->camera.calibration, file) ||
           list_names(&config->camera.mask, file);
}

/* `path` may be NULL, or stand for the parts of a recording. */
static bool path_covers(const char *path, const struct stat *file) {
    split_files parts = {0};
    bool covers = path_leads_to(path, file);
    if (path && split_find(path, &parts, &(error){0}))
        for (int i = 0; i < parts.count; i++)
            covers |= path_leads_to(parts.paths[i], file);
    split_files_free(&parts);
    return covers;
}

static bool source_is_bag(const source *source) {
    return strcmp(source_describe(source)->layout, BAG_LAYOUT) == 0;
}

static bool source_reads(const source *source, const struct stat *file) {
    for (int side = 0; side < SIDES && !source_is_bag(source); side++) {
        const image_list *images = &source_inventory(source)->images[side];
        for (size_t i = 0; i < images->count; i++)
            if (path_leads_to(images->files[i].path, file))
                return true;
    }
    const char *path = source_describe(source)->path;
    return source_is_bag(source) ? path_covers(path, file) : path_leads_to(path, file);
}

static bool is_read(const input_files *inputs, const struct stat *file) {
    struct stat standard_input;
    return (fstat(STDIN_FILENO, &standard_input) == 0 && file_is_same(&standard_input, file)) ||
           config_names(inputs->config, file) || text_file_was_read(file) ||
           (inputs->source && source_reads(inputs->source, file));
}

/* No dataset of images has MCAP files, and none has a PNG at its top that is not played. So a recording or a
 * picture may be kept there, and replaced by another. */
static bool is_kept_beside_dataset(const source *source, const char *folder, const char *extension,
                                   const char *path) {
    char *real = realpath(path, NULL);
    const char *dot = real ? strrchr(real, '.') : NULL;
    bool is_kept = extension && dot && strcasecmp(dot, extension) == 0;
    struct stat top;
    if (is_kept)
        is_kept = strcmp(extension, ".mcap") == 0
                      ? !source_is_bag(source)
                      : stat(folder, &top) == 0 && path_leads_to(dirname(real), &top);
    free(real);
    return is_kept;
}

/* A dataset is all of its folder, with the true poses and the other cameras that this run does not read. */
static bool is_part_of_dataset(const input_files *inputs, const output_request *request, const char *path,
                               const struct stat *file) {
    const char *input = inputs->source ? source_describe(inputs->source)->path : NULL;
    if (!input || inputs->config->source.is_path_implied)
        return false;
    const char *slash = parts_is_metadata(input) ? strrchr(input, '/') : NULL;
    char *folder = memory_print("%.*s/", (int)(slash ? (size_t)(slash - input) : strlen(input)), input);
    bool is_part =
        !(file->st_nlink == 1 && is_kept_beside_dataset(inputs->source, folder, request->extension, path)) &&
        folder_contains(AT_FDCWD, folder, 0, file);
    free(folder);
    return is_part;
}

static bool file_is_no_input(const input_files *inputs, const output_request *request, const char *path,
                             const struct stat *file, error *error) {
    for (size_t i = 0; i < COUNT_OF(inputs->paths); i++)
        if (path_covers(inputs->paths[i], file))
            return error_set(error, ERROR_OUTPUT,
                             "the %s '%s' would overwrite the input %s; choose another name", request->kind,
                             path, inputs->paths[i]);
    bool is_replaced = file->st_size > 0 && output_name_descriptor(path) < 0;
    const char *role = is_read(inputs, file) ? "an input of this run"
                       : is_replaced && is_part_of_dataset(inputs, request, path, file)
                           ? "in the input's folder"
                           : NULL;
    return !role ||
           error_set(error, ERROR_OUTPUT, "the %s would overwrite '%s', which is %s; choose another name",
                     request->kind, path, role);
}

bool input_files_check_output(const input_files *inputs, const output_request *request, error *error) {
    struct stat status;
    char *path = request->path ? output_find_existing(request, &status) : NULL;
    if (!path)
        return true;
    bool is_allowed = file_is_no_input(inputs, request, path, &status, error) &&
                      output_may_replace(request, path, &status, error);
    free(path);
    return is_allowed;
}

/* A split recording replaces all the parts of its name. Without --overwrite, the recorder refuses any. */
static bool parts_are_no_inputs(const input_files *inputs, const output_request *request, error *error) {
    if (!request->path || !request->overwrites || inputs->config->record.split_mib == 0)
        return true;
    char *path = output_name_expand(request->path, request->start_time, 1);
    split_files parts;
    bool is_allowed = split_list_parts(path, &parts, error);
    struct stat status;
    for (int i = 0; is_allowed && i < parts.count; i++)
        is_allowed = stat(parts.paths[i], &status) != 0 ||
                     file_is_no_input(inputs, request, parts.paths[i], &status, error);
    split_files_free(&parts);
    free(path);
    return is_allowed;
}

bool input_files_check_run(const input_files *inputs, error *error) {
    output_request recording = config_recording_output(inputs->config);
    output_request trajectory = config_trajectory_output(inputs->config);
    return output_differs(&recording, &trajectory, error) &&
           input_files_check_output(inputs, &recording, error) &&
           parts_are_no_inputs(inputs, &recording, error) &&
           input_files_check_output(inputs, &trajectory, error);
}
