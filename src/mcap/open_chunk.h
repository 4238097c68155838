/* The records of the chunk that a writer is putting together. Large messages stay where they are, so that a
 * chunk that is not compressed goes to the file without a copy. A zeroed struct is empty. */
#pragma once

#include <sys/uio.h>

#include "mcap/buffer.h"

enum { CHUNK_MAX_LOANS = 128, CHUNK_MAX_PIECES = 2 * CHUNK_MAX_LOANS + 1 };

typedef struct chunk_loan {
    size_t offset; /* in `copied`, where it belongs */
    byte_view data;
    uint32_t crc;
} chunk_loan;

typedef struct open_chunk {
    buffer copied; /* the owner frees its bytes */
    chunk_loan loans[CHUNK_MAX_LOANS];
    int loan_count;
    size_t lent_bytes;
} open_chunk;

typedef struct chunk_pieces {
    struct iovec items[CHUNK_MAX_PIECES];
    int count;
    size_t size;
    uint32_t crc;
} chunk_pieces;

void open_chunk_clear(open_chunk *chunk);
size_t open_chunk_size(const open_chunk *chunk);

/* `data`, which has that CRC-32, must last until the chunk is cleared. */
void open_chunk_add(open_chunk *chunk, byte_view data, uint32_t crc);

/* All its bytes, in order. Valid until the chunk changes. */
void open_chunk_list(const open_chunk *chunk, chunk_pieces *pieces);

/* The CRC-32 of bytes that have `crc`, followed by the pieces. It does not read them again. */
uint32_t chunk_pieces_extend_crc(const chunk_pieces *pieces, uint32_t crc);
