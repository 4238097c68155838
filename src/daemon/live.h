/* The producer of a live run. The starting thread moves frames from the source to the front end; the
 * publishing thread sends their results, and writes the trajectory. */
#pragma once

#include "daemon/producer.h"
#include "source/source.h"

/* Takes over the source, opens the run and starts the grabber. `config` must outlive the result. On failure
 * returns NULL and fills `error`. */
producer *live_open(const config *config, source *source, error *error);
void live_close(producer *producer);
