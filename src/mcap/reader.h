/* Reads the MCAP container, whatever its messages hold. Memory is one chunk a cursor, whatever the file's
 * size. Damage is not a failure: the reader goes on at the next whole chunk, and mcap_describe says where and
 * what it is. Failures are ERROR_INPUT, and name the file.
 *
 * One thread opens the reader and makes the passes. While no pass runs, any number may read, a cursor each.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "mcap/decompress.h"
#include "mcap/types.h"

/* Returning false fails the pass, with the visitor's `error`. */
typedef bool mcap_visitor(void *context, const mcap_message *message, error *error);

/* Whether these first bytes of a file are MCAP's; it takes 8 to tell. */
bool mcap_has_magic(const void *bytes, size_t size);

/* Finds every channel: from the summary, or where that is missing or damaged by an mcap_scan. On failure
 * returns NULL and fills `error`. */
mcap_reader *mcap_open(const char *path, error *error);

/* Never scans, so without a summary only what precedes the first message is known until mcap_scan. */
mcap_reader *mcap_open_quickly(const char *path, error *error);

void mcap_close(mcap_reader *reader); /* accepts NULL; close its cursors first */

/* Closes the file, so that any number can be kept. From then on, each cursor opens it for itself. */
void mcap_suspend(mcap_reader *reader);

const mcap_info *mcap_describe(const mcap_reader *reader);

/* "'PATH' is damaged at byte N: CAUSE", which the caller frees; NULL if no damage has been found. */
char *mcap_explain_damage(const mcap_info *info);
void mcap_format_damage(const mcap_info *info, error *error); /* the same text, if there is damage */

/* A value from the Metadata record called `name`; NULL if there is none. Those that precede the first message
 * are known from the start, and the others after a pass. */
const char *mcap_metadata(const mcap_reader *reader, const char *name, const char *key);

/* Both visit the messages in the file's order, and skip damage. mcap_list reads only the message indexes
 * where there are any, so it is fast, but damage inside a chunk may show only in mcap_read. mcap_scan reads
 * and checks every byte, and gives the data; its `visit` may be NULL. */
bool mcap_list(mcap_reader *reader, mcap_visitor *visit, void *context, error *error);
bool mcap_scan(mcap_reader *reader, mcap_visitor *visit, void *context, error *error);

mcap_cursor *mcap_cursor_open(const mcap_reader *reader); /* NULL if memory is out */
void mcap_cursor_close(mcap_cursor *cursor);              /* accepts NULL */

/* Keeps the message's chunk, checked against its CRC, so that its neighbours cost nothing. */
bool mcap_read(mcap_cursor *cursor, mcap_locator locator, mcap_message *message, error *error);

/* The last attachment that the summary lists, if it has this name and is intact. `data` is valid until the
 * cursor's next read. */
bool mcap_read_attachment(mcap_cursor *cursor, const char *name, byte_view *data);
