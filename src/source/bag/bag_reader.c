#include "source/bag/bag_reader.h"

#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "base/log.h"
#include "base/memory.h"
#include "source/bag/open_files.h"
#include "source/bag/parts.h"

/* A thread holds one only while it reads, and decodes from a copy, so that a chunk's images decode at once.
 */
typedef struct shared_cursor {
    void *cursor;          /* NULL until it is first used */
    const bag_file *file;  /* held while there is a cursor */
    bag_location location; /* the last that it was taken for */
    uint64_t last_use;
    bool is_busy;
} shared_cursor;

struct bag_reader {
    topic_index topic_index;
    bag_file *files;
    int file_count, threads;
    open_files *open_files;
    char *cut_file;

    uv_mutex_t lock;
    uv_cond_t released;
    shared_cursor
        cursors[BAG_READER_MAX_THREADS + 2]; /* two spare, since partners may lie in different chunks */
    uint64_t uses;
    message_buffer *spare_buffers;
};

/* Each is taken to be as long as its neighbour. */
static void add_missing_parts(bag_reader *reader, const bag_parts *parts) {
    int before =
        parts->count_before_missing < reader->file_count ? parts->count_before_missing : reader->file_count;
    bag_file *neighbour = &reader->files[before > 0 ? before - 1 : 0];
    bag_file_add_gap(neighbour, (bag_gap){.block = before > 0 ? UINT64_MAX : 0,
                                          .absent_bytes = (uint64_t)parts->missing_count * neighbour->size});
}

static size_t count_messages(const topic_index *topic_index) {
    size_t count = 0;
    for (int i = 0; i < topic_index->count; i++)
        count += topic_index->topics[i]->count;
    return count;
}

/* A last file that is cut too short to be listed costs no other. */
static bool open_part(bag_reader *reader, const char *path, bool is_last, error *error) {
    bag_file *file = &reader->files[reader->file_count];
    size_t listed_count = count_messages(&reader->topic_index);
    bool ok = bag_file_open(file, path, reader->file_count, &reader->topic_index, error);
    if (is_last && (!ok || file->is_cut_short))
        reader->cut_file = memory_print("%s", path);
    if (ok) {
        open_files_add(reader->open_files, reader->file_count++);
        return true;
    }
    bag_file_close(file);
    if (!is_last || reader->file_count == 0 || count_messages(&reader->topic_index) != listed_count)
        return false;
    log_warning("%s. Playing the files before it", error->message);
    return true;
}

bag_reader *bag_reader_open(const char *path, int threads, error *error) {
    bag_reader *reader = memory_zeroed(1, sizeof *reader);
    reader->threads = threads < 1 ? 1 : threads > BAG_READER_MAX_THREADS ? BAG_READER_MAX_THREADS : threads;
    uv_mutex_init(&reader->lock);
    uv_cond_init(&reader->released);
    bag_parts parts;
    bool ok = parts_find(path, &parts, error);
    reader->files = memory_zeroed((size_t)parts.count + 1, sizeof(bag_file));
    reader->open_files = open_files_open(reader->files, parts.count);
    for (int i = 0; ok && i < parts.count; i++)
        ok = open_part(reader, parts.paths[i], i + 1 == parts.count, error);
    if (parts.has_empty_end && !reader->cut_file)
        reader->cut_file = memory_print("the last file of %s", path);
    if (ok && parts.missing_count > 0)
        add_missing_parts(reader, &parts);
    parts_free(&parts);
    if (!ok) {
        bag_reader_close(reader);
        return NULL;
    }
    topic_index_finish(&reader->topic_index);
    return reader;
}

static void cursor_close(bag_reader *reader, shared_cursor *shared) {
    if (!shared->cursor)
        return;
    shared->file->container->cursor_close(shared->cursor);
    shared->cursor = NULL;
    open_files_release(reader->open_files, shared->file->number);
}

void bag_reader_close(bag_reader *reader) {
    if (!reader)
        return;
    for (size_t i = 0; i < COUNT_OF(reader->cursors); i++)
        cursor_close(reader, &reader->cursors[i]);
    for (message_buffer *spare = reader->spare_buffers, *next; spare; spare = next) {
        next = spare->next_spare;
        decompressor_close(spare->decompressor);
        free(spare->copy.bytes);
        free(spare);
    }
    for (int i = 0; i < reader->file_count; i++)
        bag_file_close(&reader->files[i]);
    topic_index_free(&reader->topic_index);
    uv_cond_destroy(&reader->released);
    uv_mutex_destroy(&reader->lock);
    open_files_close(reader->open_files);
    free(reader->cut_file);
    free(reader->files);
    free(reader);
}

const topic_index *bag_reader_topic_index(const bag_reader *reader) {
    return &reader->topic_index;
}

int bag_reader_file_count(const bag_reader *reader) {
    return reader->file_count;
}

const bag_file *bag_reader_file(const bag_reader *reader, int number) {
    return &reader->files[number];
}

int bag_reader_threads(const bag_reader *reader) {
    return reader->threads;
}

const char *bag_reader_cut_file(const bag_reader *reader) {
    return reader->cut_file;
}

bool bag_reader_has_shrunk(bag_reader *reader, int number) {
    const bag_file *file = &reader->files[number];
    error ignored;
    if (!open_files_hold(reader->open_files, number, &ignored))
        return true;
    bool has_shrunk = !bag_file_read(file, file->size - 1, &(uint8_t){0}, 1, &ignored);
    open_files_release(reader->open_files, number);
    return has_shrunk;
}

/* The one that has the block, or else the least recently used. NULL if the caller must wait. */
static shared_cursor *find_cursor(bag_reader *reader, const bag_location *location) {
    shared_cursor *oldest = NULL;
    for (int i = 0; i < reader->threads + 2; i++) {
        shared_cursor *shared = &reader->cursors[i];
        if (shared->last_use && bag_location_shares_block(&shared->location, location))
            return shared->is_busy ? NULL : shared;
        if (!shared->is_busy && (!oldest || shared->last_use < oldest->last_use))
            oldest = shared;
    }
    return oldest;
}

static shared_cursor *take_cursor(bag_reader *reader, bag_location location) {
    shared_cursor *shared;
    uv_mutex_lock(&reader->lock);
    while (!(shared = find_cursor(reader, &location)))
        uv_cond_wait(&reader->released, &reader->lock);
    shared->location = location;
    shared->last_use = ++reader->uses;
    shared->is_busy = true;
    uv_mutex_unlock(&reader->lock);
    return shared;
}

static bool move_cursor(bag_reader *reader, shared_cursor *shared, int number, error *error) {
    if (shared->cursor && shared->file->number == number)
        return true;
    cursor_close(reader, shared);
    if (!open_files_hold(reader->open_files, number, error))
        return false;
    shared->file = &reader->files[number];
    shared->cursor = shared->file->container->cursor_open(shared->file);
    return true;
}

static void release_cursor(bag_reader *reader, shared_cursor *shared) {
    uv_mutex_lock(&reader->lock);
    shared->is_busy = false;
    uv_cond_broadcast(&reader->released);
    uv_mutex_unlock(&reader->lock);
}

static message_buffer *take_buffer(bag_reader *reader) {
    uv_mutex_lock(&reader->lock);
    message_buffer *buffer = reader->spare_buffers;
    if (buffer)
        reader->spare_buffers = buffer->next_spare;
    uv_mutex_unlock(&reader->lock);
    return buffer ? buffer : memory_zeroed(1, sizeof *buffer);
}

void bag_reader_release(bag_reader *reader, message_buffer *buffer) {
    uv_mutex_lock(&reader->lock);
    buffer->next_spare = reader->spare_buffers;
    reader->spare_buffers = buffer;
    uv_mutex_unlock(&reader->lock);
}

static bool copy_message(shared_cursor *shared, bag_location location, bool head_only, message_buffer *buffer,
                         error *error) {
    const container *container = shared->file->container;
    byte_view message;
    if (!container->read(shared->cursor, location, head_only, &message, error))
        return false;
    if (head_only && view_is_zstd(message)) {
        if (!container->read(shared->cursor, location, false, &message, error))
            return false;
    } else if (head_only && message.size > BAG_HEAD_BYTES) {
        message.size = BAG_HEAD_BYTES;
    }
    if (!store_reserve(&buffer->copy, message.size, error))
        return false;
    if (message.size)
        memcpy(buffer->copy.bytes, message.bytes, message.size);
    buffer->message = (byte_view){buffer->copy.bytes, message.size};
    return true;
}

message_buffer *bag_reader_acquire(bag_reader *reader, bag_location location, bool head_only, error *error) {
    message_buffer *buffer = take_buffer(reader);
    shared_cursor *shared = take_cursor(reader, location);
    bool ok = move_cursor(reader, shared, location.file, error) &&
              copy_message(shared, location, head_only, buffer, error);
    release_cursor(reader, shared);
    /* No CDR message starts like zstd, and a file alone does not say that its messages are compressed. */
    if (ok && view_is_zstd(buffer->message)) {
        buffer->decompressor =
            buffer->decompressor ? buffer->decompressor : memory_require(decompressor_open());
        ok = decompressor_run(buffer->decompressor, COMPRESSION_ZSTD, buffer->message, BAG_MAX_BYTES,
                              &buffer->message, error);
    }
    if (ok)
        return buffer;
    bag_reader_release(reader, buffer);
    return NULL;
}
