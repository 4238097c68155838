/* A whole run: opens the stages, then serves signals and the progress line while the pipeline plays. */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "config/config.h"

/* True if the input ended or a signal stopped it. Call it from the main thread, before there are others. It
 * returns with the stop signals held, so that a late one cannot spoil the exit. */
bool daemon_run(const config *config, error *error);
