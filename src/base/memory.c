#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static void *memory_check(void *block) {
    if (!block)
        memory_exhausted();
    return block;
}

void *memory_zeroed(size_t count, size_t size) {
    return memory_check(calloc(count ? count : 1, size));
}

void *memory_resize(void *block, size_t count, size_t size) {
    return memory_check(reallocarray(block, count ? count : 1, size));
}

char *memory_print(const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return memory_check(length < 0 ? NULL : text);
}
