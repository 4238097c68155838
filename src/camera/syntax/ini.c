/* INI, by inih. */
#include <ini.h>
#include <stdio.h>
#include <string.h>

#include "camera/syntax/builder.h"
#include "camera/syntax/syntax.h"

typedef struct ini_loader {
    document_builder builder;
    int lines_read, root, section;
    char section_name[INI_MAX_LINE];
} ini_loader;

/* Without its indentation, which inih would take for the rest of the value before. */
static char *next_line(char *buffer, int size, void *context) {
    ini_loader *loader = context;
    const text_file *file = loader->builder.file;
    if (loader->lines_read == file->line_count)
        return NULL;
    const char *line = file->lines[loader->lines_read++];
    line += strspn(line, " \t");
    loader->builder.line = loader->lines_read;
    if (snprintf(buffer, (size_t)size, "%s", line) >= size && !strchr("#;", *line))
        builder_refuse(&loader->builder, "this line is too long", "write one key a line");
    return buffer;
}

static int add_value(void *context, const char *section, const char *key, const char *value) {
    ini_loader *loader = context;
    document_builder *builder = &loader->builder;
    if (!loader->section || strcmp(section, loader->section_name) != 0) {
        snprintf(loader->section_name, sizeof loader->section_name, "%s", section);
        loader->section = builder_add_mapping(builder);
        builder_put(builder, loader->root, section, loader->section);
    }
    value += strncmp(value, NO_BREAK_SPACE, 2) == 0 ? 2 : 0; /* as in text copied from a web page */
    builder_put(builder, loader->section, key, builder_add_text(builder, value, strlen(value)));
    return true;
}

bool syntax_load_ini(const text_file *file, yaml_document_t *document, error *error) {
    ini_loader loader = {.builder = builder_start(file, document, error)};
    loader.root = builder_add_mapping(&loader.builder);
    loader.builder.line = ini_parse_stream(next_line, &loader, add_value, &loader);
    if (loader.builder.line != 0)
        builder_refuse(&loader.builder, "not valid INI",
                       "write '[SECTION]' or 'key=value', and start a comment with '#'");
    return builder_finish(&loader.builder);
}
