/* Makes a YAML document of another syntax. Nodes are known by libyaml's numbers, and 0 is none. After a
 * failure every call does nothing, and builder_finish reports it. */
#pragma once

#include "camera/field.h"

typedef struct document_builder {
    const text_file *file;
    yaml_document_t *document;
    error *error;
    int line; /* of the nodes that are added next */
    bool has_failed;
} document_builder;

/* The first node to be added is the root. */
document_builder builder_start(const text_file *file, yaml_document_t *document, error *error);

/* Deletes the document if anything has failed. */
bool builder_finish(document_builder *builder);

/* Fails at the current line, unless it has failed before. */
void builder_refuse(document_builder *builder, const char *cause, const char *cure);

int builder_add_mapping(document_builder *builder);
int builder_add_list(document_builder *builder);
int builder_add_text(document_builder *builder, const char *text, size_t length);

void builder_put(document_builder *builder, int mapping, const char *key, int value);
void builder_append(document_builder *builder, int list, int item);

/* Appends each word of the text. */
void builder_append_words(document_builder *builder, int list, const char *text);
