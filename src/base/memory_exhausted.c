/* In a file of its own, so that the client library can put another in its place. */
#include <stdlib.h>

#include "base/log.h"
#include "base/memory.h"

void memory_exhausted(void) {
    log_info("out of memory; close other programs, or raise this process's memory limit");
    _Exit(ERROR_DEVICE);
}
