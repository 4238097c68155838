/* The types that the parts of the MCAP reader, its users and the writer share. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/byte_view.h"

#define MCAP_MAX_CHUNK_BYTES UINT32_MAX /* before compression; also of a message outside a chunk */
#define MCAP_WRITER_MAX_CHANNELS 16

typedef struct mcap_writer mcap_writer;
typedef struct mcap_reader mcap_reader;
typedef struct mcap_cursor mcap_cursor;

/* The reader owns it, at an address that never changes. No string is NULL; those of the schema may be "". */
typedef struct mcap_channel {
    int number; /* its place in mcap_info.channels */
    const char *topic, *message_encoding;
    const char *schema_name, *schema_encoding;
    byte_view schema;
} mcap_channel;

typedef struct mcap_info {
    const char *path, *profile, *library;
    uint64_t file_bytes;
    const mcap_channel *const *channels; /* a pass may add to them, and move this array */
    int channel_count;
    unsigned compressions; /* bit N: the passes so far have met a chunk with that `compression` */
    const char *damage;    /* the cause of the first damage found so far; NULL if none */
    uint64_t damage_offset;
    bool has_lost_messages; /* as far as a pass can tell; a file that is only cut short has not */
    bool is_cut_short;
    bool is_cut_after_data; /* and so lacks only its summary or footer */

    /* Of the latest pass so far: the damaged places that may have held messages. */
    uint64_t gap_count, gap_bytes, first_gap_offset;
} mcap_info;

typedef struct mcap_locator {
    uint64_t offset;       /* in the file, of the message's chunk, or of a message that is in none */
    uint32_t chunk_offset; /* in the uncompressed chunk */
} mcap_locator;

typedef struct mcap_message {
    const mcap_channel *channel;
    mcap_locator locator;
    uint64_t log_time_ns;
    uint64_t publish_time_ns; /* this and `data` are zero from mcap_list */
    byte_view data;           /* valid until the visitor returns, or the cursor's next read */
} mcap_message;
