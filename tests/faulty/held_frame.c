/* Holds the frame whose index is SLAMD_HELD_FRAME after its pose, until a byte comes on standard input. An
 * 'f' then fails it, as the last device would. */
#include <stdlib.h>
#include <unistd.h>

#include "frontend/steps.h"

__typeof__(steps_complete) __real_steps_complete, __wrap_steps_complete;

bool __wrap_steps_complete(steps *steps, frame_work *work, error *error) {
    const char *held = getenv("SLAMD_HELD_FRAME");
    char word = 0;
    if (held && strtoull(held, NULL, 10) == work->result.report.index && read(STDIN_FILENO, &word, 1) == 1 &&
        word == 'f')
        return error_set(error, ERROR_DEVICE, "injected fault after the pose");
    return __real_steps_complete(steps, work, error);
}
