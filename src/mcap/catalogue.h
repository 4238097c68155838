/* The schemas, channels and metadata that a reader has met. A zeroed struct is empty. Errors hold only a
 * cause.
 */
#pragma once

#include "mcap/format.h"
#include "mcap/reader.h"

#define CATALOGUE_MAX_BYTES ((size_t)64 << 20)

typedef struct id_table {
    void **items; /* NULL where an id is not taken */
    size_t size;
} id_table;

typedef struct catalogue {
    id_table schemas_by_id, channels_by_id;
    const mcap_channel **channels;
    int channel_count;
    struct metadata_entry *metadata;
    struct catalogue_block *blocks; /* all that the above point to */
    size_t bytes;
} catalogue;

void catalogue_free(catalogue *catalogue);

/* Takes in a Schema, Channel or Metadata record, and passes over any other. */
bool catalogue_add(catalogue *catalogue, opcode op, byte_view content, error *error);

/* A copy with a zero after it, which the catalogue owns. */
const char *catalogue_keep(catalogue *catalogue, byte_view text);

const mcap_channel *catalogue_channel(const catalogue *catalogue, uint64_t id);                /* or NULL */
const char *catalogue_metadata(const catalogue *catalogue, const char *name, const char *key); /* or NULL */

/* Fills all of `message` but its locator from a Message record's content. */
bool catalogue_parse_message(const catalogue *catalogue, byte_view content, mcap_message *message,
                             error *error);
