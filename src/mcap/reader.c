#include "mcap/reader.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "mcap/reader_state.h"

#define HEADER_MAX_BYTES (1 << 20)

bool mcap_has_magic(const void *bytes, size_t size) {
    return size >= MAGIC_BYTES && memcmp(bytes, MCAP_MAGIC, MAGIC_BYTES) == 0;
}

bool reader_register(mcap_reader *reader, mcap_cursor *cursor, const record *record, error *error) {
    bool is_new_metadata = record->op == OP_METADATA && record->offset >= reader->registered_end;
    if (record->op != OP_SCHEMA && record->op != OP_CHANNEL && !is_new_metadata)
        return true;
    byte_view content;
    if (!cursor_content(cursor, record, REGISTRY_MAX_BYTES, &content, error) ||
        !registry_add(&reader->registry, record->op, content, error))
        return false;
    if (is_new_metadata)
        reader->registered_end = record->end;
    return true;
}

void reader_refresh(mcap_reader *reader) {
    reader->info.channels = reader->registry.channels;
    reader->info.channel_count = reader->registry.channel_count;
}

static bool reader_open_file(mcap_reader *reader, error *error) {
    const char *path = reader->info.path;
    struct stat status;
    reader->fd = open(path, READER_OPEN_FLAGS);
    if (reader->fd < 0 || fstat(reader->fd, &status) != 0)
        return error_set(error, ERROR_INPUT, "cannot read '%s': %s; check the path", path, strerror(errno));
    if (!S_ISREG(status.st_mode))
        return error_set(error, ERROR_INPUT, "'%s' is %s; give an MCAP file", path,
                         S_ISDIR(status.st_mode) ? "a folder" : "a pipe or a device");
    reader->info.file_bytes = (uint64_t)status.st_size;
    /* Keeps a recorder from replacing the file. One that is being recorded can be read all the same. */
    flock(reader->fd, LOCK_SH | LOCK_NB);
    return true;
}

static bool reader_read_header(mcap_reader *reader, mcap_cursor *cursor, record *header, error *error) {
    fields fields = {0};
    if (!cursor_fetch(cursor, 0, MAGIC_BYTES, &fields.rest, error) ||
        !mcap_has_magic(fields.rest.bytes, MAGIC_BYTES))
        return error_set(error, ERROR_INPUT, "'%s' is %s; give a recording or a bag in the MCAP format",
                         reader->info.path, reader->info.file_bytes ? "not an MCAP file" : "empty");
    if (cursor_record(cursor, MAGIC_BYTES, header, error) &&
        cursor_content(cursor, header, HEADER_MAX_BYTES, &fields.rest, error)) {
        reader->info.profile = registry_keep(&reader->registry, fields_counted(&fields));
        reader->info.library = registry_keep(&reader->registry, fields_counted(&fields));
        if (header->op == OP_HEADER && !fields.is_overrun)
            return true;
        error_format(error, ERROR_INPUT, "the header is malformed");
    }
    return error_set(error, ERROR_INPUT, "'%s' is damaged at byte %d: %s; nothing in it can be read",
                     reader->info.path, MAGIC_BYTES, error->message);
}

/* Here and in the summary, whatever is wrong is left for a pass to report, in the file's order. */
static void reader_read_preamble(mcap_reader *reader, mcap_cursor *cursor, record record) {
    error ignored;
    while (cursor_record(cursor, record.end, &record, &ignored))
        if (record.op == OP_CHUNK || record.op == OP_MESSAGE || record.op == OP_DATA_END ||
            !reader_register(reader, cursor, &record, &ignored))
            return;
}

static bool reader_read_summary(mcap_reader *reader, mcap_cursor *cursor) {
    error ignored;
    record footer, record;
    uint64_t offset, file_bytes = reader->info.file_bytes;
    if (file_bytes < FOOTER_BYTES + MAGIC_BYTES ||
        !cursor_record(cursor, file_bytes - FOOTER_BYTES - MAGIC_BYTES, &footer, &ignored) ||
        !cursor_check_footer(cursor, &footer, &offset, &ignored) || offset == 0)
        return false;
    bool has_channels = false;
    for (; offset < footer.offset; offset = record.end) {
        if (!cursor_record(cursor, offset, &record, &ignored) || record.op == OP_METADATA ||
            !reader_register(reader, cursor, &record, &ignored))
            return false;
        has_channels |= record.op == OP_CHANNEL;
        if (record.op == OP_ATTACHMENT_INDEX)
            reader->attachment_index_offset = offset;
        fields statistics = {0};
        if (record.op == OP_STATISTICS &&
            cursor_content(cursor, &record, REGISTRY_MAX_BYTES, &statistics.rest, &ignored))
            reader->stated_message_count = fields_number(&statistics, 8);
    }
    return has_channels && offset == footer.offset;
}

mcap_reader *mcap_open_quickly(const char *path, error *error) {
    mcap_reader *reader = calloc(1, sizeof *reader);
    if (!reader) {
        error_format(error, ERROR_DEVICE, OUT_OF_MEMORY);
        return NULL;
    }
    reader->fd = -1;
    reader->info.path = registry_keep(&reader->registry, (byte_view){(const uint8_t *)path, strlen(path)});
    mcap_cursor *cursor = mcap_cursor_open(reader);
    record header;
    bool opened =
        cursor && reader_open_file(reader, error) && reader_read_header(reader, cursor, &header, error);
    if (opened) {
        reader->has_summary = reader_read_summary(reader, cursor);
        reader_read_preamble(reader, cursor, header);
        reader_refresh(reader);
    }
    if (!cursor || reader->registry.is_out_of_memory)
        opened = error_out_of_memory(error);
    mcap_cursor_close(cursor);
    if (opened)
        return reader;
    mcap_close(reader);
    return NULL;
}

mcap_reader *mcap_open(const char *path, error *error) {
    mcap_reader *reader = mcap_open_quickly(path, error);
    if (!reader || reader->has_summary || mcap_scan(reader, NULL, NULL, error))
        return reader;
    mcap_close(reader);
    return NULL;
}

void mcap_suspend(mcap_reader *reader) {
    if (reader->fd >= 0)
        close(reader->fd);
    reader->fd = -1;
}

void mcap_close(mcap_reader *reader) {
    if (!reader)
        return;
    mcap_suspend(reader);
    registry_free(&reader->registry);
    free(reader);
}

const mcap_info *mcap_describe(const mcap_reader *reader) {
    return &reader->info;
}

void mcap_format_damage(const mcap_info *info, error *error) {
    error_format(error, ERROR_INPUT, "'%s' is damaged at byte %" PRIu64 ": %s", info->path,
                 info->damage_offset, info->damage);
}

char *mcap_explain_damage(const mcap_info *info) {
    if (!info->damage)
        return NULL;
    error damage;
    mcap_format_damage(info, &damage);
    return memory_print("%s", damage.message);
}

const char *mcap_metadata(const mcap_reader *reader, const char *name, const char *key) {
    return registry_metadata(&reader->registry, name, key);
}
