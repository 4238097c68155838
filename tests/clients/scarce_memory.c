/* Preloaded, it fails one calloc: the one that $FAILING_CALLOC counts to. */
#include <stdlib.h>

void *__libc_calloc(size_t count, size_t size);

void *calloc(size_t nmemb, size_t size) {
    static long calls;
    const char *failing = getenv("FAILING_CALLOC");
    return failing && ++calls == strtol(failing, NULL, 10) ? NULL : __libc_calloc(nmemb, size);
}
