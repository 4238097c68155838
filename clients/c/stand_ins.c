/* What the shared library has in the place of the parts of the daemon that exit, print or serve. */
#include "base/log.h"
#include "base/memory.h"
#include "escape.h"
#include "wire/gate.h"

void memory_exhausted(void) {
    longjmp(memory_escape, 1);
}

/* Only a server's channel logs, or has a gate. */
void log_seldom(const char *format, ...) {
    (void)format;
}

void gate_close(gate *gate) {
    (void)gate;
}
