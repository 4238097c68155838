/* What the shared library has in the place of the parts of the daemon that exit, print or serve. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/memory.h"
#include "escape.h"
#include "wire/gate.h"

static void *block_or_escape(void *block) {
    if (!block)
        longjmp(memory_escape, 1);
    return block;
}

void *memory_zeroed(size_t count, size_t size) {
    return block_or_escape(calloc(count ? count : 1, size));
}

void *memory_resize(void *block, size_t count, size_t size) {
    return block_or_escape(reallocarray(block, count ? count : 1, size));
}

char *memory_print(const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return block_or_escape(length < 0 ? NULL : text);
}

/* Only a server's channel logs, or has a gate. */
void log_seldom(const char *format, ...) {
    (void)format;
}

void gate_close(gate *gate) {
    (void)gate;
}
