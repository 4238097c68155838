#include "mcap/buffer.h"

#include <libdeflate.h>
#include <stdlib.h>

void buffer_clear(buffer *buffer) {
    buffer->size = 0;
    buffer->is_short = false;
}

bool buffer_reserve(buffer *buffer, size_t size) {
    if (!buffer->is_short && size >= buffer->capacity - buffer->size) {
        size_t needed = buffer->size + size, capacity = needed + needed / 2 + 256;
        uint8_t *bytes = realloc(buffer->bytes, capacity);
        buffer->is_short = !bytes;
        if (bytes) {
            buffer->bytes = bytes;
            buffer->capacity = capacity;
        }
    }
    return !buffer->is_short;
}

void buffer_add(buffer *buffer, const void *bytes, size_t size) {
    if (size > 0 && buffer_reserve(buffer, size)) {
        memcpy(buffer->bytes + buffer->size, bytes, size);
        buffer->size += size;
    }
}

void buffer_add_number(buffer *buffer, uint64_t number, size_t size) {
    buffer_add(buffer, &number, size);
}

void buffer_add_text(buffer *buffer, const char *text) {
    buffer_add_number(buffer, strlen(text), 4);
    buffer_add(buffer, text, strlen(text));
}

void buffer_add_crc(buffer *buffer, size_t start) {
    if (!buffer->is_short)
        buffer_add_number(buffer, libdeflate_crc32(0, buffer->bytes + start, buffer->size - start),
                          CRC_BYTES);
}

void buffer_set_number(buffer *buffer, size_t offset, uint64_t number, size_t size) {
    if (!buffer->is_short)
        memcpy(buffer->bytes + offset, &number, size);
}

static void buffer_fill_length(buffer *buffer, size_t mark, size_t size) {
    buffer_set_number(buffer, mark - size, buffer->size - mark, size);
}

size_t buffer_begin_record(buffer *buffer, opcode op) {
    buffer_add_number(buffer, op, 1);
    buffer_add_number(buffer, 0, 8);
    return buffer->size;
}

void buffer_end_record(buffer *buffer, size_t mark) {
    buffer_fill_length(buffer, mark, 8);
}

size_t buffer_begin_counted(buffer *buffer) {
    buffer_add_number(buffer, 0, 4);
    return buffer->size;
}

void buffer_end_counted(buffer *buffer, size_t mark) {
    buffer_fill_length(buffer, mark, 4);
}
