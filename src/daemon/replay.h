/* The producer of a replay. The starting thread reads each frame's messages from a recording, and the
 * publishing thread sends them as they are. It touches no device. */
#pragma once

#include "daemon/producer.h"

/* `config` and `path` must outlive the result. On failure returns NULL and fills `error`. */
producer *replay_open(const config *config, const char *path, error *error);
void replay_close(producer *producer);
