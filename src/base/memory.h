/* Small allocations, which cannot usefully fail: each ends the process with a message if memory is out.
 * Buffers whose size follows the input use malloc and report an error instead. Free the results with free().
 */
#pragma once

#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

void *memory_zeroed(size_t count, size_t size) __attribute__((malloc, returns_nonnull));
void *memory_resize(void *block, size_t count, size_t size) __attribute__((returns_nonnull));
char *memory_print(const char *format, ...) __attribute__((format(printf, 1, 2), malloc, returns_nonnull));

/* What those call when memory is out. */
void memory_exhausted(void) __attribute__((noreturn));
