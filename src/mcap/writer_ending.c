/* What follows a file's last chunk: the attachment, the summary and the footer. */
#include <stdlib.h>

#include "base/memory.h"
#include "mcap/writer.h"
#include "mcap/writer_state.h"

bool mcap_writer_attach(mcap_writer *writer, const char *name, byte_view data) {
    static const char MEDIA_TYPE[] = "application/octet-stream";
    buffer *out = &writer->output, *index = &writer->attachment_index;
    buffer_clear(out);
    size_t record = buffer_begin_record(out, OP_ATTACHMENT);
    buffer_add_number(out, writer->last_time_ns, 8);
    buffer_add_number(out, 0, 8); /* no time of creation */
    buffer_add_text(out, name);
    buffer_add_text(out, MEDIA_TYPE);
    buffer_add_number(out, data.size, 8);
    buffer_add(out, data.bytes, data.size);
    buffer_add_crc(out, record);
    buffer_end_record(out, record);

    record = buffer_begin_record(index, OP_ATTACHMENT_INDEX);
    buffer_add_number(index, writer->size, 8);
    buffer_add_number(index, out->size, 8);
    buffer_add_number(index, writer->last_time_ns, 8);
    buffer_add_number(index, 0, 8);
    buffer_add_number(index, data.size, 8);
    buffer_add_text(index, name);
    buffer_add_text(index, MEDIA_TYPE);
    buffer_end_record(index, record);
    out->is_short |= index->is_short;
    bool is_written = writer_commit(writer, mcap_writer_ending_bytes(writer));
    if (!is_written)
        buffer_clear(index);
    return is_written;
}

static void writer_compose_statistics(const mcap_writer *writer, buffer *out) {
    uint64_t message_count = 0;
    for (int i = 0; i < writer->channel_count; i++)
        message_count += writer->channel_states[i].message_count;
    size_t record = buffer_begin_record(out, OP_STATISTICS);
    buffer_add_number(out, message_count, 8);
    buffer_add_number(out, writer->channel_count, 2); /* schemas */
    buffer_add_number(out, writer->channel_count, 4);
    buffer_add_number(out, writer->attachment_index.size > 0, 4);
    buffer_add_number(out, 1, 4); /* metadata records */
    buffer_add_number(out, writer->chunk_count, 4);
    buffer_add_number(out, writer->first_time_ns, 8);
    buffer_add_number(out, writer->last_time_ns, 8);
    size_t map = buffer_begin_counted(out);
    for (int i = 0; i < writer->channel_count; i++) {
        buffer_add_number(out, channel_id(i), 2);
        buffer_add_number(out, writer->channel_states[i].message_count, 8);
    }
    buffer_end_counted(out, map);
    buffer_end_record(out, record);
}

/* Returns where in the file the summary offsets start. */
static uint64_t writer_compose_summary(mcap_writer *writer) {
    buffer *out = &writer->output, statistics = {0};
    writer_compose_statistics(writer, &statistics);
    const buffer *groups[] = {&writer->schemas,       &writer->channels,         &statistics,
                              &writer->chunk_indexes, &writer->attachment_index, &writer->label_index};
    uint64_t offset = writer->size + out->size;
    out->is_short |= statistics.is_short;
    for (size_t i = 0; i < COUNT_OF(groups); i++)
        buffer_add(out, groups[i]->bytes, groups[i]->size);
    for (size_t i = 0; i < COUNT_OF(groups); offset += groups[i++]->size) {
        if (groups[i]->size == 0)
            continue;
        size_t record = buffer_begin_record(out, OP_SUMMARY_OFFSET);
        buffer_add(out, groups[i]->bytes, 1); /* the group's opcode */
        buffer_add_number(out, offset, 8);
        buffer_add_number(out, groups[i]->size, 8);
        buffer_end_record(out, record);
    }
    free(statistics.bytes);
    return offset;
}

static bool writer_write_ending(mcap_writer *writer, bool has_summary) {
    buffer *out = &writer->output;
    buffer_clear(out);
    size_t record = buffer_begin_record(out, OP_DATA_END);
    buffer_add_number(out, writer->crc, CRC_BYTES);
    buffer_end_record(out, record);
    size_t summary = out->size;
    uint64_t offsets_offset = has_summary ? writer_compose_summary(writer) : 0;
    buffer_add_number(out, OP_FOOTER, 1);
    buffer_add_number(out, FOOTER_BYTES - HEAD_BYTES, 8);
    buffer_add_number(out, has_summary ? writer->size + summary : 0, 8);
    buffer_add_number(out, offsets_offset, 8);
    buffer_add_crc(out, summary);
    buffer_add(out, MCAP_MAGIC, MAGIC_BYTES);
    return writer_commit(writer, 0) && writer_trim(writer);
}

bool mcap_writer_finish(mcap_writer *writer) {
    if (writer_write_ending(writer, true))
        return true;
    int cause = errno;
    if (!writer_write_ending(writer, false) && writer->chunk_count > 0) {
        writer->size = writer->last_chunk_offset;
        writer->crc = 0; /* which says that there is none */
        writer_write_ending(writer, false);
    }
    return errno_set(cause);
}
