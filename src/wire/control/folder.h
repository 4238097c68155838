/* The folder of default control sockets, PID.sock each, which only this user can reach. Any thread may call
 * these. Failures are ERROR_OUTPUT. */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "config/config.h"

/* Makes the folder if need be, and returns this process's endpoint in it, which the caller frees. On failure
 * returns NULL and fills `error`. */
char *control_folder_claim(error *error);

/* The endpoints on which a process listens, at least one, in the order of the pids. The caller frees them and
 * the list's array. */
bool control_folder_list(string_list *endpoints, error *error);
