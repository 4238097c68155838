/* Names the parts of a split recording, and deletes the old ones. Beyond `record.keep_mib`, those are only
 * files that this run wrote and that nobody has changed. One thread at a time. Failures are ERROR_OUTPUT. */
#pragma once

#include "base/output_file.h"
#include "config/config.h"

typedef struct record_parts record_parts;

/* An earlier recording of that name, split or not, follows the rule of output_file.h as a whole. On failure
 * returns NULL and fills `error`. */
record_parts *record_parts_open(const record_settings *settings, const output_request *whole, error *error);
void record_parts_close(record_parts *parts); /* accepts NULL */

/* Its path is valid until the next call. */
output_request record_parts_next(record_parts *parts);

/* Whether an earlier recording is still there. */
bool record_parts_have_earlier(const record_parts *parts);

bool record_parts_is_full(const record_parts *parts, uint64_t part_bytes);

/* For a part that is finished, and still open. */
void record_parts_add(record_parts *parts, const output_file *file);

/* Before each write, with the size that the present part may then reach. The first call deletes the earlier
 * recording. */
bool record_parts_delete_old(record_parts *parts, uint64_t part_bytes, error *error);
