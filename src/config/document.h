/* Reads a file as one YAML document of bounded size, and explains the usual syntax slips. Private to config.
 */
#pragma once

#include <yaml.h>

#include "base/error.h"

/* On success the caller deletes `document`, which has no root node if the file is empty. */
bool document_load(const char *path, yaml_document_t *document, error *error);

/* True for nothing at all, `~` and `null`. */
bool document_node_is_null(const yaml_node_t *node);
