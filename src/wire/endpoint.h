/* Binds and connects ZeroMQ sockets, with the checks that ZeroMQ leaves out. Failures are ERROR_OUTPUT. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

typedef struct binding {
    char address[256]; /* as a subscriber connects to it, with a wildcard port filled in */
    dev_t file_device;
    ino_t file_inode; /* of the socket file that the bind made; 0 if none */
} binding;

/* Replaces a stale socket file, and nothing else. `setting` names the config key, for the message. */
bool endpoint_bind(void *socket, const char *endpoint, const char *setting, binding *binding, error *error);

/* Whether other machines can reach a binding's address. */
bool endpoint_is_open(const char *address);

/* 0 if a process listens on the socket file, and else the errno of connecting to it. */
int endpoint_probe(const char *path);

/* Removes the socket file, which ZeroMQ leaves behind, unless something else has taken its place. */
void endpoint_remove_file(const binding *binding);

/* Sizes the kernel's buffer for throughput, if this accepted connection stays on the machine. Should ZeroMQ
 * have closed `fd` meanwhile, the call does no harm to what has that number now. */
void endpoint_size_buffer(int fd);

/* Breaks an accepted connection and discards what is unsent. ZeroMQ then closes `fd`. */
void endpoint_disconnect(int fd);

/* Fails if the endpoint is a socket file that this user may not connect to, which ZeroMQ would try in silence
 * for ever. One that is not there yet passes. */
bool endpoint_check_permission(const char *endpoint, error *error);

bool endpoint_connect(void *socket, const char *endpoint, error *error);
