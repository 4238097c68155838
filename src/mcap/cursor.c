/* Reads records and chunks at given offsets. Every length is checked against the file before it is used.
 */
#include <errno.h>
#include <inttypes.h>
#include <libdeflate.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "mcap/reader.h"
#include "mcap/reader_state.h"

#define READ_AHEAD_BYTES 4096
#define CRC_STEP_BYTES (256 << 10)
#define ATTACHMENT_MAX_BYTES (256 << 20)
#define CHUNK_FIELD_MAX_BYTES 128 /* with room for any compression's name */

typedef struct chunk_layout {
    uint64_t uncompressed_bytes, stored_offset, stored_bytes; /* the offset is from the record's */
    uint32_t crc;
} chunk_layout;

mcap_cursor *mcap_cursor_open(const mcap_reader *reader) {
    mcap_cursor *cursor = calloc(1, sizeof *cursor);
    if (!cursor)
        return NULL;
    cursor->reader = reader;
    cursor->fd = -1;
    cursor->decompressor = decompressor_open();
    if (cursor->decompressor)
        return cursor;
    free(cursor);
    return NULL;
}

void mcap_cursor_close(mcap_cursor *cursor) {
    if (!cursor)
        return;
    if (cursor->fd >= 0)
        close(cursor->fd);
    decompressor_close(cursor->decompressor);
    free(cursor->window);
    free(cursor);
}

static uint64_t size_min(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

static bool cursor_move_window(mcap_cursor *cursor, uint64_t offset, uint64_t size, error *error) {
    cursor->chunk_offset = cursor->window_size = 0; /* an uncompressed chunk lies in the window */
    cursor->window_offset = offset;
    if (size >= cursor->window_capacity) {
        uint64_t capacity = size + size / 8 + READ_AHEAD_BYTES;
        free(cursor->window);
        cursor->window = capacity <= PTRDIFF_MAX ? malloc(capacity) : NULL;
        cursor->window_capacity = cursor->window ? capacity : 0;
    }
    if (!cursor->window)
        return error_set(error, ERROR_INPUT, "a record of %" PRIu64 " bytes does not fit in memory", size);
    if (cursor->reader->fd < 0 && cursor->fd < 0)
        cursor->fd = open(cursor->reader->info.path, READER_OPEN_FLAGS);
    int fd = cursor->reader->fd >= 0 ? cursor->reader->fd : cursor->fd;
    ssize_t count = fd < 0 ? -1 : file_read_at(fd, cursor->window, size, offset);
    cursor->window_size = count < 0 ? 0 : count;
    return cursor->window_size == size || error_set(error, ERROR_INPUT, "it cannot be read (%s)",
                                                    count < 0 ? strerror(errno) : "the file has shrunk");
}

bool cursor_fetch(mcap_cursor *cursor, uint64_t offset, uint64_t size, byte_view *view, error *error) {
    uint64_t file_bytes = cursor->reader->info.file_bytes;
    if (offset > file_bytes || size > file_bytes - offset)
        return error_set(error, ERROR_INPUT, "the file ends in the middle of a record");
    if (!cursor->window || offset < cursor->window_offset ||
        offset + size > cursor->window_offset + cursor->window_size) {
        if (!cursor_move_window(cursor, offset, size_min(size + READ_AHEAD_BYTES, file_bytes - offset),
                                error))
            return false;
    }
    *view = (byte_view){cursor->window + (offset - cursor->window_offset), size};
    return true;
}

bool cursor_record(mcap_cursor *cursor, uint64_t offset, record *record, error *error) {
    uint64_t file_bytes = cursor->reader->info.file_bytes;
    if (offset == file_bytes)
        return error_set(error, ERROR_INPUT,
                         "the file ends without a footer, so it was not closed or is still being written");
    fields head = {0};
    if (!cursor_fetch(cursor, offset, HEAD_BYTES, &head.rest, error))
        return false;
    record->op = (opcode)fields_number(&head, 1);
    uint64_t length = fields_number(&head, 8), left = file_bytes - offset - HEAD_BYTES;
    if (record->op == 0)
        return error_set(error, ERROR_INPUT, "there is a zero where a record should start");
    if (length > left)
        return error_set(error, ERROR_INPUT,
                         "a record claims %" PRIu64 " bytes, but the file ends after %" PRIu64, length, left);
    record->offset = offset;
    record->end = offset + HEAD_BYTES + length;
    return true;
}

bool cursor_content(mcap_cursor *cursor, const record *record, uint64_t max_bytes, byte_view *content,
                    error *error) {
    uint64_t size = record->end - record->offset - HEAD_BYTES;
    if (size > max_bytes)
        return error_set(error, ERROR_INPUT, "a record claims %" PRIu64 " bytes, where the limit is %" PRIu64,
                         size, max_bytes);
    return cursor_fetch(cursor, record->offset + HEAD_BYTES, size, content, error);
}

static bool view_equals(byte_view view, const char *text) {
    return view.size == strlen(text) && memcmp(view.bytes, text, view.size) == 0;
}

static bool compression_parse(byte_view name, compression *kind, error *error) {
    for (*kind = COMPRESSION_NONE; *kind < COMPRESSIONS; ++*kind) {
        const char *known = *kind == COMPRESSION_NONE ? "" : compression_name(*kind);
        if (view_equals(name, known))
            return true;
    }
    return error_set(error, ERROR_INPUT, "a chunk's compression is neither zstd nor lz4");
}

static bool cursor_chunk_layout(mcap_cursor *cursor, const record *record, chunk_layout *layout,
                                error *error) {
    uint64_t record_bytes = record->end - record->offset;
    uint64_t fetched = size_min(record_bytes, CHUNK_FIELD_MAX_BYTES);
    fields fields = {0};
    if (!cursor_fetch(cursor, record->offset, fetched, &fields.rest, error))
        return false;
    fields_bytes(&fields, HEAD_BYTES + 2 * sizeof(uint64_t)); /* and the first and last times */
    layout->uncompressed_bytes = fields_number(&fields, 8);
    layout->crc = (uint32_t)fields_number(&fields, CRC_BYTES);
    byte_view name = fields_counted(&fields);
    layout->stored_bytes = fields_number(&fields, 8);
    layout->stored_offset = fetched - fields.rest.size;
    if (fields.is_overrun || layout->stored_bytes > record_bytes - layout->stored_offset)
        return error_set(error, ERROR_INPUT, "a chunk's fields are longer than its record");
    if (record_bytes - layout->stored_offset - layout->stored_bytes > RECORD_MAX_SPARE_BYTES)
        return error_set(error, ERROR_INPUT, "a chunk's record is longer than its fields");
    cursor->chunk_has_crc = layout->crc != 0;
    if (layout->uncompressed_bytes > MCAP_MAX_CHUNK_BYTES || layout->stored_bytes > MCAP_MAX_CHUNK_BYTES)
        return error_set(error, ERROR_INPUT, "a chunk claims to be larger than the limit of 4 GiB");
    return compression_parse(name, &cursor->chunk_compression, error);
}

bool cursor_peek_chunk(mcap_cursor *cursor, const record *record, error *error) {
    return cursor_chunk_layout(cursor, record, &(chunk_layout){0}, error);
}

bool cursor_load_chunk(mcap_cursor *cursor, const record *record, error *error) {
    chunk_layout layout;
    byte_view whole;
    cursor->chunk_offset = 0;
    if (!cursor_chunk_layout(cursor, record, &layout, error) ||
        !cursor_fetch(cursor, record->offset, layout.stored_offset + layout.stored_bytes, &whole, error))
        return false;
    byte_view stored = {whole.bytes + layout.stored_offset, layout.stored_bytes};
    if (!decompressor_run(cursor->decompressor, cursor->chunk_compression, stored, layout.uncompressed_bytes,
                          &cursor->chunk, error))
        return error_set(error, ERROR_INPUT, "a chunk cannot be unpacked: %s", error->message);
    if (cursor->chunk.size != layout.uncompressed_bytes)
        return error_set(error, ERROR_INPUT, "a chunk claims %" PRIu64 " bytes, but holds %zu",
                         layout.uncompressed_bytes, cursor->chunk.size);
    if (layout.crc != 0 && libdeflate_crc32(0, cursor->chunk.bytes, cursor->chunk.size) != layout.crc)
        return error_set(error, ERROR_INPUT, "a chunk does not match its checksum");
    cursor->chunk_offset = record->offset;
    return true;
}

bool cursor_crc(mcap_cursor *cursor, uint64_t offset, uint64_t end, uint32_t *crc, error *error) {
    for (byte_view part; offset < end; offset += part.size) {
        if (!cursor_fetch(cursor, offset, size_min(end - offset, CRC_STEP_BYTES), &part, error))
            return false;
        *crc = libdeflate_crc32(*crc, part.bytes, part.size);
    }
    return true;
}

bool cursor_check_footer(mcap_cursor *cursor, const record *footer, uint64_t *summary_offset, error *error) {
    fields fields = {0};
    if (footer->op != OP_FOOTER || footer->end - footer->offset != FOOTER_BYTES)
        return error_set(error, ERROR_INPUT, "the footer is malformed");
    if (!cursor_fetch(cursor, footer->offset + HEAD_BYTES, FOOTER_BYTES - HEAD_BYTES + MAGIC_BYTES,
                      &fields.rest, error))
        return false;
    *summary_offset = fields_number(&fields, 8);
    uint64_t offsets_offset = fields_number(&fields, 8);
    uint32_t stated_crc = (uint32_t)fields_number(&fields, CRC_BYTES), crc = 0;
    if (!mcap_has_magic(fields.rest.bytes, fields.rest.size) || *summary_offset > footer->offset ||
        offsets_offset > footer->offset)
        return error_set(error, ERROR_INPUT, "the footer is malformed");
    if (footer->end + MAGIC_BYTES != cursor->reader->info.file_bytes)
        return error_set(error, ERROR_INPUT, "there are more bytes after the footer");
    uint64_t start = *summary_offset ? *summary_offset : offsets_offset ? offsets_offset : footer->offset;
    if (stated_crc != 0 && !cursor_crc(cursor, start, footer->end - CRC_BYTES, &crc, error))
        return false;
    return crc == stated_crc || error_set(error, ERROR_INPUT, "the summary does not match its checksum");
}

static bool cursor_find_message(mcap_cursor *cursor, mcap_locator locator, byte_view *content, error *error) {
    if (locator.offset == 0 || locator.offset != cursor->chunk_offset) {
        record record;
        if (!cursor_record(cursor, locator.offset, &record, error))
            return false;
        if (record.op == OP_MESSAGE)
            return cursor_content(cursor, &record, MCAP_MAX_CHUNK_BYTES, content, error);
        if (record.op != OP_CHUNK)
            return error_set(error, ERROR_INPUT, "there is neither a chunk nor a message");
        if (!cursor_load_chunk(cursor, &record, error))
            return false;
    }
    opcode op;
    fields records = {.rest = cursor->chunk};
    fields_bytes(&records, locator.chunk_offset);
    *content = fields_record(&records, &op);
    return (op == OP_MESSAGE && !records.is_overrun) ||
           error_set(error, ERROR_INPUT, "a chunk has no message where its index says");
}

bool mcap_read(mcap_cursor *cursor, mcap_locator locator, mcap_message *message, error *error) {
    byte_view content;
    message->locator = locator;
    return (cursor_find_message(cursor, locator, &content, error) &&
            registry_parse_message(&cursor->reader->registry, content, message, error)) ||
           error_set(error, ERROR_INPUT, "'%s' is damaged at byte %" PRIu64 ": %s", cursor->reader->info.path,
                     locator.offset, error->message);
}

bool mcap_read_attachment(mcap_cursor *cursor, const char *name, byte_view *data) {
    error ignored;
    record record;
    fields index = {0};
    byte_view content;
    uint64_t index_offset = cursor->reader->attachment_index_offset;
    if (index_offset == 0 || !cursor_fetch(cursor, index_offset + HEAD_BYTES, 8, &index.rest, &ignored) ||
        !cursor_record(cursor, fields_number(&index, 8), &record, &ignored) || record.op != OP_ATTACHMENT ||
        !cursor_content(cursor, &record, ATTACHMENT_MAX_BYTES, &content, &ignored))
        return false;
    fields fields = {.rest = content};
    fields_bytes(&fields, 2 * sizeof(uint64_t)); /* its times */
    bool has_name = view_equals(fields_counted(&fields), name);
    fields_counted(&fields); /* its media type */
    *data = fields_bytes(&fields, fields_number(&fields, 8));
    uint32_t crc = libdeflate_crc32(0, content.bytes, content.size - fields.rest.size);
    uint64_t stated_crc = fields_number(&fields, CRC_BYTES);
    return has_name && !fields.is_overrun && (stated_crc == 0 || stated_crc == crc);
}
