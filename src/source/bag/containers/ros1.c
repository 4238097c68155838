/* A ROS 1 bag. Each chunk is followed by index records that say where its messages are, so listing opens a
 * chunk only if they are missing or name a connection that is not known yet. Connections are described where
 * they first appear and again at the end, so a bag without its end lists almost as fast as a whole one.
 *
 * A location's block is the file offset of a compressed chunk's record, or else of the message's own. */
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "source/bag/containers/ros1_record.h"

#define MAGIC "#ROSBAG V2.0\n"
#define TIME_BYTES 8
#define INDEX_ENTRY_BYTES 12       /* a time, then an offset in the chunk */
#define MAX_CONNECTIONS (1U << 20) /* recorders number them from 0 */

typedef struct connection {
    bool is_known;
    bag_topic *topic; /* NULL if slamd cannot use it */
} connection;

typedef struct lister {
    bag_file *file;
    topic_index *topic_index;
    ros1_reader reader;
    connection *connections;
    size_t connection_count;
    error cause;
} lister;

typedef struct chunk {
    uint64_t offset, data_offset, end; /* of its record in the file */
    bool is_compressed;
} chunk;

static bool recognise(byte_view start) {
    return view_starts_with(start, "#ROSBAG V") || view_starts_with(start, "#ROSRECORD V");
}

static void note_damage(lister *lister, uint64_t offset) {
    bag_file_note_damage(lister->file, offset, lister->cause.message);
}

static connection connection_of(const lister *lister, const ros1_record *record) {
    uint64_t id;
    bool is_listed = ros1_number(record->header, "conn", 4, &id) && id < lister->connection_count;
    return is_listed ? lister->connections[id] : (connection){0};
}

static void add_connection(lister *lister, const ros1_record *record, byte_view data) {
    uint64_t id;
    if (!ros1_number(record->header, "conn", 4, &id) || id >= MAX_CONNECTIONS)
        return;
    if (id >= lister->connection_count) {
        size_t count = 2 * id + 16;
        lister->connections = memory_resize(lister->connections, count, sizeof(connection));
        memset(lister->connections + lister->connection_count, 0,
               (count - lister->connection_count) * sizeof(connection));
        lister->connection_count = count;
    }
    lister->connections[id] =
        (connection){true, topic_index_topic(lister->topic_index, ros1_field(record->header, "topic"),
                                             ros1_field(data, "type"), "ros1")};
}

static bool load_data(lister *lister, const ros1_record *record, byte_view *data) {
    return bag_file_load(lister->file, record->data_offset, record->data_size, &lister->reader.data, data,
                         &lister->cause);
}

/* Reads the record at `offset` in the file, if all of it is there, and moves `offset` past it. */
static bool next_record(lister *lister, uint64_t *offset, ros1_record *record) {
    if (!ros1_read_record(&lister->reader, *offset, record, &lister->cause))
        return false;
    if (record->data_size > lister->file->size - record->data_offset)
        return error_set(&lister->cause, ERROR_INPUT, "a record of %u bytes runs past the end of the file",
                         record->data_size);
    *offset = record->data_offset + record->data_size;
    return true;
}

/* `time` has seconds and then nanoseconds, in 32 bits each. */
static void add_message(lister *lister, bag_topic *topic, const chunk *chunk, uint64_t offset_in_chunk,
                        byte_view time) {
    uint64_t halves = time.size == TIME_BYTES ? view_little_endian(time) : 0;
    int64_t arrival_ns = (int64_t)(halves & UINT32_MAX) * NS_PER_S + (int64_t)(halves >> 32);
    bag_location location = {chunk->offset, (uint32_t)offset_in_chunk, lister->file->number, arrival_ns};
    if (!chunk->is_compressed)
        location = (bag_location){chunk->data_offset + offset_in_chunk, 0, lister->file->number, arrival_ns};
    topic_index_add(lister->topic_index, topic, location);
}

static bool walk_plain_chunk(lister *lister, const chunk *chunk) {
    for (uint64_t offset = chunk->data_offset, next = offset; offset < chunk->end; offset = next) {
        ros1_record record;
        byte_view data;
        if (!next_record(lister, &next, &record))
            return false;
        if (record.op == OP_CONNECTION && load_data(lister, &record, &data))
            add_connection(lister, &record, data);
        if (record.op == OP_MESSAGE)
            add_message(lister, connection_of(lister, &record).topic, chunk, offset - chunk->data_offset,
                        ros1_field(record.header, "time"));
    }
    return true;
}

static bool walk_compressed_chunk(lister *lister, const chunk *chunk) {
    ros1_reader *reader = &lister->reader;
    ros1_record record;
    if (!ros1_read_record(reader, chunk->offset, &record, &lister->cause) ||
        !ros1_unpack_chunk(reader, chunk->offset, &record, &lister->cause))
        return false;
    for (uint64_t offset = 0; offset < reader->chunk.size; offset = record.data_offset + record.data_size) {
        if (!ros1_parse_record(reader, offset, &record, &lister->cause))
            return false;
        if (record.op == OP_CONNECTION)
            add_connection(lister, &record,
                           (byte_view){reader->chunk.bytes + record.data_offset, record.data_size});
        if (record.op == OP_MESSAGE)
            add_message(lister, connection_of(lister, &record).topic, chunk, offset,
                        ros1_field(record.header, "time"));
    }
    return true;
}

/* Only another kind of record after them shows that no index record was lost. */
static bool index_is_complete(lister *lister, const chunk *chunk) {
    ros1_record record;
    int count = 0;
    for (uint64_t offset = chunk->end; next_record(lister, &offset, &record); count++) {
        uint64_t entries;
        if (record.op != OP_INDEX)
            return count > 0;
        if (!connection_of(lister, &record).is_known || !ros1_number(record.header, "count", 4, &entries) ||
            entries * INDEX_ENTRY_BYTES != record.data_size)
            return false;
    }
    return false;
}

static bool read_index(lister *lister, const chunk *chunk) {
    ros1_record record;
    for (uint64_t offset = chunk->end; next_record(lister, &offset, &record) && record.op == OP_INDEX;) {
        bag_topic *topic = connection_of(lister, &record).topic;
        byte_view entries = {0}, entry;
        if (topic && !load_data(lister, &record, &entries))
            return false;
        while (view_take(&entries, INDEX_ENTRY_BYTES, &entry))
            add_message(lister, topic, chunk, view_little_endian((byte_view){entry.bytes + TIME_BYTES, 4}),
                        (byte_view){entry.bytes, TIME_BYTES});
    }
    return true;
}

static void list_chunk(lister *lister, const chunk *chunk) {
    bool ok = index_is_complete(lister, chunk) ? read_index(lister, chunk)
              : chunk->is_compressed           ? walk_compressed_chunk(lister, chunk)
                                               : walk_plain_chunk(lister, chunk);
    if (ok)
        return;
    note_damage(lister, chunk->offset);
    bag_file_add_gap(lister->file,
                     (bag_gap){.block = chunk->offset, .skipped_bytes = chunk->end - chunk->offset});
}

/* The recorder fills in a chunk's sizes when it is complete, so the last one of a .bag.active has none. */
static bool is_unfinished(const lister *lister, const ros1_record *record, uint64_t index_offset) {
    return record->op == OP_CHUNK && ((record->data_size == 0 && index_offset == 0) ||
                                      record->data_size > lister->file->size - record->data_offset);
}

/* Where to go on after a damaged record: at the next chunk, or else at the end of the file. */
static uint64_t skip_damage(lister *lister, uint64_t offset, uint64_t index_offset) {
    bag_file *file = lister->file;
    uint64_t next = ros1_find_chunk(&lister->reader, offset);
    bool is_finished = index_offset > 0 && index_offset <= file->size;
    uint64_t end = next ? next : is_finished ? index_offset : 0;
    if (end > offset)
        bag_file_add_gap(file, (bag_gap){.block = offset, .skipped_bytes = end - offset});
    return next ? next : file->size;
}

static bool may_stand_outside_chunk(lister *lister, const ros1_record *record) {
    return (record->op >= OP_INDEX && record->op <= OP_CONNECTION) ||
           error_set(&lister->cause, ERROR_INPUT, "a record is of an unknown kind");
}

static void list_chunks(lister *lister, uint64_t offset, uint64_t index_offset) {
    uint64_t file_size = lister->file->size;
    bool lacks_index = index_offset == 0 || index_offset > file_size;
    /* Without an offset, only a record that is not whole shows that more had been recorded. */
    lister->file->is_cut_short = index_offset > file_size;
    for (uint64_t next = offset; offset < file_size; offset = next) {
        ros1_record record;
        if (ros1_read_record(&lister->reader, offset, &record, &lister->cause) &&
            is_unfinished(lister, &record, index_offset)) {
            bag_file_note_damage(lister->file, offset, "a chunk is unfinished, or has a wrong length");
            chunk rest = {offset, record.data_offset, file_size, ros1_is_compressed(&record)};
            next = skip_damage(lister, offset, index_offset);
            lister->file->is_cut_short |= next == file_size && lacks_index;
            if (next == file_size && lacks_index && !rest.is_compressed)
                walk_plain_chunk(lister, &rest);
        } else if (!next_record(lister, &next, &record) || !may_stand_outside_chunk(lister, &record)) {
            note_damage(lister, offset);
            next = skip_damage(lister, offset, index_offset);
            lister->file->is_cut_short |= next == file_size && lacks_index;
        } else if (record.op == OP_CHUNK) {
            list_chunk(lister, &(chunk){offset, record.data_offset, next, ros1_is_compressed(&record)});
        }
    }
    if (lacks_index)
        bag_file_note_damage(lister->file, file_size, "it ends without its index");
}

static void read_final_connections(lister *lister, uint64_t offset) {
    ros1_record record;
    byte_view data;
    while (next_record(lister, &offset, &record) && record.op == OP_CONNECTION &&
           load_data(lister, &record, &data))
        add_connection(lister, &record, data);
}

static bool list_bag(lister *lister) {
    byte_view magic;
    if (!bag_file_load(lister->file, 0, strlen(MAGIC), &lister->reader.data, &magic, &lister->cause))
        return false;
    if (!view_equals(magic, MAGIC))
        return error_set(&lister->cause, ERROR_INPUT,
                         "its format is not 2.0, to which `rosbag fix` converts");
    ros1_record header;
    uint64_t offset = magic.size, index_offset;
    if (!next_record(lister, &offset, &header))
        return false;
    if (header.op != OP_BAG_HEADER || !ros1_number(header.header, "index_pos", 8, &index_offset))
        return error_set(&lister->cause, ERROR_INPUT, "its first record is not a bag's header");
    if (ros1_field(header.header, "encryptor").size > 0)
        return error_set(&lister->cause, ERROR_INPUT, "it is encrypted, which `rosbag decrypt` undoes");
    if (index_offset)
        read_final_connections(lister, index_offset);
    list_chunks(lister, offset, index_offset);
    return true;
}

static bool list(bag_file *file, topic_index *topic_index, error *error) {
    lister lister = {.file = file, .topic_index = topic_index, .reader = {.file = file}};
    bool ok = list_bag(&lister);
    if (!ok)
        *error = lister.cause;
    ros1_reader_free(&lister.reader);
    free(lister.connections);
    return ok;
}

static void *cursor_open(const bag_file *file) {
    ros1_reader *reader = memory_zeroed(1, sizeof *reader);
    reader->file = file;
    return reader;
}

static void cursor_close(void *cursor) {
    ros1_reader_free(cursor);
    free(cursor);
}

static bool require_message(const ros1_record *record, error *error) {
    return record->op == OP_MESSAGE || error_set(error, ERROR_INPUT, "the index does not point at a message");
}

static bool read_message(void *cursor, bag_location location, bool head_only, byte_view *message,
                         error *error) {
    ros1_reader *reader = cursor;
    ros1_record record;
    if (reader->chunk_offset != location.block) {
        if (!ros1_read_record(reader, location.block, &record, error))
            return false;
        if (record.op != OP_CHUNK) {
            size_t size = head_only && record.data_size > BAG_HEAD_BYTES ? BAG_HEAD_BYTES : record.data_size;
            return require_message(&record, error) &&
                   bag_file_load(reader->file, record.data_offset, size, &reader->data, message, error);
        }
        if (!ros1_unpack_chunk(reader, location.block, &record, error))
            return false;
    }
    if (!ros1_parse_record(reader, location.offset, &record, error))
        return false;
    *message = (byte_view){reader->chunk.bytes + record.data_offset, record.data_size};
    return require_message(&record, error);
}

const container container_ros1 = {
    .name = "ROS 1",
    .recognise = recognise,
    .list = list,
    .cursor_open = cursor_open,
    .cursor_close = cursor_close,
    .read = read_message,
};
