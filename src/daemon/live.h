/* The producer of a live run. The starting thread takes a pair and starts it on the device; the publishing
 * thread finishes, tracks and sends it, and writes the trajectory. The few frames that the diagnosis picks
 * are examined afterwards. */
#pragma once

#include "daemon/producer.h"

/* Opens the stages and starts the grabber. `config` must outlive the result. On failure returns NULL and
 * fills `error`. */
producer *live_open(const config *config, error *error);
void live_close(producer *producer);
