/* An MCAP file, of ROS 2, ROS 1 or slamd. A location is an mcap_locator. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "mcap/reader.h"
#include "source/bag/container.h"

typedef struct lister {
    const bag_file *file;
    topic_index *topic_index;
    bag_topic **topics; /* by the channel's number */
    int topic_count;
} lister;

typedef struct chunk_cursor {
    const bag_file *file;
    mcap_cursor *cursor;
    uint8_t head[BAG_HEAD_BYTES];
} chunk_cursor;

static bool recognise(byte_view start) {
    return mcap_has_magic(start.bytes, start.size);
}

static void close_reader(bag_file *file) {
    mcap_close(file->state);
}

/* The reader starts its messages with the path, which our callers add themselves. */
static bool keep_cause(const bag_file *file, error *error) {
    size_t length = strlen(file->path);
    if (strncmp(error->message, file->path, length) == 0 && error->message[length] == ':')
        error_format(error, ERROR_INPUT, "%s",
                     error->message + length + strspn(error->message + length, ": "));
    return false;
}

static void add_new_channels(lister *lister) {
    const mcap_info *info = mcap_describe(lister->file->state);
    lister->topics = memory_resize(lister->topics, (size_t)info->channel_count, sizeof(bag_topic *));
    for (; lister->topic_count < info->channel_count; lister->topic_count++) {
        const mcap_channel *channel = info->channels[lister->topic_count];
        lister->topics[lister->topic_count] =
            topic_index_topic(lister->topic_index, view_of_text(channel->topic),
                              view_of_text(channel->schema_name), channel->message_encoding);
    }
}

static bool add_message(void *context, const mcap_message *message, error *error) {
    (void)error;
    lister *lister = context;
    if (message->channel->number >= lister->topic_count)
        add_new_channels(lister);
    topic_index_add(lister->topic_index, lister->topics[message->channel->number],
                    (bag_location){message->locator.offset, message->locator.chunk_offset,
                                   lister->file->number, (int64_t)message->log_time_ns});
    return true;
}

static bool load(bag_file *file, error *error) {
    file->state = mcap_open(file->path, error);
    return file->state || keep_cause(file, error);
}

static bool list(bag_file *file, topic_index *topic_index, error *error) {
    lister lister = {.file = file, .topic_index = topic_index};
    bool ok = mcap_list(file->state, add_message, &lister, error);
    free(lister.topics);
    if (!ok)
        return keep_cause(file, error);
    const mcap_info *info = mcap_describe(file->state);
    if (info->damage)
        bag_file_note_damage(file, info->damage_offset, info->damage);
    file->is_cut_short = info->is_cut_short && !info->is_cut_after_data;
    if (info->has_lost_messages && info->gap_bytes > 0)
        bag_file_add_gap(file, (bag_gap){.block = info->first_gap_offset, .skipped_bytes = info->gap_bytes});
    return true;
}

static void *cursor_open(const bag_file *file) {
    chunk_cursor *cursor = memory_zeroed(1, sizeof *cursor);
    *cursor = (chunk_cursor){.file = file, .cursor = memory_require(mcap_cursor_open(file->state))};
    return cursor;
}

static void cursor_close(void *state) {
    chunk_cursor *cursor = state;
    mcap_cursor_close(cursor->cursor);
    free(cursor);
}

/* mcap_read takes in a whole chunk to check its CRC. The start of a message is read directly where the chunk
 * is not compressed, so that opening does not read the whole bag. The CRC is still checked when an image
 * plays. */
static bool read_head_directly(chunk_cursor *cursor, bag_location location, byte_view *head) {
    enum {
        MESSAGE = 5,
        CHUNK = 6,
        RECORD_START = 1 + 8,
        MESSAGE_FIELDS = 22,
        COMPRESSION_AT = RECORD_START + 28
    };
    uint8_t chunk[COMPRESSION_AT + 4 + 8], record[RECORD_START];
    error ignored;
    if (!bag_file_read(cursor->file, location.block, chunk, sizeof chunk, &ignored))
        return false;
    bool is_in_chunk = chunk[0] == CHUNK;
    if (is_in_chunk && view_little_endian((byte_view){chunk + COMPRESSION_AT, 4}) != 0)
        return false;
    uint64_t offset = location.block + (is_in_chunk ? sizeof chunk + location.offset : 0);
    if (!bag_file_read(cursor->file, offset, record, sizeof record, &ignored) || record[0] != MESSAGE)
        return false;
    uint64_t length = view_little_endian((byte_view){record + 1, 8});
    if (length <= MESSAGE_FIELDS)
        return false;
    *head = (byte_view){cursor->head,
                        length - MESSAGE_FIELDS < BAG_HEAD_BYTES ? length - MESSAGE_FIELDS : BAG_HEAD_BYTES};
    return bag_file_read(cursor->file, offset + RECORD_START + MESSAGE_FIELDS, cursor->head, head->size,
                         &ignored);
}

static bool read_message(void *state, bag_location location, bool head_only, byte_view *data, error *error) {
    chunk_cursor *cursor = state;
    if (head_only && read_head_directly(cursor, location, data))
        return true;
    mcap_message message;
    if (!mcap_read(cursor->cursor, (mcap_locator){location.block, location.offset}, &message, error))
        return keep_cause(cursor->file, error);
    *data = message.data;
    return true;
}

const container container_mcap = {
    .name = "MCAP",
    .recognise = recognise,
    .load = load,
    .close = close_reader,
    .list = list,
    .cursor_open = cursor_open,
    .cursor_close = cursor_close,
    .read = read_message,
};
