/* Keeps the connections to all of slamd's sockets within half of the descriptors that RLIMIT_NOFILE leaves
 * free. The other half is for slamd's own files, and for the copies that the end of a run makes. Near the
 * limit, each new connection replaces the oldest one that has never been used, once that is a second old.
 *
 * libzmq 4.3 accepts every connection, has no option to limit them, and aborts if an ipc:// listener gets
 * EMFILE. Its monitor reports connections too late to stop a burst. So this module defines accept4, which
 * libzmq then calls in place of the C library's. That works in a program, not in a shared library that hides
 * its symbols. Any thread. */
#pragma once

#include <stdbool.h>

/* Sets the limit from the descriptors that are free now. Call it before a bind. */
void connection_limit_update(void);

/* Marks a connection as used, so that no new one replaces it. False if there are too many such already. */
bool connection_limit_keep(int fd);
