/* YAML and JSON, and OpenCV's looser dialect of YAML. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "camera/syntax/syntax.h"

#define BLANKS " \t"
#define HEX_LETTERS "abcdefABCDEF"
#define KEY_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_."

typedef struct key_line {
    const char *key, *value; /* `value` is NULL if the line has no key */
    size_t key_length;
    int indentation;
} key_line;

static const char *skip_blanks(const char *text) {
    for (text += strspn(text, BLANKS); strncmp(text, NO_BREAK_SPACE, 2) == 0; text += strspn(text, BLANKS))
        text += 2;
    return text;
}

static key_line split_line(const char *text) {
    const char *start = skip_blanks(text);
    key_line line = {.key = start + strspn(start, BLANKS "{,\"'"), .indentation = (int)(start - text)};
    line.key_length = strspn(line.key, KEY_LETTERS);
    const char *colon = line.key + line.key_length + strspn(line.key + line.key_length, BLANKS "\"'");
    line.value = line.key_length && *colon == ':' ? skip_blanks(colon + 1) : NULL;
    return line;
}

/* Within braces, as in JSON, indentation means nothing, and any is accepted. */
static int top_level_indentation(const text_file *file) {
    int minimum = INT_MAX;
    for (int i = 0; i < file->line_count; i++) {
        if (minimum == INT_MAX && *skip_blanks(file->lines[i]) == '{')
            break;
        key_line line = split_line(file->lines[i]);
        if (line.value && line.indentation < minimum)
            minimum = line.indentation;
    }
    return minimum;
}

static bool find_key(const text_file *file, const char *keys, int max_indentation, bool needs_collection) {
    bool is_json = false; /* where a line may have many keys */
    for (int i = 0; i < file->line_count; i++) {
        is_json |= max_indentation == INT_MAX && *skip_blanks(file->lines[i]) == '{';
        for (const char *next = file->lines[i]; next;) {
            key_line line = split_line(next);
            if (line.value && line.indentation <= max_indentation &&
                word_is_among(line.key, line.key_length, keys) &&
                (!needs_collection || !*line.value || strchr("[{!&*#", *line.value)))
                return true;
            next = is_json ? strpbrk(line.key, "{,") : NULL;
        }
    }
    return false;
}

bool text_has_key(const text_file *file, const char *keys) {
    return find_key(file, keys, top_level_indentation(file), false);
}

bool text_has_collection(const text_file *file, const char *keys) {
    return find_key(file, keys, top_level_indentation(file), true);
}

bool text_has_nested_key(const text_file *file, const char *keys) {
    return find_key(file, keys, INT_MAX, false);
}

bool text_contains(const text_file *file, const char *text) {
    for (int i = 0; i < file->line_count; i++)
        if (strcasestr(file->lines[i], text))
            return true;
    return false;
}

/* JSON escapes a character beyond 16 bits as two surrogates, which YAML forbids. No key or name that counts
 * has one, so each becomes the replacement character. */
static void replace_surrogates(char *text) {
    for (; (text = strstr(text, "\\u")); text += 2)
        if (strspn(text + 2, "dD") && strspn(text + 3, "89" HEX_LETTERS) &&
            strspn(text + 4, "0123456789" HEX_LETTERS) >= 2)
            memcpy(text + 2, (char[]){'F', 'F', 'F', 'D'}, 4);
}

/* OpenCV starts with "%YAML:1.0", and needs no space after a key's colon. Comment lines go too, as they
 * may start with a tab or, in its JSON, with two slashes. Returns the end of what it wrote, at most 2 bytes
 * more than the line. */
static char *line_to_yaml(const char *line, char *next) {
    const char *word = line + strspn(line, BLANKS);
    if (*word && *word != '%' && *word != '#' && !text_after(word, "//")) {
        const char *colon = word + strspn(word, KEY_LETTERS);
        if (colon > word && *colon == ':') {
            next = mempcpy(next, line, colon + 1 - line);
            *next++ = ' ';
            line = colon + 1;
        }
        while (*line) {
            bool is_no_break = strncmp(line, NO_BREAK_SPACE, 2) == 0; /* as in text copied from a web page */
            *next++ = is_no_break ? ' ' : *line;
            line += 1 + is_no_break;
        }
    }
    *next++ = '\n';
    return next;
}

bool syntax_load_yaml(const text_file *file, yaml_document_t *document, error *error) {
    size_t max_bytes = 1;
    for (int i = 0; i < file->line_count; i++)
        max_bytes += strlen(file->lines[i]) + 2;
    document_text text = {
        .path = file->path, .kind = "calibration", .may_be_long = true, .text = memory_zeroed(max_bytes, 1)};
    char *next = text.text;
    bool has_content = false;
    /* `ros2 topic echo` prints message after message, with a line of dashes after each. */
    for (int i = 0; i < file->line_count && !(has_content && strncmp(file->lines[i], "---", 3) == 0); i++) {
        char *line = next;
        next = line_to_yaml(file->lines[i], next);
        has_content |= memchr(line, ':', next - line) != NULL;
    }
    text.size = next - text.text;
    replace_surrogates(text.text);
    bool ok = document_parse(&text, document, error);
    free(text.text);
    return ok;
}
