#include "mcap/writer.h"

#include <fcntl.h>
#include <libdeflate.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "mcap/writer_state.h"

/* Negative levels leave out the entropy coding, which is most of the work on images and descriptors. */
#define LEVEL_USUAL 1
#define LEVEL_HURRIED (-20)

/* Floats, such as descriptors, shrink by a tenth at several times the cost of writing and reading them. So a
 * large chunk that loses under an eighth is followed by so many that are stored as they are. */
#define STORED_CHUNKS 63
#define LARGE_CHUNK_BYTES (256 << 10)

/* More than the ending's records of fixed size, and also than all that surrounds a chunk's messages. */
#define OVERHEAD_BYTES 1024

static void writer_define(mcap_writer *writer, const mcap_channel *channel) {
    buffer *out = &writer->schemas;
    size_t record = buffer_begin_record(out, OP_SCHEMA);
    buffer_add_number(out, channel_id(channel->number), 2);
    buffer_add_text(out, channel->schema_name);
    buffer_add_text(out, channel->schema_encoding);
    buffer_add_number(out, channel->schema.size, 4);
    buffer_add(out, channel->schema.bytes, channel->schema.size);
    buffer_end_record(out, record);

    out = &writer->channels;
    record = buffer_begin_record(out, OP_CHANNEL);
    buffer_add_number(out, channel_id(channel->number), 2);
    buffer_add_number(out, channel_id(channel->number), 2);
    buffer_add_text(out, channel->topic);
    buffer_add_text(out, channel->message_encoding);
    buffer_add_number(out, 0, 4); /* no metadata */
    buffer_end_record(out, record);
}

static void writer_compose_start(mcap_writer *writer, const char *library, mcap_label label) {
    buffer *out = &writer->output, *index = &writer->label_index;
    buffer_add(out, MCAP_MAGIC, MAGIC_BYTES);
    size_t record = buffer_begin_record(out, OP_HEADER);
    buffer_add_text(out, ""); /* no profile */
    buffer_add_text(out, library);
    buffer_end_record(out, record);

    size_t label_offset = out->size;
    record = buffer_begin_record(out, OP_METADATA);
    buffer_add_text(out, label.name);
    size_t map = buffer_begin_counted(out);
    buffer_add_text(out, label.key);
    buffer_add_text(out, label.value);
    buffer_end_counted(out, map);
    buffer_end_record(out, record);

    record = buffer_begin_record(index, OP_METADATA_INDEX);
    buffer_add_number(index, label_offset, 8);
    buffer_add_number(index, out->size - label_offset, 8);
    buffer_add_text(index, label.name);
    buffer_end_record(index, record);
}

mcap_writer *mcap_writer_open(int fd, const char *library, mcap_label label, const mcap_channel *channels,
                              int channel_count) {
    mcap_writer *writer = memory_zeroed(1, sizeof *writer);
    struct stat status;
    writer->fd = fd;
    writer->is_regular = fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
    writer->zstd = ZSTD_createCCtx();
    writer->channel_count = channel_count;
    for (int i = 0; i < channel_count; i++)
        writer_define(writer, &channels[i]);
    writer_compose_start(writer, library, label);
    writer->output.is_short |= !writer->zstd || writer->schemas.is_short || writer->channels.is_short ||
                               writer->label_index.is_short;
    return writer;
}

void mcap_writer_close(mcap_writer *writer) {
    if (!writer)
        return;
    buffer *buffers[] = {&writer->output,       &writer->schemas,       &writer->channels,
                         &writer->label_index,  &writer->chunk_indexes, &writer->attachment_index,
                         &writer->chunk.copied, &writer->zstd_input};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        free(buffers[i]->bytes);
    for (int i = 0; i < writer->channel_count; i++)
        free(writer->channel_states[i].index.bytes);
    ZSTD_freeCCtx(writer->zstd);
    free(writer);
}

uint64_t mcap_writer_size(const mcap_writer *writer) {
    return writer->size;
}

/* Some file systems cannot reserve room, which is not an error. Most do not hold a reservation to `ulimit
 * -f`. */
static bool writer_reserve(mcap_writer *writer, uint64_t size) {
    struct rlimit limit;
    if (!writer->is_regular || size <= writer->reserved_size)
        return true;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && size > limit.rlim_cur)
        return errno_set(EFBIG);
    off_t start = (off_t)writer->reserved_size;
    if (fallocate(writer->fd, FALLOC_FL_KEEP_SIZE, start, (off_t)size - start) != 0 &&
        (errno == ENOSPC || errno == EDQUOT || errno == EFBIG))
        return false;
    writer->reserved_size = size;
    return true;
}

bool writer_trim(mcap_writer *writer) {
    writer->reserved_size = writer->size;
    return !writer->is_regular || ftruncate(writer->fd, (off_t)writer->size) == 0;
}

/* Uses up the pieces. */
static bool writer_append(mcap_writer *writer, struct iovec *pieces, int piece_count, uint64_t size,
                          uint64_t spare_bytes) {
    if (!writer_reserve(writer, writer->size + size + spare_bytes))
        return false;
    for (uint64_t done = 0; done < size;) {
        ssize_t count = pwritev(writer->fd, pieces, piece_count, (off_t)(writer->size + done));
        if (count < 0 && errno == EINTR)
            continue;
        if (count <= 0) {
            int cause = count == 0 ? ENOSPC : errno;
            writer_trim(writer);
            return errno_set(cause);
        }
        done += count;
        for (; piece_count > 1 && (size_t)count >= pieces->iov_len; pieces++, piece_count--)
            count -= (ssize_t)pieces->iov_len;
        *pieces = (struct iovec){(uint8_t *)pieces->iov_base + count, pieces->iov_len - count};
    }
    writer->size += size;
    return true;
}

/* As writer_commit, with `inset` at that offset in `output`. */
static bool writer_commit_around(mcap_writer *writer, const chunk_pieces *inset, size_t offset,
                                 uint64_t spare_bytes) {
    const buffer *out = &writer->output;
    if (out->is_short)
        return errno_set(ENOMEM);
    struct iovec pieces[CHUNK_MAX_PIECES + 2] = {{out->bytes, offset}};
    memcpy(pieces + 1, inset->items, inset->count * sizeof *pieces);
    pieces[inset->count + 1] = (struct iovec){out->bytes + offset, out->size - offset};
    if (!writer_append(writer, pieces, inset->count + 2, out->size + inset->size, spare_bytes))
        return false;
    uint32_t crc = chunk_pieces_extend_crc(inset, libdeflate_crc32(writer->crc, out->bytes, offset));
    writer->crc = libdeflate_crc32(crc, out->bytes + offset, out->size - offset);
    return true;
}

static const chunk_pieces NO_PIECES;

bool writer_commit(mcap_writer *writer, uint64_t spare_bytes) {
    return writer_commit_around(writer, &NO_PIECES, 0, spare_bytes);
}

bool mcap_writer_begin(mcap_writer *writer) {
    return writer_commit(writer, 0);
}

uint32_t mcap_data_crc(byte_view data) {
    return libdeflate_crc32(0, data.bytes, data.size);
}

void mcap_writer_add(mcap_writer *writer, const mcap_message *message, uint32_t data_crc) {
    buffer *out = &writer->chunk.copied;
    channel_state *state = &writer->channel_states[message->channel->number];
    if (out->size == 0)
        writer->chunk_first_time_ns = message->log_time_ns;
    if (out->size == 0 && writer->chunk_count == 0) {
        buffer_add(out, writer->schemas.bytes, writer->schemas.size);
        buffer_add(out, writer->channels.bytes, writer->channels.size);
    }
    writer->chunk_last_time_ns = message->log_time_ns;
    uint64_t sequence = state->message_count + state->index.size / INDEX_ENTRY_BYTES;
    buffer_add_number(&state->index, message->log_time_ns, 8);
    buffer_add_number(&state->index, open_chunk_size(&writer->chunk), 8);
    buffer_add_number(out, OP_MESSAGE, 1);
    buffer_add_number(out, MESSAGE_FIELD_BYTES + message->data.size, 8);
    buffer_add_number(out, channel_id(message->channel->number), 2);
    buffer_add_number(out, sequence, 4);
    buffer_add_number(out, message->log_time_ns, 8);
    buffer_add_number(out, message->publish_time_ns, 8);
    open_chunk_add(&writer->chunk, message->data, data_crc);
    out->is_short |= state->index.is_short;
}

/* Appends the compressed records to `output`. */
static void writer_compress(mcap_writer *writer, const chunk_pieces *records, int level) {
    buffer *in = &writer->zstd_input, *out = &writer->output;
    buffer_clear(in);
    for (int i = 0; i < records->count; i++)
        buffer_add(in, records->items[i].iov_base, records->items[i].iov_len);
    size_t bound = ZSTD_compressBound(in->size);
    out->is_short |= in->is_short;
    if (!buffer_reserve(out, bound))
        return;
    size_t size = ZSTD_compressCCtx(writer->zstd, out->bytes + out->size, bound, in->bytes, in->size, level);
    out->is_short = ZSTD_isError(size); /* with that bound, only memory can fail it */
    out->size += out->is_short ? 0 : size;
    if (in->size >= LARGE_CHUNK_BYTES && size > in->size - in->size / 8)
        writer->chunks_to_store = STORED_CHUNKS;
}

typedef struct composed_chunk {
    const char *compression;
    uint64_t data_bytes;       /* of the records, as they are in the file */
    const chunk_pieces *inset; /* those of them that are not in `output`, and belong at its present end */
} composed_chunk;

static composed_chunk writer_compose_chunk(mcap_writer *writer, const chunk_pieces *records, int level) {
    bool is_stored = writer->chunks_to_store > 0;
    writer->chunks_to_store -= is_stored;
    composed_chunk chunk = {.compression = is_stored ? "" : compression_name(COMPRESSION_ZSTD),
                            .inset = is_stored ? records : &NO_PIECES};
    buffer *out = &writer->output;
    size_t record = buffer_begin_record(out, OP_CHUNK);
    buffer_add_number(out, writer->chunk_first_time_ns, 8);
    buffer_add_number(out, writer->chunk_last_time_ns, 8);
    buffer_add_number(out, records->size, 8);
    buffer_add_number(out, records->crc, CRC_BYTES);
    buffer_add_text(out, chunk.compression);
    buffer_add_number(out, 0, 8);
    size_t data = out->size;
    if (!is_stored)
        writer_compress(writer, records, level);
    chunk.data_bytes = out->size - data + chunk.inset->size;
    buffer_set_number(out, data - 8, chunk.data_bytes, 8);
    buffer_set_number(out, record - 8, data - record + chunk.data_bytes, 8);
    return chunk;
}

/* The message indexes go after the chunk in `output`, and the chunk index into the summary. */
static void writer_compose_indexes(mcap_writer *writer, const composed_chunk *chunk) {
    buffer *out = &writer->output, *summary = &writer->chunk_indexes;
    size_t indexes = out->size, chunk_index = buffer_begin_record(summary, OP_CHUNK_INDEX);
    buffer_add_number(summary, writer->chunk_first_time_ns, 8);
    buffer_add_number(summary, writer->chunk_last_time_ns, 8);
    buffer_add_number(summary, writer->size, 8);
    buffer_add_number(summary, indexes + chunk->inset->size, 8);
    size_t map = buffer_begin_counted(summary);
    for (int i = 0; i < writer->channel_count; i++) {
        const buffer *index = &writer->channel_states[i].index;
        if (index->size == 0)
            continue;
        buffer_add_number(summary, channel_id(i), 2);
        buffer_add_number(summary, writer->size + chunk->inset->size + out->size, 8);
        size_t record = buffer_begin_record(out, OP_MESSAGE_INDEX);
        buffer_add_number(out, channel_id(i), 2);
        buffer_add_number(out, index->size, 4);
        buffer_add(out, index->bytes, index->size);
        buffer_end_record(out, record);
    }
    buffer_end_counted(summary, map);
    buffer_add_number(summary, out->size - indexes, 8);
    buffer_add_text(summary, chunk->compression);
    buffer_add_number(summary, chunk->data_bytes, 8);
    buffer_add_number(summary, open_chunk_size(&writer->chunk), 8);
    buffer_end_record(summary, chunk_index);
    out->is_short |= summary->is_short;
}

size_t mcap_writer_ending_bytes(const mcap_writer *writer) {
    return writer->schemas.size + writer->channels.size + writer->chunk_indexes.size + OVERHEAD_BYTES;
}

static bool writer_write_chunk(mcap_writer *writer, size_t spare_bytes, int level) {
    if (writer->chunk.copied.is_short || open_chunk_size(&writer->chunk) > MCAP_MAX_CHUNK_BYTES)
        return errno_set(writer->chunk.copied.is_short ? ENOMEM : EMSGSIZE);
    buffer *summary = &writer->chunk_indexes;
    size_t summary_size = summary->size;
    uint64_t offset = writer->size;
    buffer_clear(&writer->output);
    chunk_pieces records;
    open_chunk_list(&writer->chunk, &records);
    composed_chunk chunk = writer_compose_chunk(writer, &records, level);
    size_t chunk_end = writer->output.size;
    writer_compose_indexes(writer, &chunk);
    if (!writer_commit_around(writer, chunk.inset, chunk_end,
                              mcap_writer_ending_bytes(writer) +
                                  (spare_bytes ? spare_bytes + OVERHEAD_BYTES : 0))) {
        summary->size = summary_size;
        summary->is_short = false;
        return false;
    }
    if (writer->chunk_count++ == 0)
        writer->first_time_ns = writer->chunk_first_time_ns;
    writer->last_time_ns = writer->chunk_last_time_ns;
    writer->last_chunk_offset = offset;
    return true;
}

bool mcap_writer_flush(mcap_writer *writer, size_t spare_bytes, bool hurries) {
    bool is_written = writer_write_chunk(writer, spare_bytes, hurries ? LEVEL_HURRIED : LEVEL_USUAL);
    for (int i = 0; i < writer->channel_count; i++) {
        channel_state *state = &writer->channel_states[i];
        state->message_count += is_written ? state->index.size / INDEX_ENTRY_BYTES : 0;
        buffer_clear(&state->index);
    }
    open_chunk_clear(&writer->chunk);
    return is_written;
}
