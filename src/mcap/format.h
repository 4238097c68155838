/* What MCAP's specification fixes, and the reading of a record's fields. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "mcap/decompress.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "numbers are copied as they lie in memory");

#define MCAP_MAGIC "\x89MCAP0\r\n"

enum {
    MAGIC_BYTES = 8,
    HEAD_BYTES = 9,           /* of every record: its opcode and its length */
    MESSAGE_FIELD_BYTES = 22, /* before a message's data */
    INDEX_ENTRY_BYTES = 16,
    FOOTER_BYTES = HEAD_BYTES + 20,
    CRC_BYTES = 4,
};

typedef enum opcode {
    OP_HEADER = 0x01,
    OP_FOOTER = 0x02,
    OP_SCHEMA = 0x03,
    OP_CHANNEL = 0x04,
    OP_MESSAGE = 0x05,
    OP_CHUNK = 0x06,
    OP_MESSAGE_INDEX = 0x07,
    OP_CHUNK_INDEX = 0x08,
    OP_ATTACHMENT = 0x09,
    OP_ATTACHMENT_INDEX = 0x0A,
    OP_STATISTICS = 0x0B,
    OP_METADATA = 0x0C,
    OP_METADATA_INDEX = 0x0D,
    OP_SUMMARY_OFFSET = 0x0E,
    OP_DATA_END = 0x0F,
} opcode;

/* Reading past the end gives zeros and empty views, so one check after the last field is enough. */
typedef struct fields {
    byte_view rest;
    bool is_overrun;
} fields;

static inline byte_view fields_bytes(fields *fields, uint64_t size) {
    fields->is_overrun |= size > fields->rest.size;
    byte_view taken = {fields->rest.bytes, fields->is_overrun ? 0 : (size_t)size};
    fields->rest = (byte_view){taken.bytes + taken.size, fields->rest.size - taken.size};
    return taken;
}

static inline uint64_t fields_number(fields *fields, size_t size) {
    uint64_t number = 0;
    byte_view taken = fields_bytes(fields, size);
    memcpy(&number, taken.bytes, taken.size);
    return number;
}

/* A string, an array or a map. */
static inline byte_view fields_counted(fields *fields) {
    return fields_bytes(fields, fields_number(fields, 4));
}

/* The next record of those in a chunk. */
static inline byte_view fields_record(fields *fields, opcode *op) {
    *op = (opcode)fields_number(fields, 1);
    return fields_bytes(fields, fields_number(fields, 8));
}
