/* The code that the library shares with the daemon takes small allocations for granted. A library must not
 * exit when one fails, so its allocator jumps back to the call that the user made. What that call had
 * allocated by then is lost. */
#pragma once

#include <setjmp.h>

/* Set for the length of each call that reaches the shared code. */
extern _Thread_local jmp_buf memory_escape;
