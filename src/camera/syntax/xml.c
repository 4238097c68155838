/* XML, by expat. An element with elements in it is a mapping. One with a single word is that word, and any
 * other is the list of its words. */
#include <expat.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "camera/calibration_options.h"
#include "camera/syntax/builder.h"
#include "camera/syntax/syntax.h"

#define MAX_DEPTH 16

typedef struct xml_loader {
    document_builder builder;
    XML_Parser parser;
    int skipped_lines, depth;
    struct element {
        int line, mapping; /* the mapping is made at its first child */
    } open[MAX_DEPTH];
    char *text; /* since the last tag. It has room for CALIBRATION_MAX_BYTES */
    size_t length;
} xml_loader;

static int current_line(const xml_loader *loader) {
    return loader->skipped_lines + (int)XML_GetCurrentLineNumber(loader->parser);
}

static void start_element(void *context, const char *name, const char **attributes) {
    (void)name, (void)attributes;
    xml_loader *loader = context;
    loader->builder.line = current_line(loader);
    if (loader->depth == MAX_DEPTH)
        builder_refuse(&loader->builder, "nested too deeply for a calibration", "is this the right file?");
    if (loader->builder.has_failed)
        return;
    if (loader->depth && !loader->open[loader->depth - 1].mapping)
        loader->open[loader->depth - 1].mapping = builder_add_mapping(&loader->builder);
    loader->open[loader->depth++] = (struct element){.line = loader->builder.line};
    loader->length = 0;
}

static void add_text(void *context, const char *text, int length) {
    xml_loader *loader = context;
    if (loader->length + (size_t)length >= CALIBRATION_MAX_BYTES)
        builder_refuse(&loader->builder, "too much text for a calibration", "is this the right file?");
    if (loader->builder.has_failed)
        return;
    memcpy(loader->text + loader->length, text, (size_t)length);
    loader->length += (size_t)length;
}

static int add_words(xml_loader *loader) {
    loader->text[loader->length] = '\0';
    int list = builder_add_list(&loader->builder);
    builder_append_words(&loader->builder, list, loader->text);
    field words = {.node = yaml_document_get_node(loader->builder.document, list)};
    return field_item_count(&words) == 1 ? *words.node->data.sequence.items.start : list;
}

static void end_element(void *context, const char *name) {
    xml_loader *loader = context;
    if (loader->builder.has_failed)
        return;
    const struct element *element = &loader->open[--loader->depth];
    loader->builder.line = element->line;
    int node = element->mapping ? element->mapping : add_words(loader);
    loader->builder.line = element->line;
    if (loader->depth)
        builder_put(&loader->builder, element[-1].mapping, name, node);
}

static bool parse_lines(xml_loader *loader, const text_file *file) {
    /* XML allows nothing before its declaration. */
    while (loader->skipped_lines < file->line_count && !strchr(file->lines[loader->skipped_lines], '<'))
        loader->skipped_lines++;
    for (int i = loader->skipped_lines; i < file->line_count; i++)
        if (!XML_Parse(loader->parser, file->lines[i], (int)strlen(file->lines[i]), false) ||
            !XML_Parse(loader->parser, "\n", 1, false))
            return false;
    return XML_Parse(loader->parser, "", 0, true);
}

bool syntax_load_xml(const text_file *file, yaml_document_t *document, error *error) {
    xml_loader loader = {.parser = XML_ParserCreate(NULL)};
    if (!loader.parser)
        return error_out_of_memory(error);
    loader.builder = builder_start(file, document, error);
    loader.text = memory_zeroed(CALIBRATION_MAX_BYTES, 1);
    XML_SetUserData(loader.parser, &loader);
    XML_SetElementHandler(loader.parser, start_element, end_element);
    XML_SetCharacterDataHandler(loader.parser, add_text);
    if (!parse_lines(&loader, file)) {
        loader.builder.line = current_line(&loader);
        builder_refuse(&loader.builder, XML_ErrorString(XML_GetErrorCode(loader.parser)),
                       "the file is not valid XML, so restore it from the original");
    }
    XML_ParserFree(loader.parser);
    free(loader.text);
    return builder_finish(&loader.builder);
}
