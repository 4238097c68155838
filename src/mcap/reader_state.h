/* What the parts of the reader share. An error from these functions holds only a cause, for the caller to say
 * where. */
#pragma once

#include <fcntl.h>

#include "mcap/registry.h"

/* Without O_NONBLOCK, opening a pipe that nobody writes to would wait for ever. */
#define READER_OPEN_FLAGS (O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK)

/* A later version of MCAP may add fields to a record. More spare bytes than this could hide a message, so
 * they are taken for a damaged length. */
#define RECORD_MAX_SPARE_BYTES (HEAD_BYTES + MESSAGE_FIELD_BYTES - 1)

struct mcap_reader {
    int fd;
    mcap_info info;
    registry registry;
    uint64_t registered_end;          /* metadata before this offset has been taken in */
    bool has_summary;                 /* so every channel is known */
    uint64_t attachment_index_offset; /* of the summary's last; 0 if it has none */
    uint64_t stated_message_count;    /* by the summary; 0 if it does not say */
    error damage;
};

typedef struct record {
    opcode op;
    uint64_t offset, end; /* in the file; its content starts HEAD_BYTES after the offset */
} record;

struct mcap_cursor {
    const mcap_reader *reader;
    int fd;          /* its own, if the reader is suspended; else -1 */
    uint8_t *window; /* the part of the file that was read last */
    uint64_t window_offset;
    size_t window_size, window_capacity;
    decompressor *decompressor;
    uint64_t chunk_offset; /* of the chunk whose records are loaded; 0 if none */
    byte_view chunk;
    compression chunk_compression;
    bool chunk_has_crc;
};

/* Views are valid until the cursor is next used. */
bool cursor_fetch(mcap_cursor *cursor, uint64_t offset, uint64_t size, byte_view *view, error *error);
bool cursor_content(mcap_cursor *cursor, const record *record, uint64_t max_bytes, byte_view *content,
                    error *error);

/* Fails unless all of the record is in the file. */
bool cursor_record(mcap_cursor *cursor, uint64_t offset, record *record, error *error);

/* The first sets only `chunk_compression` and `chunk_has_crc`, the second all that is about the chunk. */
bool cursor_peek_chunk(mcap_cursor *cursor, const record *record, error *error);
bool cursor_load_chunk(mcap_cursor *cursor, const record *record, error *error);

/* Continues `crc` over that part of the file. */
bool cursor_crc(mcap_cursor *cursor, uint64_t offset, uint64_t end, uint32_t *crc, error *error);

/* Checks a Footer, the magic after it and the summary's CRC. `summary_offset` is 0 if there is no summary. */
bool cursor_check_footer(mcap_cursor *cursor, const record *footer, uint64_t *summary_offset, error *error);

/* The offset of the first chunk from `offset` on whose lengths agree and which ends within the file; 0 if
 * there is none. With `has_unchunked_messages`, a message outside a chunk counts too. */
uint64_t cursor_find_data(mcap_cursor *cursor, uint64_t offset, bool has_unchunked_messages);

/* Whether a chunk whose lengths disagree starts here. Those of a chunk that is only cut short agree. */
bool cursor_is_at_damaged_chunk(mcap_cursor *cursor, uint64_t offset);

/* Takes the record into the registry, if it belongs there. */
bool reader_register(mcap_reader *reader, mcap_cursor *cursor, const record *record, error *error);

/* Brings `info` up to date with the registry. */
void reader_refresh(mcap_reader *reader);
