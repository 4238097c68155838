/* Views of a bag's bytes, and buffers for them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "mcap/decompress.h"

#define BAG_MAX_BYTES (512 << 20) /* of a message, and of a ROS 1 chunk before compression */

/* Starts zeroed, and only ever grows. The owner frees `bytes`. */
typedef struct byte_store {
    uint8_t *bytes;
    size_t capacity;
} byte_store;

/* Keeps the contents. On failure the message is only the cause. */
bool store_reserve(byte_store *store, size_t size, error *error);

byte_view view_of_text(const char *text);
bool view_equals(byte_view view, const char *text);
bool view_starts_with(byte_view view, const char *text);
bool view_is_zstd(byte_view view);

/* Moves the first `size` bytes of `view` to `taken`. False, with nothing changed, if there are fewer. */
bool view_take(byte_view *view, uint64_t size, byte_view *taken);

/* The same for a little-endian 32-bit length and the bytes that it counts. */
bool view_take_counted(byte_view *view, byte_view *taken);

/* Of up to 8 bytes. */
uint64_t view_little_endian(byte_view view);

/* For messages: cut to fit, and with '?' for control characters. */
void view_to_text(byte_view view, char *text, size_t size);
