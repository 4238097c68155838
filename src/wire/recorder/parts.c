#include "wire/recorder/parts.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/output_name.h"
#include "base/split_names.h"

typedef struct known_file {
    struct known_file *next;
    char *path;
    struct stat status;
} known_file;

typedef struct file_queue {
    known_file *oldest, *newest;
    uint64_t bytes;
} file_queue;

struct record_parts {
    output_request request; /* of the part that was named last */
    char *path;             /* of the whole, with the time filled in */
    int64_t count;
    uint64_t split_bytes, keep_bytes; /* the second is 0 for no limit */
    file_queue earlier, own;
};

static void file_queue_add(file_queue *queue, const output_file *file) {
    struct stat status;
    if (fstat(file->fd, &status) != 0)
        return;
    known_file *added = memory_zeroed(1, sizeof *added);
    *added = (known_file){.path = memory_print("%s", file->path), .status = status};
    *(queue->oldest ? &queue->newest->next : &queue->oldest) = added;
    queue->newest = added;
    queue->bytes += (uint64_t)status.st_size;
}

static void file_queue_forget_oldest(file_queue *queue) {
    known_file *oldest = queue->oldest;
    queue->oldest = oldest->next;
    queue->bytes -= (uint64_t)oldest->status.st_size;
    free(oldest->path);
    free(oldest);
}

/* A new file may get the inode of one that was removed. */
static bool file_is_unchanged(const known_file *file) {
    struct stat now;
    return stat(file->path, &now) == 0 && file_is_same(&now, &file->status) &&
           now.st_size == file->status.st_size && now.st_mtim.tv_sec == file->status.st_mtim.tv_sec &&
           now.st_mtim.tv_nsec == file->status.st_mtim.tv_nsec;
}

static bool file_queue_delete_oldest(file_queue *queue, error *error) {
    const known_file *oldest = queue->oldest;
    if (file_is_unchanged(oldest) && unlink(oldest->path) != 0 && errno != ENOENT)
        return error_set(error, ERROR_OUTPUT,
                         "cannot delete the old recording '%s': %s; record to a folder that you can write to",
                         oldest->path, strerror(errno));
    file_queue_forget_oldest(queue);
    return true;
}

/* The time is filled in already, so a % in the name stands for itself. */
static void parts_request(record_parts *parts, const char *path) {
    char *pattern = memory_zeroed(strlen(path) + 1, 2), *end = pattern;
    for (const char *next = path; *next; next++) {
        *end++ = *next;
        if (*next == '%' && !strchr(next, '/'))
            *end++ = '%';
    }
    free((char *)parts->request.path);
    parts->request.path = pattern;
}

/* Opening it applies the rule, and finds another run or a reader that uses it. */
static bool parts_note_earlier(record_parts *parts, const char *path, error *error) {
    parts_request(parts, path);
    output_file file;
    bool may_replace = output_file_open(&file, &parts->request, error);
    if (may_replace && file.is_regular && !file.is_created)
        file_queue_add(&parts->earlier, &file);
    output_file_close(&file, true);
    return may_replace;
}

/* The first part is emptied in place, where the others are only unlinked. Through a link, that would destroy
 * a file that the user never named, such as an archived copy. */
static bool first_part_is_no_link(const char *path, error *error) {
    struct stat status;
    return lstat(path, &status) != 0 ||
           !(S_ISLNK(status.st_mode) || (S_ISREG(status.st_mode) && status.st_nlink > 1)) ||
           error_set(error, ERROR_OUTPUT,
                     "the earlier recording's part '%s' is a link, so replacing it would change another file "
                     "too; remove it, or choose another name",
                     path);
}

static bool parts_choose_path(record_parts *parts, const output_request *whole, error *error) {
    bool is_numbered = !whole->overwrites && output_name_has_seconds(whole->path), is_ready, exists;
    split_files files = {0};
    int number = 0;
    do {
        free(parts->path);
        split_files_free(&files);
        parts->path = output_name_expand(whole->path, whole->start_time, ++number);
        exists = access(parts->path, F_OK) == 0;
        is_ready = split_list_parts(parts->path, &files, error);
    } while (is_ready && is_numbered && (exists || files.count > 0));
    is_ready = is_ready && (!exists || parts_note_earlier(parts, parts->path, error));
    for (int i = 0; is_ready && i < files.count; i++)
        is_ready = split_part_number(files.paths[i]) == 0 ? first_part_is_no_link(files.paths[i], error)
                                                          : parts_note_earlier(parts, files.paths[i], error);
    split_files_free(&files);
    return is_ready;
}

record_parts *record_parts_open(const record_settings *settings, const output_request *whole, error *error) {
    record_parts *parts = memory_zeroed(1, sizeof *parts);
    parts->request = *whole;
    parts->request.path = NULL;
    parts->split_bytes = (uint64_t)settings->split_mib << 20;
    parts->keep_bytes = (uint64_t)settings->keep_mib << 20;
    if (parts_choose_path(parts, whole, error))
        return parts;
    record_parts_close(parts);
    return NULL;
}

void record_parts_close(record_parts *parts) {
    if (!parts)
        return;
    while (parts->earlier.oldest)
        file_queue_forget_oldest(&parts->earlier);
    while (parts->own.oldest)
        file_queue_forget_oldest(&parts->own);
    free((char *)parts->request.path);
    free(parts->path);
    free(parts);
}

/* A later part's name that is taken was taken during the run, by someone else. */
output_request record_parts_next(record_parts *parts) {
    parts->request.overwrites &= parts->count == 0;
    char *path = memory_require(split_part_path(parts->path, parts->count++));
    parts_request(parts, path);
    free(path);
    return parts->request;
}

bool record_parts_have_earlier(const record_parts *parts) {
    return parts->earlier.oldest != NULL;
}

bool record_parts_is_full(const record_parts *parts, uint64_t part_bytes) {
    return part_bytes > parts->split_bytes;
}

void record_parts_add(record_parts *parts, const output_file *file) {
    if (parts->keep_bytes)
        file_queue_add(&parts->own, file);
}

bool record_parts_delete_old(record_parts *parts, uint64_t part_bytes, error *error) {
    if (parts->earlier.oldest)
        log_info("replacing the recording '%s', with all its parts", parts->path);
    while (parts->earlier.oldest)
        if (!file_queue_delete_oldest(&parts->earlier, error))
            return false;
    while (parts->own.oldest && parts->own.bytes + part_bytes > parts->keep_bytes)
        if (!file_queue_delete_oldest(&parts->own, error))
            return false;
    return true;
}
