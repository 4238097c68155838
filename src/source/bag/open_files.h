/* Bounds how many of a bag's files are open, since a split bag may have more than a process has descriptors.
 * Those that were used longest ago are suspended. Any thread may hold and release, between open and close. */
#pragma once

#include "source/bag/container.h"

typedef struct open_files open_files;

/* `files` stay the caller's. One that is held is never suspended, even past the limit. */
open_files *open_files_open(bag_file *files, int count);
void open_files_close(open_files *files); /* accepts NULL; leaves the files as they are */

/* For a file that has just been listed, before any is held. */
void open_files_add(open_files *files, int number);

/* The file is open until its release. On failure the message is only the cause, and nothing is held. */
bool open_files_hold(open_files *files, int number, error *error);
void open_files_release(open_files *files, int number);
