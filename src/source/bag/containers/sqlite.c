/* rosbag2's sqlite3 storage: the tables `topics` and `messages`. A location's block is a message's row. All
 * cursors share one connection, which sqlite locks. */
#include <sqlite3.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "source/bag/container.h"

#define UNKNOWN_LOST_SHARE 0.5 /* enough to fail the run */

typedef struct topic_row {
    int64_t id;
    bag_topic *topic;
} topic_row;

typedef struct topic_table {
    int count;
    topic_row rows[TOPIC_INDEX_MAX_TOPICS];
} topic_table;

typedef struct row_cursor {
    sqlite3 *database;
    byte_store data;
} row_cursor;

static bool recognise(byte_view start) {
    return view_starts_with(start, "SQLite format 3");
}

/* As `immutable`, a database needs no locks and no files beside it, so it opens on read-only media. That
 * would hide the newest messages of a recorder that was killed, which are in its write-ahead log. It also
 * fixes the size, and a copy is still growing. */
static char *uri_for(const bag_file *file) {
    const char *path = file->path;
    char *log = memory_print("%s-wal", path);
    const char *options = file->is_copy || access(log, F_OK) == 0 ? "" : "?immutable=1";
    free(log);
    sqlite3_str *uri = sqlite3_str_new(NULL);
    sqlite3_str_appendall(uri, "file:");
    for (const char *next = path; *next; next++)
        sqlite3_str_appendf(uri, "%%%02X", (unsigned char)*next);
    sqlite3_str_appendall(uri, options);
    return sqlite3_str_finish(uri);
}

static bool open_database(bag_file *file, error *error) {
    /* Versions of 1 here in the header say that there is no write-ahead log, so sqlite makes no files for
     * one. */
    enum { VERSIONS_AT = 18 };
    if (file->is_copy && pwrite(file->descriptor, "\1\1", 2, VERSIONS_AT) != 2)
        return error_set(error, ERROR_INPUT, "cannot write its unpacked copy");
    char *uri = uri_for(file);
    sqlite3 *database = NULL;
    int flags = SQLITE_OPEN_READONLY | SQLITE_OPEN_URI | SQLITE_OPEN_FULLMUTEX;
    int status = uri ? sqlite3_open_v2(uri, &database, flags, NULL) : SQLITE_NOMEM;
    sqlite3_free(uri);
    file->state = database;
    if (status != SQLITE_OK)
        return error_set(error, ERROR_INPUT, "%s", sqlite3_errstr(status));
    /* A view instead of a table could run for ever. */
    sqlite3_db_config(database, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
    /* With this, sqlite reads a file that is shorter than its header says. */
    sqlite3_db_config(database, SQLITE_DBCONFIG_WRITABLE_SCHEMA, 1, NULL);
    return true;
}

static void close_database(bag_file *file) {
    sqlite3_close(file->state);
}

static byte_view column_view(sqlite3_stmt *row, int column) {
    return view_of_text((const char *)sqlite3_column_text(row, column));
}

static bool read_topics(sqlite3 *database, topic_index *topic_index, topic_table *table) {
    sqlite3_stmt *row;
    if (sqlite3_prepare_v2(database, "SELECT id, name, type, serialization_format FROM topics", -1, &row,
                           NULL) != SQLITE_OK)
        return false;
    while (table->count < TOPIC_INDEX_MAX_TOPICS && sqlite3_step(row) == SQLITE_ROW) {
        const char *encoding = (const char *)sqlite3_column_text(row, 3);
        bag_topic *topic = topic_index_topic(topic_index, column_view(row, 1), column_view(row, 2),
                                             encoding ? encoding : "");
        if (topic)
            table->rows[table->count++] = (topic_row){sqlite3_column_int64(row, 0), topic};
    }
    return sqlite3_finalize(row) == SQLITE_OK;
}

static bool is_shorter_than_its_header_says(const bag_file *file) {
    enum { PAGE_SIZE_AT = 16, PAGE_COUNT_AT = 28 }; /* both big-endian; a size of 1 means 65536 */
    uint8_t header[PAGE_COUNT_AT + 4];
    if (!bag_file_read(file, 0, header, sizeof header, &(error){0}))
        return true;
    uint64_t page_bytes = header[PAGE_SIZE_AT] << 8 | header[PAGE_SIZE_AT + 1] << 16;
    uint32_t pages = __builtin_bswap32((uint32_t)view_little_endian((byte_view){header + PAGE_COUNT_AT, 4}));
    return page_bytes * pages > file->size;
}

/* Rows are numbered in order, so the highest number says how many follow the damage. */
static void add_gap_after(bag_file *file, int64_t last_row) {
    sqlite3_stmt *row = NULL;
    bool is_known =
        sqlite3_prepare_v2(file->state, "SELECT max(rowid) FROM messages", -1, &row, NULL) == SQLITE_OK &&
        sqlite3_step(row) == SQLITE_ROW;
    double end_row = is_known ? (double)sqlite3_column_int64(row, 0) : 0;
    sqlite3_finalize(row);
    double share =
        last_row >= 0 && end_row > (double)last_row ? 1 - (double)last_row / end_row : UNKNOWN_LOST_SHARE;
    bag_file_add_gap(file,
                     (bag_gap){.block = UINT64_MAX, .skipped_bytes = (uint64_t)(share * (double)file->size)});
}

/* The bulk of a large message is on overflow pages, which this never touches. */
static bool read_locations(bag_file *file, topic_index *topic_index, const topic_table *table) {
    sqlite3_stmt *row;
    if (sqlite3_prepare_v2(file->state, "SELECT rowid, topic_id, timestamp FROM messages", -1, &row, NULL) !=
        SQLITE_OK)
        return false;
    int64_t last_row = 0;
    while (sqlite3_step(row) == SQLITE_ROW) {
        last_row = sqlite3_column_int64(row, 0);
        bag_location location = {
            .block = (uint64_t)last_row, .file = file->number, .arrival_ns = sqlite3_column_int64(row, 2)};
        int64_t topic_id = sqlite3_column_int64(row, 1);
        for (int i = 0; i < table->count; i++)
            if (table->rows[i].id == topic_id)
                topic_index_add(topic_index, table->rows[i].topic, location);
    }
    int status = sqlite3_finalize(row);
    if (status != SQLITE_OK)
        error_format(&file->damage, ERROR_INPUT, "%s", sqlite3_errstr(status));
    file->is_cut_short = is_shorter_than_its_header_says(file);
    if (status != SQLITE_OK && !file->is_cut_short)
        add_gap_after(file, last_row);
    return true;
}

/* No page is read twice, and a split bag has many files. */
static bool limit_cache(bag_file *file, error *error) {
    (void)error;
    sqlite3_exec(file->state, "PRAGMA cache_size = 32", NULL, NULL, NULL);
    return true;
}

static bool list(bag_file *file, topic_index *topic_index, error *error) {
    topic_table table = {0};
    if (read_topics(file->state, topic_index, &table) && read_locations(file, topic_index, &table))
        return true;
    return error_set(error, ERROR_INPUT, "it is damaged, or not a database of rosbag2's (%s)",
                     sqlite3_errmsg(file->state));
}

static void *cursor_open(const bag_file *file) {
    row_cursor *cursor = memory_zeroed(1, sizeof *cursor);
    cursor->database = file->state;
    return cursor;
}

static void cursor_close(void *state) {
    row_cursor *cursor = state;
    free(cursor->data.bytes);
    free(cursor);
}

static bool check_status(int status, error *error) {
    return status == SQLITE_OK || error_set(error, ERROR_INPUT, "%s", sqlite3_errstr(status));
}

static bool read_blob(row_cursor *cursor, sqlite3_blob *blob, bool head_only, byte_view *message,
                      error *error) {
    int size = sqlite3_blob_bytes(blob);
    if (size < 0 || size > BAG_MAX_BYTES)
        return error_set(error, ERROR_INPUT, "it is past the limit of %d MiB", BAG_MAX_BYTES >> 20);
    size = head_only && size > BAG_HEAD_BYTES ? BAG_HEAD_BYTES : size;
    if (!store_reserve(&cursor->data, (size_t)size, error))
        return false;
    *message = (byte_view){cursor->data.bytes, (size_t)size};
    return check_status(sqlite3_blob_read(blob, cursor->data.bytes, size, 0), error);
}

static bool read_message(void *state, bag_location location, bool head_only, byte_view *message,
                         error *error) {
    row_cursor *cursor = state;
    sqlite3_blob *blob = NULL;
    int status =
        sqlite3_blob_open(cursor->database, "main", "messages", "data", (int64_t)location.block, 0, &blob);
    bool ok = check_status(status, error) && read_blob(cursor, blob, head_only, message, error);
    sqlite3_blob_close(blob);
    return ok;
}

const container container_sqlite = {
    .name = "sqlite3",
    .recognise = recognise,
    .open = open_database,
    .load = limit_cache,
    .close = close_database,
    .list = list,
    .cursor_open = cursor_open,
    .cursor_close = cursor_close,
    .read = read_message,
};
