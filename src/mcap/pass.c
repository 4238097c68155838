/* The passes over a file's messages. Both walk its records from the start. A chunk's message indexes follow
 * it, so they also work in a file that has lost its summary. */
#include <libdeflate.h>
#include <stdlib.h>

#include "mcap/reader.h"
#include "mcap/reader_state.h"

#define INDEX_MAX_ENTRIES (1 << 20) /* of one chunk; a larger one is unpacked instead */

/* Real chunks do not overlap, so those that fail cannot add up to this many times the file. */
#define FAILED_FILE_SIZES 4

typedef struct index_entry {
    const mcap_channel *channel;
    uint64_t log_time_ns, chunk_offset;
} index_entry;

typedef struct pass {
    mcap_reader *reader;
    mcap_cursor *cursor;
    bool is_scan;
    mcap_visitor *visit;
    void *context;
    bool is_refused; /* by the visitor, or for lack of memory; any other failure is damage */
    uint32_t crc;    /* in a scan, of all before the present record */
    opcode last_op;
    bool has_data_ended, has_damage;
    bool has_unchunked_messages, has_chunks_without_crc;
    uint64_t search_offset; /* no chunk or message from here on has been tried */
    uint64_t message_count, failed_bytes;
    index_entry *entries;
    size_t entry_count, entry_capacity;
} pass;

static bool pass_visit(pass *pass, mcap_message message, error *error) {
    if (!pass->is_scan)
        message = (mcap_message){message.channel, message.locator, message.log_time_ns, 0, {NULL, 0}};
    reader_refresh(pass->reader);
    pass->message_count++;
    pass->is_refused = pass->visit && !pass->visit(pass->context, &message, error);
    return !pass->is_refused;
}

static bool pass_walk_chunk(pass *pass, bool visits, error *error) {
    const mcap_cursor *cursor = pass->cursor;
    registry *registry = &pass->reader->registry;
    for (fields records = {.rest = cursor->chunk}; records.rest.size > 0;) {
        mcap_message message = {.locator = {cursor->chunk_offset, cursor->chunk.size - records.rest.size}};
        opcode op;
        byte_view content = fields_record(&records, &op);
        if (records.is_overrun || op == 0)
            return error_set(error, ERROR_INPUT, "a chunk's records do not add up to its size");
        bool is_known = op == OP_MESSAGE ? registry_parse_message(registry, content, &message, error)
                                         : (op != OP_SCHEMA && op != OP_CHANNEL) ||
                                               registry_add(registry, op, content, error);
        /* Earlier damage may have taken the definition of one channel, and left the others. */
        if (!is_known && !pass->has_damage)
            return false;
        if (is_known && op == OP_MESSAGE && visits && !pass_visit(pass, message, error))
            return false;
    }
    return true;
}

static bool pass_add_index(pass *pass, const record *index) {
    error ignored;
    fields content = {0};
    if (!cursor_content(pass->cursor, index, (uint64_t)INDEX_MAX_ENTRIES * INDEX_ENTRY_BYTES, &content.rest,
                        &ignored))
        return false;
    const mcap_channel *channel = registry_channel(&pass->reader->registry, fields_number(&content, 2));
    fields entries = {.rest = fields_counted(&content)};
    size_t count = pass->entry_count + entries.rest.size / INDEX_ENTRY_BYTES;
    if (content.is_overrun || !channel || entries.rest.size % INDEX_ENTRY_BYTES != 0 ||
        count > INDEX_MAX_ENTRIES)
        return false;
    if (count > pass->entry_capacity) {
        index_entry *grown = reallocarray(pass->entries, 2 * count, sizeof *grown);
        if (!grown)
            return false;
        pass->entries = grown;
        pass->entry_capacity = 2 * count;
    }
    for (; pass->entry_count < count; pass->entry_count++) {
        index_entry *entry = &pass->entries[pass->entry_count];
        entry->channel = channel;
        entry->log_time_ns = fields_number(&entries, 8);
        entry->chunk_offset = fields_number(&entries, 8);
        if (entry->chunk_offset > MCAP_MAX_CHUNK_BYTES)
            return false;
    }
    return true;
}

/* False where the record could be one more index, with a damaged opcode. */
static bool pass_ends_indexes(pass *pass, const record *next) {
    if (next->op == OP_CHUNK)
        return !cursor_is_at_damaged_chunk(pass->cursor, next->offset);
    return next->op == OP_DATA_END && next->end - next->offset == HEAD_BYTES + CRC_BYTES;
}

/* False unless the chunk has indexes, and another whole record after them shows that none is missing. */
static bool pass_gather_indexes(pass *pass, record record) {
    error ignored;
    pass->entry_count = 0;
    while (cursor_record(pass->cursor, record.end, &record, &ignored)) {
        if (record.op != OP_MESSAGE_INDEX)
            return pass->entry_count > 0 && pass_ends_indexes(pass, &record);
        if (!pass_add_index(pass, &record))
            break;
    }
    return false;
}

static int index_entry_compare(const void *a, const void *b) {
    const index_entry *first = a, *second = b;
    return (first->chunk_offset > second->chunk_offset) - (first->chunk_offset < second->chunk_offset);
}

static bool pass_chunk(pass *pass, const record *chunk, error *error) {
    if (!cursor_peek_chunk(pass->cursor, chunk, error))
        return false;
    pass->reader->info.compressions |= 1U << pass->cursor->chunk_compression;
    pass->has_chunks_without_crc |= !pass->cursor->chunk_has_crc;
    /* A chunk is checked before any of it is visited, so that it is whole or absent. */
    if (pass->is_scan || !pass_gather_indexes(pass, *chunk))
        return cursor_load_chunk(pass->cursor, chunk, error) && pass_walk_chunk(pass, false, error) &&
               pass_walk_chunk(pass, true, error);
    qsort(pass->entries, pass->entry_count, sizeof *pass->entries, index_entry_compare);
    for (const index_entry *entry = pass->entries; entry < pass->entries + pass->entry_count; entry++) {
        mcap_message message = {.channel = entry->channel,
                                .locator = {chunk->offset, (uint32_t)entry->chunk_offset},
                                .log_time_ns = entry->log_time_ns};
        if (!pass_visit(pass, message, error))
            return false;
    }
    return true;
}

static bool pass_unchunked_message(pass *pass, const record *unchunked, error *error) {
    record wanted = *unchunked;
    if (!pass->is_scan && wanted.end > wanted.offset + HEAD_BYTES + MESSAGE_FIELD_BYTES)
        wanted.end = wanted.offset + HEAD_BYTES + MESSAGE_FIELD_BYTES;
    byte_view content;
    mcap_message message = {.locator.offset = unchunked->offset};
    if (!cursor_content(pass->cursor, &wanted, MCAP_MAX_CHUNK_BYTES, &content, error) ||
        !registry_parse_message(&pass->reader->registry, content, &message, error))
        return false;
    pass->has_unchunked_messages = true;
    return pass_visit(pass, message, error);
}

static void info_add_gap(mcap_info *info, uint64_t offset, uint64_t end) {
    if (info->gap_count++ == 0)
        info->first_gap_offset = offset;
    info->gap_bytes += end - offset;
}

static bool pass_check_data(pass *pass, const record *data_end, error *error) {
    fields fields = {0};
    if (!cursor_content(pass->cursor, data_end, REGISTRY_MAX_BYTES, &fields.rest, error))
        return false;
    uint64_t crc = fields_number(&fields, CRC_BYTES);
    if (crc == 0 || crc == pass->crc)
        return true;
    info_add_gap(&pass->reader->info, data_end->offset, data_end->offset);
    pass->reader->info.has_lost_messages |= pass->has_unchunked_messages || pass->has_chunks_without_crc;
    return error_set(error, ERROR_INPUT, "the bytes before this one do not match their checksum");
}

/* With a wrong length, the walk could jump over chunks. */
static bool pass_check_index(pass *pass, const record *index, error *error) {
    enum { INDEX_FIELD_BYTES = 6 };
    fields fields = {0};
    if (!cursor_fetch(pass->cursor, index->offset + HEAD_BYTES, INDEX_FIELD_BYTES, &fields.rest, error))
        return false;
    fields_number(&fields, 2); /* its channel */
    uint64_t used_end = index->offset + HEAD_BYTES + INDEX_FIELD_BYTES + fields_number(&fields, 4);
    return (index->end >= used_end && index->end - used_end <= RECORD_MAX_SPARE_BYTES) ||
           error_set(error, ERROR_INPUT, "a message index has a wrong length");
}

static bool pass_record(pass *pass, const record *record, error *error) {
    bool follows_chunk = pass->last_op == OP_CHUNK || pass->last_op == OP_MESSAGE_INDEX;
    pass->last_op = record->op;
    if (pass->has_data_ended &&
        (record->op == OP_CHUNK || record->op == OP_MESSAGE || record->op == OP_MESSAGE_INDEX))
        return error_set(error, ERROR_INPUT, "there are messages after the end of the data");
    switch (record->op) {
    case OP_MESSAGE_INDEX: /* a chunk with a changed opcode would pass for an extension, and leave a gap */
        return follows_chunk ? pass_check_index(pass, record, error)
                             : error_set(error, ERROR_INPUT, "a message index has no chunk before it");
    case OP_CHUNK:
        return pass_chunk(pass, record, error);
    case OP_MESSAGE:
        return pass_unchunked_message(pass, record, error);
    case OP_CHUNK_INDEX:
        return pass->has_data_ended ||
               error_set(error, ERROR_INPUT, "the summary starts before the data has ended");
    case OP_DATA_END:
        if (pass->has_data_ended)
            return error_set(error, ERROR_INPUT, "the data ends twice");
        pass->has_data_ended = true;
        return !pass->is_scan || pass->has_damage || pass_check_data(pass, record, error);
    case OP_FOOTER:
        return cursor_check_footer(pass->cursor, record, &(uint64_t){0}, error);
    default:
        return reader_register(pass->reader, pass->cursor, record, error);
    }
}

/* Walks from `record->end`. On failure `record` is the one at fault, with op 0 if it is not all there. */
static bool pass_walk(pass *pass, record *record, error *error) {
    for (;;) {
        uint64_t offset = record->end;
        if (!cursor_record(pass->cursor, offset, record, error)) {
            *record = (struct record){.offset = offset, .end = offset};
            return false;
        }
        bool is_in_summary = pass->has_data_ended;
        if (!pass_record(pass, record, error))
            return false;
        if (record->op == OP_FOOTER || (is_in_summary && !pass->is_scan))
            return true;
        if (record->op == OP_CHUNK || record->op == OP_MESSAGE)
            pass->search_offset = record->op == OP_CHUNK ? record->end - RECORD_MAX_SPARE_BYTES : offset + 1;
        if (pass->is_scan && !pass->has_damage &&
            !cursor_crc(pass->cursor, offset, record->end, &pass->crc, error))
            return false;
    }
}

static void pass_note_damage(pass *pass, uint64_t offset, const error *cause) {
    mcap_reader *reader = pass->reader;
    pass->has_damage = true;
    if (reader->info.damage && reader->info.damage_offset <= offset)
        return;
    reader->damage = *cause;
    reader->info.damage = reader->damage.message;
    reader->info.damage_offset = offset;
}

/* Whether the file ends at this fault because its writer never finished it. */
static bool pass_is_cut_short(pass *pass, const record *fault) {
    error ignored;
    byte_view end;
    return fault->op == 0 && !cursor_is_at_damaged_chunk(pass->cursor, fault->offset) &&
           cursor_fetch(pass->cursor, pass->reader->info.file_bytes - MAGIC_BYTES, MAGIC_BYTES, &end,
                        &ignored) &&
           !mcap_has_magic(end.bytes, end.size);
}

/* The offset to go on from, or 0. The search starts before the fault, since a wrong length may have led
 * there. */
static uint64_t pass_skip_damage(pass *pass, const record *fault) {
    mcap_info *info = &pass->reader->info;
    pass->failed_bytes += fault->op == OP_CHUNK ? fault->end - fault->offset : 0;
    bool searches = pass->failed_bytes / FAILED_FILE_SIZES <= info->file_bytes;
    uint64_t next =
        searches ? cursor_find_data(pass->cursor, pass->search_offset, pass->has_unchunked_messages) : 0;
    if (next == fault->offset && !pass->has_data_ended)
        next = cursor_find_data(pass->cursor, next + 1, pass->has_unchunked_messages);
    if (!next && pass_is_cut_short(pass, fault)) {
        info->is_cut_short = true;
        info->is_cut_after_data = pass->has_data_ended;
    } else if (next || !pass->has_data_ended) {
        info_add_gap(info, pass->search_offset, next ? next : info->file_bytes);
    }
    pass->search_offset = next + 1;
    pass->has_data_ended = false;
    return next;
}

static bool pass_run(pass pass, error *error) {
    mcap_reader *reader = pass.reader;
    mcap_info *info = &reader->info;
    record record = {.end = MAGIC_BYTES};
    struct error cause;
    pass.cursor = mcap_cursor_open(reader);
    pass.crc = libdeflate_crc32(0, MCAP_MAGIC, MAGIC_BYTES);
    pass.search_offset = MAGIC_BYTES;
    info->gap_count = info->gap_bytes = 0;
    while (pass.cursor && record.end && !pass_walk(&pass, &record, &cause) && !pass.is_refused &&
           !reader->registry.is_out_of_memory) {
        pass_note_damage(&pass, record.offset, &cause);
        record.end = pass_skip_damage(&pass, &record);
    }
    if (!pass.cursor || reader->registry.is_out_of_memory) {
        pass.is_refused = true;
        error_format(&cause, ERROR_DEVICE, OUT_OF_MEMORY);
    }
    if (pass.is_refused)
        *error = cause;
    else if (info->gap_count > 0)
        info->has_lost_messages |=
            reader->stated_message_count == 0 || pass.message_count != reader->stated_message_count;
    reader_refresh(reader);
    mcap_cursor_close(pass.cursor);
    free(pass.entries);
    return !pass.is_refused;
}

bool mcap_list(mcap_reader *reader, mcap_visitor *visit, void *context, error *error) {
    return pass_run((pass){.reader = reader, .visit = visit, .context = context}, error);
}

bool mcap_scan(mcap_reader *reader, mcap_visitor *visit, void *context, error *error) {
    return pass_run((pass){.reader = reader, .is_scan = true, .visit = visit, .context = context}, error);
}
