#include "source/bag/container.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/memory.h"
#include "source/bag/zstd_file.h"

#define START_BYTES 16

static const container *const containers[] = {&container_ros1, &container_sqlite, &container_mcap};

bool bag_file_read(const bag_file *file, uint64_t offset, void *bytes, size_t size, error *error) {
    ssize_t count = file_read_at(file->descriptor, bytes, size, offset);
    if (count < 0)
        return error_set(error, ERROR_INPUT, "%s", strerror(errno));
    return (size_t)count == size || error_set(error, ERROR_INPUT, "the file is cut short");
}

bool bag_file_load(const bag_file *file, uint64_t offset, uint64_t size, byte_store *store, byte_view *loaded,
                   error *error) {
    if (offset > file->size || size > file->size - offset)
        return error_set(error, ERROR_INPUT, "a record of %" PRIu64 " bytes runs past the end of the file",
                         size);
    if (size > BAG_MAX_BYTES)
        return error_set(error, ERROR_INPUT, "a record of %" PRIu64 " bytes is past the limit of %d MiB",
                         size, BAG_MAX_BYTES >> 20);
    if (!store_reserve(store, size, error))
        return false;
    *loaded = (byte_view){store->bytes, size};
    return bag_file_read(file, offset, store->bytes, size, error);
}

void bag_file_note_damage(bag_file *file, uint64_t offset, const char *cause) {
    if (file->damage.code == ERROR_NONE)
        error_format(&file->damage, ERROR_INPUT, "at byte %" PRIu64 ", %s", offset, cause);
}

void bag_file_add_gap(bag_file *file, bag_gap gap) {
    bool is_first = file->gap.skipped_bytes + file->gap.absent_bytes == 0;
    if (is_first || gap.block < file->gap.block)
        file->gap.block = gap.block;
    file->gap.skipped_bytes += gap.skipped_bytes;
    file->gap.absent_bytes += gap.absent_bytes;
}

static byte_view read_start(int descriptor, uint8_t start[START_BYTES]) {
    ssize_t count = pread(descriptor, start, START_BYTES, 0);
    return (byte_view){start, count > 0 ? (size_t)count : 0};
}

static const container *container_for(byte_view start) {
    for (size_t i = 0; i < COUNT_OF(containers); i++)
        if (containers[i]->recognise(start))
            return containers[i];
    return NULL;
}

/* Without O_NONBLOCK, opening a FIFO waits for a writer. */
static int open_to_read(const char *path) {
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

bool bag_file_is_recognised(const char *path) {
    int descriptor = open_to_read(path);
    if (descriptor < 0)
        return false;
    uint8_t start[START_BYTES];
    bool is_bag = container_for(read_start(descriptor, start)) != NULL;
    close(descriptor);
    return is_bag;
}

static bool attach_container(bag_file *file, error *error) {
    uint8_t bytes[START_BYTES];
    byte_view start = read_start(file->descriptor, bytes);
    file->container = container_for(start);
    if (!file->container)
        return error_set(error, ERROR_INPUT, "%s",
                         start.size ? "it is not a ROS 1 bag, a sqlite3 database or an MCAP file"
                                    : "the file is empty");
    return !file->container->open || file->container->open(file, error);
}

/* The copy is unlinked as soon as the container has it open, so it is removed even if the process is killed.
 */
static bool unpack_to_copy(bag_file *file, zstd_file *packed, error *error) {
    const char *folder = getenv("TMPDIR");
    folder = folder && *folder ? folder : "/var/tmp"; /* /tmp is often in memory */
    free(file->path);
    file->path = memory_print("%s/slamd-XXXXXX", folder);
    file->descriptor = mkostemp(file->path, O_CLOEXEC);
    if (file->descriptor < 0)
        return error_set(error, ERROR_INPUT, "cannot unpack it in %s: %s (TMPDIR names another folder)",
                         folder, strerror(errno));
    file->is_copy = true;
    bool ok = zstd_file_copy(packed, file->descriptor, START_BYTES, error) && attach_container(file, error);
    unlink(file->path);
    free(file->path);
    file->path = memory_print("/proc/self/fd/%d", file->descriptor);
    if (!ok)
        return false;
    if (file->is_listed)
        return zstd_file_copy(packed, file->descriptor, UINT64_MAX, error);
    log_info("unpacking %s to a temporary file in %s", file->name, folder);
    if (!zstd_file_copy(packed, file->descriptor, UINT64_MAX, error))
        return false;
    file->size = packed->written;
    if (packed->damage)
        bag_file_note_damage(file, file->size, packed->damage);
    if (packed->lost_bytes)
        bag_file_add_gap(file, (bag_gap){.block = UINT64_MAX, .absent_bytes = packed->lost_bytes});
    return true;
}

static bool open_container(bag_file *file, error *error) {
    struct stat status;
    file->descriptor = open_to_read(file->path);
    if (file->descriptor < 0 || fstat(file->descriptor, &status) != 0)
        return error_set(error, ERROR_INPUT, "%s", strerror(errno));
    if (!S_ISREG(status.st_mode))
        return error_set(error, ERROR_INPUT, "it is not a regular file");
    if (!file->is_listed)
        file->size = (uint64_t)status.st_size;
    uint8_t start[START_BYTES];
    if (!view_is_zstd(read_start(file->descriptor, start)))
        return attach_container(file, error);
    zstd_file packed;
    zstd_file_open(&packed, file->descriptor);
    bool ok = unpack_to_copy(file, &packed, error);
    zstd_file_close(&packed);
    return ok;
}

void bag_file_suspend(bag_file *file) {
    if (file->state)
        file->container->close(file);
    if (file->descriptor >= 0)
        close(file->descriptor);
    file->state = NULL;
    file->descriptor = -1;
}

bool bag_file_resume(bag_file *file, error *error) {
    free(file->path);
    file->path = memory_print("%s", file->name);
    file->is_copy = false;
    if (open_container(file, error) && (!file->container->load || file->container->load(file, error)))
        return true;
    bag_file_suspend(file);
    return false;
}

bool bag_file_open(bag_file *file, const char *path, int number, topic_index *topic_index, error *error) {
    *file = (bag_file){.name = memory_print("%s", path), .number = number};
    if (!bag_file_resume(file, error) || !file->container->list(file, topic_index, error))
        return error_set(error, ERROR_INPUT,
                         "%s: cannot read this bag: %s; check the path and the file, or copy it again", path,
                         error->message);
    if (topic_index->is_out_of_memory)
        return error_set(error, ERROR_INPUT, "%s has more messages than memory can list; split it", path);
    file->is_listed = true;
    if (file->damage.code != ERROR_NONE)
        log_warning("%s is damaged or was not closed (%s); playing what can be read", path,
                    file->damage.message);
    return true;
}

void bag_file_close(bag_file *file) {
    bag_file_suspend(file);
    free(file->name);
    free(file->path);
}
