/* What writer.c, which writes the chunks, shares with writer_ending.c. */
#pragma once

#include <errno.h>
#include <zstd.h>

#include "mcap/open_chunk.h"
#include "mcap/types.h"

typedef struct channel_state {
    buffer index; /* of the open chunk */
    uint64_t message_count;
} channel_state;

struct mcap_writer {
    int fd;
    bool is_regular;
    uint64_t size, reserved_size, last_chunk_offset; /* of the file */
    uint32_t crc;                                    /* of all of it */
    ZSTD_CCtx *zstd;
    buffer output, zstd_input;
    buffer schemas, channels, label_index, chunk_indexes, attachment_index; /* the summary's records */
    channel_state channel_states[MCAP_WRITER_MAX_CHANNELS];
    int channel_count;
    uint32_t chunk_count;
    uint64_t first_time_ns, last_time_ns;

    open_chunk chunk;
    uint64_t chunk_first_time_ns, chunk_last_time_ns;
    int chunks_to_store; /* before compression is tried again */
};

/* Each channel has a schema of its own, and both have the same id. */
static inline int channel_id(int number) {
    return number + 1;
}

static inline bool errno_set(int number) {
    errno = number;
    return false;
}

/* Appends all of `output`, or none, if that leaves room for `spare_bytes` more. */
bool writer_commit(mcap_writer *writer, uint64_t spare_bytes);

/* Cuts the file to what was committed, which also gives back what was reserved. */
bool writer_trim(mcap_writer *writer);
