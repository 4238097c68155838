/* An input with MCAP's magic is a whole file. Any other is a byte that picks a compression, and then the
 * records of a chunk, which are packed here so that mutations reach past the compression and the checksum. */
#include <libdeflate.h>
#include <lz4frame.h>
#include <stdlib.h>
#include <zstd.h>

#include "fuzz.h"
#include "mcap/buffer.h"
#include "wire/recording.h"

#define MAX_READS 64 /* each can unpack a chunk */

typedef struct reading {
    mcap_cursor *cursor;
    int count;
} reading;

static bool listed_visit(void *context, const mcap_message *listed, error *error) {
    reading *reading = context;
    mcap_message message;
    if (reading->count++ < MAX_READS && !mcap_read(reading->cursor, listed->locator, &message, error))
        fuzz_require_refusal(error, ERROR_INPUT);
    return true;
}

static bool scanned_visit(void *context, const mcap_message *scanned, error *error) {
    reading *reading = context;
    mcap_message message;
    if (reading->count++ >= MAX_READS)
        return true;
    fuzz_require(mcap_read(reading->cursor, scanned->locator, &message, error));
    fuzz_require(message.channel == scanned->channel && message.log_time_ns == scanned->log_time_ns);
    fuzz_require(message.data.size == scanned->data.size);
    fuzz_require(memcmp(message.data.bytes, scanned->data.bytes, message.data.size) == 0);
    return true;
}

static void container_try(const char *path) {
    error error = {0};
    mcap_reader *reader = mcap_open(path, &error);
    if (!reader) {
        fuzz_require_refusal(&error, ERROR_INPUT);
        return;
    }
    mcap_cursor *cursor = mcap_cursor_open(reader);
    fuzz_require(mcap_list(reader, listed_visit, &(reading){cursor, 0}, &error));
    fuzz_require(mcap_scan(reader, scanned_visit, &(reading){cursor, 0}, &error));
    const mcap_info *info = mcap_describe(reader);
    fuzz_require(!info->damage || (info->damage[0] && info->damage_offset <= info->file_bytes));
    for (int i = 0; i < info->channel_count; i++)
        fuzz_require(info->channels[i]->number == i);
    mcap_cursor_close(cursor);
    mcap_close(reader);
}

static void recording_try(const char *path, bool trusts_index) {
    error error = {0};
    recording *recording = recording_open_checking(path, trusts_index ? 0 : UINT64_MAX, &error);
    if (!recording) {
        fuzz_require_refusal(&error, ERROR_INPUT);
        return;
    }
    const recording_info *info = recording_describe(recording);
    recording_cursor *cursor = recording_cursor_open(recording);
    for (int64_t i = 0; i < info->frame_count && i < MAX_READS; i++) {
        recorded_frame frame;
        fuzz_require(recording_read(cursor, i, &frame, &error) || trusts_index);
        fuzz_require(frame.topics != 0 && (frame.topics & ~info->topics) == 0);
        fuzz_require(frame.session >= 0 && frame.session < info->session_count);
        int64_t found = recording_find(recording, frame.stamp.index);
        fuzz_require(found >= 0 && found <= i &&
                     recording_stamp(recording, found).index == frame.stamp.index);
    }
    recording_cursor_close(cursor);
    recording_close(recording);
}

static void chunk_add(buffer *file, compression kind, byte_view records) {
    size_t capacity = ZSTD_compressBound(records.size) + LZ4F_compressFrameBound(records.size, NULL);
    uint8_t *packed = malloc(capacity);
    size_t size = kind == COMPRESSION_ZSTD ? ZSTD_compress(packed, capacity, records.bytes, records.size, 1)
                  : kind == COMPRESSION_LZ4
                      ? LZ4F_compressFrame(packed, capacity, records.bytes, records.size, NULL)
                      : records.size;
    size_t mark = buffer_begin_record(file, OP_CHUNK);
    buffer_add_number(file, 0, 8);
    buffer_add_number(file, 0, 8);
    buffer_add_number(file, records.size, 8);
    buffer_add_number(file, libdeflate_crc32(0, records.bytes, records.size), CRC_BYTES);
    buffer_add_text(file, kind == COMPRESSION_NONE ? "" : compression_name(kind));
    buffer_add_number(file, size, 8);
    buffer_add(file, kind == COMPRESSION_NONE ? records.bytes : packed, size);
    buffer_end_record(file, mark);
    free(packed);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    buffer file = {0};
    if (size == 0 || mcap_has_magic(data, size)) {
        buffer_add(&file, data, size);
    } else {
        buffer_add(&file, MCAP_MAGIC, MAGIC_BYTES);
        size_t mark = buffer_begin_record(&file, OP_HEADER);
        buffer_add_text(&file, "");
        buffer_add_text(&file, "");
        buffer_end_record(&file, mark);
        chunk_add(&file, (compression)(data[0] % COMPRESSIONS), (byte_view){data + 1, size - 1});
    }
    const char *path = fuzz_file(0, file.bytes, file.size);
    container_try(path);
    recording_try(path, false);
    recording_try(path, true);
    free(file.bytes);
    return 0;
}
