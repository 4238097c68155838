/* Claims the file that a run is recorded to, without harming what is there. Failures are ERROR_OUTPUT. */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "config/config.h"

typedef struct record_file {
    const char *path; /* the config's */
    int fd;
    bool is_created; /* by this run */
    bool is_regular; /* or else a device, such as /dev/null */
} record_file;

/* Makes the file or, if allowed, opens the existing one as it is. Close it even if this fails. */
bool record_file_open(record_file *file, const config *config, error *error);

/* Removes the file too if `is_useless` and this run made it. */
void record_file_close(record_file *file, bool is_useless);

bool record_file_empty(const record_file *file, error *error);

/* Explains errno, and is false. */
bool record_file_fail(const record_file *file, error *error);
