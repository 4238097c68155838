#include "source/bag/bytes.h"

#include <stdlib.h>
#include <string.h>

bool store_reserve(byte_store *store, size_t size, error *error) {
    if (store->bytes && size <= store->capacity)
        return true;
    size_t capacity = size + size / 8 + 1; /* the messages of one topic differ a little in size */
    uint8_t *bytes = realloc(store->bytes, capacity);
    if (!bytes)
        return error_set(error, ERROR_INPUT, "there is no memory for its %zu bytes", size);
    *store = (byte_store){bytes, capacity};
    return true;
}

byte_view view_of_text(const char *text) {
    return (byte_view){(const uint8_t *)text, text ? strlen(text) : 0};
}

bool view_starts_with(byte_view view, const char *text) {
    return view.bytes && view.size >= strlen(text) && memcmp(view.bytes, text, strlen(text)) == 0;
}

bool view_equals(byte_view view, const char *text) {
    return view.size == strlen(text) && view_starts_with(view, text);
}

bool view_is_zstd(byte_view view) {
    return view_starts_with(view, "\x28\xB5\x2F\xFD");
}

bool view_take(byte_view *view, uint64_t size, byte_view *taken) {
    if (!view->bytes || size > view->size)
        return false;
    *taken = (byte_view){view->bytes, size};
    *view = (byte_view){view->bytes + size, view->size - size};
    return true;
}

bool view_take_counted(byte_view *view, byte_view *taken) {
    byte_view rest = *view, length;
    if (!view_take(&rest, 4, &length) || !view_take(&rest, view_little_endian(length), taken))
        return false;
    *view = rest;
    return true;
}

uint64_t view_little_endian(byte_view view) {
    uint64_t value = 0;
    for (size_t i = view.size; i > 0; i--)
        value = value << 8 | view.bytes[i - 1];
    return value;
}

void view_to_text(byte_view view, char *text, size_t size) {
    size_t length = view.size < size ? view.size : size - 1;
    for (size_t i = 0; i < length; i++)
        text[i] = view.bytes[i] < ' ' || view.bytes[i] == 0x7F ? '?' : (char)view.bytes[i];
    text[length] = '\0';
}
