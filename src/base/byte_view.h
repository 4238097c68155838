/* Bytes that someone else owns. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct byte_view {
    const uint8_t *bytes;
    size_t size;
} byte_view;
