#include "camera/syntax/builder.h"

#include <string.h>

#define BLANKS " \t\n"

document_builder builder_start(const text_file *file, yaml_document_t *document, error *error) {
    document_builder builder = {file, document, error, .line = 1};
    *document = (yaml_document_t){0};
    if (!yaml_document_initialize(document, NULL, NULL, NULL, 1, 1))
        builder_refuse(&builder, "out of memory", "close other programs");
    return builder;
}

bool builder_finish(document_builder *builder) {
    if (builder->has_failed)
        yaml_document_delete(builder->document);
    return !builder->has_failed;
}

void builder_refuse(document_builder *builder, const char *cause, const char *cure) {
    if (!builder->has_failed)
        error_format(builder->error, ERROR_CONFIG, "%s:%d: %s; %s", builder->file->path, builder->line, cause,
                     cure);
    builder->has_failed = true;
}

/* libyaml does not say which of the two it was. */
static void check(document_builder *builder, int result) {
    if (!result)
        builder_refuse(builder, "not UTF-8 text, or out of memory", "save the file as UTF-8");
}

static int mark(document_builder *builder, int node) {
    check(builder, node);
    if (node)
        yaml_document_get_node(builder->document, node)->start_mark.line = (size_t)builder->line - 1;
    return node;
}

int builder_add_mapping(document_builder *builder) {
    return builder->has_failed
               ? 0
               : mark(builder, yaml_document_add_mapping(builder->document, NULL, YAML_ANY_MAPPING_STYLE));
}

int builder_add_list(document_builder *builder) {
    return builder->has_failed
               ? 0
               : mark(builder, yaml_document_add_sequence(builder->document, NULL, YAML_ANY_SEQUENCE_STYLE));
}

int builder_add_text(document_builder *builder, const char *text, size_t length) {
    return builder->has_failed
               ? 0
               : mark(builder, yaml_document_add_scalar(builder->document, NULL, (const yaml_char_t *)text,
                                                        (int)length, YAML_PLAIN_SCALAR_STYLE));
}

void builder_put(document_builder *builder, int mapping, const char *key, int value) {
    int name = builder_add_text(builder, key, strlen(key));
    if (!builder->has_failed)
        check(builder, yaml_document_append_mapping_pair(builder->document, mapping, name, value));
}

void builder_append(document_builder *builder, int list, int item) {
    if (!builder->has_failed)
        check(builder, yaml_document_append_sequence_item(builder->document, list, item));
}

void builder_append_words(document_builder *builder, int list, const char *text) {
    for (size_t length; *text; text += length) {
        length = strcspn(text, BLANKS);
        if (length)
            builder_append(builder, list, builder_add_text(builder, text, length));
        builder->line += *text == '\n';
        length += !length;
    }
}
