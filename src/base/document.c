#include "base/document.h"

#include <string.h>
#include <strings.h>

/* libyaml's time grows with the square of the nesting, and of the number of anchors and directives. */
#define MAX_DEPTH 16
#define MAX_TOKENS 10000

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

/* A mark counts lines and characters from 0. */
static const char *text_at(const document_text *file, size_t line, size_t column) {
    const char *next = file->text;
    if (strncmp(next, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        next += strlen(BYTE_ORDER_MARK);
    for (; line > 0 && *next; next++)
        line -= *next == '\n' || (*next == '\r' && next[1] != '\n');
    for (; column > 0 && *next; next++)
        column -= (next[1] & 0xC0) != 0x80;
    return next;
}

static char problem_character(const document_text *file, const yaml_parser_t *parser) {
    return *text_at(file, parser->problem_mark.line, parser->problem_mark.column);
}

/* The first character of what was being read, such as an opening quote; 0 if libyaml names nothing. */
static char context_character(const document_text *file, const yaml_parser_t *parser) {
    return *(parser->context ? text_at(file, parser->context_mark.line, parser->context_mark.column) : "");
}

/* libyaml points at the backslash of an unknown escape, but behind the \U of one with bad digits. */
static bool problem_is_escape(const document_text *file, const yaml_parser_t *parser) {
    const yaml_mark_t *mark = &parser->problem_mark;
    return problem_character(file, parser) == '\\' ||
           (mark->column >= 2 && *text_at(file, mark->line, mark->column - 2) == '\\');
}

static const char *syntax_advice(const document_text *file, const yaml_parser_t *parser) {
    const char *line = text_at(file, parser->problem_mark.line, 0);
    char context = context_character(file, parser), problem = problem_character(file, parser);
    if (line[strspn(line, " ")] == '\t')
        return "YAML allows no tabs in indentation; use spaces";
    if (strncmp(line, "```", 3) == 0)
        return "Remove the ``` lines, which are Markdown";
    if (strncmp(line, "%YAML:", 6) == 0)
        return "'%YAML:1.0' starts an OpenCV file, not a slamd config; give it as --set "
               "camera.calibration=FILE";
    if (context == '*' || problem == '*')
        return "Put quotes around a value that starts with '*'";
    if (context == '"' && problem_is_escape(file, parser))
        return "Put a value with backslashes in single quotes";
    if ((context && strchr("\"'[{", context)) ||
        (problem ? strchr(",]}", problem) != NULL : parser->error == YAML_PARSER_ERROR))
        return "Close each quote and bracket, and put commas between items";
    if (strstr(file->text, NO_BREAK_SPACE))
        return "The file has a no-break space, as text copied from a web page may; use plain spaces";
    return "Here and on the line before, write 'key: value' with a space after the colon, indent a section's "
           "keys alike, start a comment with '#', and quote a value that holds ': '";
}

static bool syntax_refuse(const document_text *file, const yaml_parser_t *parser, error *error) {
    if (!parser->problem)
        return error_set(error, ERROR_CONFIG, "%s: out of memory while reading it", file->path);
    if (parser->error == YAML_READER_ERROR) {
        size_t line = 1;
        for (size_t i = 0; i < parser->problem_offset && i < file->size; i++)
            line += file->text[i] == '\n';
        return error_set(error, ERROR_CONFIG, "%s:%zu: not UTF-8 text (%s); save the file as UTF-8",
                         file->path, line, parser->problem);
    }
    /* An unclosed quote or bracket, or a key without its colon, is noticed only on a later line. */
    char context = context_character(file, parser);
    bool began_earlier = parser->error == YAML_SCANNER_ERROR
                             ? context && problem_character(file, parser) != '\t'
                             : context == '[' || context == '{';
    size_t line = began_earlier ? parser->context_mark.line : parser->problem_mark.line;
    return error_set(error, ERROR_CONFIG, "%s:%zu: not valid YAML: %s. %s", file->path, line + 1,
                     parser->problem, syntax_advice(file, parser));
}

static int token_depth_change(yaml_token_type_t type) {
    switch (type) {
    case YAML_BLOCK_SEQUENCE_START_TOKEN:
    case YAML_BLOCK_MAPPING_START_TOKEN:
    case YAML_FLOW_SEQUENCE_START_TOKEN:
    case YAML_FLOW_MAPPING_START_TOKEN:
        return 1;
    case YAML_BLOCK_END_TOKEN:
    case YAML_FLOW_SEQUENCE_END_TOKEN:
    case YAML_FLOW_MAPPING_END_TOKEN:
        return -1;
    default:
        return 0;
    }
}

static bool token_is_costly(yaml_token_type_t type) {
    return type == YAML_ANCHOR_TOKEN || type == YAML_ALIAS_TOKEN || type == YAML_TAG_TOKEN ||
           type == YAML_TAG_DIRECTIVE_TOKEN;
}

static bool tokens_check(const document_text *file, yaml_parser_t *parser, error *error) {
    int depth = 0;
    for (int count = 0;;) {
        yaml_token_t token;
        if (!yaml_parser_scan(parser, &token))
            return syntax_refuse(file, parser, error);
        yaml_token_type_t type = token.type;
        size_t line = token.start_mark.line + 1;
        yaml_token_delete(&token);
        depth += token_depth_change(type);
        count += !file->may_be_long || token_is_costly(type);
        if (type == YAML_STREAM_END_TOKEN || depth < 0) /* the parser reports a stray bracket */
            return true;
        if (depth > MAX_DEPTH || count > MAX_TOKENS)
            return error_set(error, ERROR_CONFIG,
                             "%s:%zu: %s for a %s, which has only sections, keys and short lists; is this "
                             "the right file?",
                             file->path, line, depth > MAX_DEPTH ? "nested too deeply" : "too many entries",
                             file->kind);
    }
}

bool document_node_is_null(const yaml_node_t *node) {
    if (node->type != YAML_SCALAR_NODE || node->data.scalar.style != YAML_PLAIN_SCALAR_STYLE)
        return false;
    const char *text = (const char *)node->data.scalar.value;
    return !*text || strcmp(text, "~") == 0 || strcasecmp(text, "null") == 0;
}

const char *document_node_text(const yaml_node_t *node) {
    if (node->type != YAML_SCALAR_NODE)
        return NULL;
    const char *text = (const char *)node->data.scalar.value;
    if (strlen(text) != node->data.scalar.length)
        return NULL;
    return document_node_is_null(node) ? "" : text;
}

/* Empty documents, as after a closing "---", do not count. */
static bool documents_parse(const document_text *file, yaml_parser_t *parser, yaml_document_t *kept,
                            error *error) {
    for (;;) {
        yaml_document_t next;
        if (!yaml_parser_load(parser, &next))
            return syntax_refuse(file, parser, error);
        const yaml_node_t *root = yaml_document_get_root_node(&next);
        bool ended = !root, has_content = root && !document_node_is_null(root);
        size_t line = next.start_mark.line + 1;
        if (has_content && !yaml_document_get_root_node(kept)) {
            *kept = next;
            continue;
        }
        yaml_document_delete(&next);
        if (ended)
            return true;
        if (has_content)
            return error_set(error, ERROR_CONFIG,
                             "%s:%zu: a second YAML document starts here, but a %s is one; remove the '---'",
                             file->path, line, file->kind);
    }
}

static void parser_start(yaml_parser_t *parser, const document_text *file) {
    yaml_parser_initialize(parser);
    yaml_parser_set_input_string(parser, (const unsigned char *)file->text, file->size);
}

bool document_parse(const document_text *file, yaml_document_t *document, error *error) {
    yaml_parser_t parser;
    memset(document, 0, sizeof *document);
    parser_start(&parser, file);
    bool ok = tokens_check(file, &parser, error);
    yaml_parser_delete(&parser);
    if (!ok)
        return false;
    parser_start(&parser, file);
    ok = documents_parse(file, &parser, document, error);
    yaml_parser_delete(&parser);
    if (!ok)
        yaml_document_delete(document);
    return ok;
}
