/* Writes a run's poses to `trajectory.path`, a line each, as evo reads them. Nothing is buffered, so the file
 * holds whole lines however the run ends. One thread at a time uses it. */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "config/config.h"
#include "wire/reports.h"

typedef struct trajectory trajectory;

/* Makes sure that the file can be written, and is new, empty or an earlier trajectory of slamd's. Its
 * contents stay until the first pose. `settings` must outlive the result. On failure returns NULL and fills
 * `error`. */
trajectory *trajectory_open(const trajectory_settings *settings, error *error);
void trajectory_close(trajectory *trajectory); /* accepts NULL; removes a file that it made for no pose */

/* `frame` has motion. After a failure, call it no more. */
bool trajectory_write(trajectory *trajectory, const frame_report *frame, error *error);
