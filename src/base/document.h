/* Parses text as one YAML document in bounded time, and explains the usual syntax errors. */
#pragma once

#include <yaml.h>

#include "base/error.h"

#define NO_BREAK_SPACE "\xC2\xA0" /* looks like a space, but to YAML is a letter */

typedef struct document_text {
    const char *path, *kind; /* for messages; `kind` is a noun such as "config" */
    char *text;              /* the caller's; ends with a zero */
    size_t size;
    bool may_be_long; /* a program wrote it, so only the caller's limit on `size` bounds its entries */
} document_text;

/* On success the caller deletes `document`, which has no root node if the text is empty. On failure fills
 * `error` with ERROR_CONFIG. */
bool document_parse(const document_text *file, yaml_document_t *document, error *error);

/* True for nothing at all, `~` and `null`. */
bool document_node_is_null(const yaml_node_t *node);

/* NULL unless the node is a scalar that a C string can hold; "" if it is null. */
const char *document_node_text(const yaml_node_t *node);
