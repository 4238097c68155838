#include "mcap/open_chunk.h"

#include <libdeflate.h>

/* A smaller message is copied faster than it is handled as a piece of its own. */
#define LEAST_LOAN_BYTES 8192

/* In CRC-32's notation, where the highest bit is the factor of x^0. */
#define CRC_POLYNOMIAL 0xEDB88320U
#define CRC_X_TO_THE_8 (1U << 23)

void open_chunk_clear(open_chunk *chunk) {
    buffer_clear(&chunk->copied);
    chunk->loan_count = 0;
    chunk->lent_bytes = 0;
}

size_t open_chunk_size(const open_chunk *chunk) {
    return chunk->copied.size + chunk->lent_bytes;
}

void open_chunk_add(open_chunk *chunk, byte_view data, uint32_t crc) {
    if (data.size < LEAST_LOAN_BYTES || chunk->loan_count == CHUNK_MAX_LOANS) {
        buffer_add(&chunk->copied, data.bytes, data.size);
        return;
    }
    chunk->loans[chunk->loan_count++] = (chunk_loan){chunk->copied.size, data, crc};
    chunk->lent_bytes += data.size;
}

/* Of two polynomials, modulo CRC-32's. */
static uint32_t crc_product(uint32_t a, uint32_t b) {
    uint32_t product = 0;
    for (; a; a <<= 1, b = b >> 1 ^ (b & 1 ? CRC_POLYNOMIAL : 0))
        product ^= a >> 31 ? b : 0;
    return product;
}

/* crc(A B) = crc(A) x^(8 |B|) + crc(B). */
static uint32_t crc_join(uint32_t first, uint32_t second, size_t second_bytes) {
    uint32_t power = CRC_X_TO_THE_8;
    for (size_t size = second_bytes; size; size >>= 1, power = crc_product(power, power))
        first = size & 1 ? crc_product(first, power) : first;
    return first ^ second;
}

/* `crc` is of all the pieces, with this one. */
static void pieces_add(chunk_pieces *pieces, const uint8_t *bytes, size_t size, uint32_t crc) {
    pieces->items[pieces->count++] = (struct iovec){(void *)bytes, size};
    pieces->size += size;
    pieces->crc = crc;
}

static void pieces_add_copied(chunk_pieces *pieces, const open_chunk *chunk, size_t start, size_t end) {
    if (start == end)
        return;
    const uint8_t *bytes = chunk->copied.bytes + start;
    pieces_add(pieces, bytes, end - start, libdeflate_crc32(pieces->crc, bytes, end - start));
}

void open_chunk_list(const open_chunk *chunk, chunk_pieces *pieces) {
    pieces->count = 0;
    pieces->size = pieces->crc = 0;
    size_t offset = 0;
    for (const chunk_loan *loan = chunk->loans; loan < chunk->loans + chunk->loan_count; loan++) {
        pieces_add_copied(pieces, chunk, offset, loan->offset);
        pieces_add(pieces, loan->data.bytes, loan->data.size,
                   crc_join(pieces->crc, loan->crc, loan->data.size));
        offset = loan->offset;
    }
    pieces_add_copied(pieces, chunk, offset, chunk->copied.size);
}

uint32_t chunk_pieces_extend_crc(const chunk_pieces *pieces, uint32_t crc) {
    return crc_join(crc, pieces->crc, pieces->size);
}
