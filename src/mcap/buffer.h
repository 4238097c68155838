/* Records as they are put together for writing. A zeroed struct is empty. Once memory has run out, nothing
 * more is added, so one check of `is_short` at the end is enough. One thread at a time uses a buffer. */
#pragma once

#include "mcap/format.h"

typedef struct buffer {
    uint8_t *bytes; /* the owner frees it */
    size_t size, capacity;
    bool is_short;
} buffer;

void buffer_clear(buffer *buffer);

/* Makes room for `size` more bytes. */
bool buffer_reserve(buffer *buffer, size_t size);

void buffer_add(buffer *buffer, const void *bytes, size_t size);
void buffer_add_number(buffer *buffer, uint64_t number, size_t size);
void buffer_set_number(buffer *buffer, size_t offset, uint64_t number, size_t size);
void buffer_add_text(buffer *buffer, const char *text);
void buffer_add_crc(buffer *buffer, size_t start); /* of its bytes from there on */

/* Each returns a mark for the function that fills in the length. "Counted" is an array or a map. */
size_t buffer_begin_record(buffer *buffer, opcode op);
void buffer_end_record(buffer *buffer, size_t mark);
size_t buffer_begin_counted(buffer *buffer);
void buffer_end_counted(buffer *buffer, size_t mark);
