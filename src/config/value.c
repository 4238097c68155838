#include "config/value.h"

#include <ctype.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/document.h"
#include "base/memory.h"
#include "config/paths.h"

typedef struct setting {
    const config_key *key;
    const char *const *items; /* exactly one unless `is_list`; "" asks for the default */
    int count;
    bool is_list; /* written as a list, of any length */
    const char *where, *folder;
} setting;

static const char *const boolean_words[] = {"false", "true", "no", "yes", "off", "on", "0", "1", NULL};

static void *value_field(config *config, const config_key *key) {
    return (char *)config + key->offset;
}

static int word_index(const char *const *words, const char *text) {
    for (int i = 0; words[i]; i++)
        if (strcasecmp(words[i], text) == 0)
            return i;
    return -1;
}

static bool is_key_word(const config_key *key, const char *text) {
    return key->word && strcasecmp(key->word, text) == 0;
}

static void key_describe_values(const config_key *key, char *text, size_t size) {
    if (key->kind == KEY_BOOL || key->kind == KEY_TOGGLE) {
        snprintf(text, size, "%strue or false", key->kind == KEY_TOGGLE ? "auto, " : "");
    } else if (key->kind == KEY_TRANSFORM) {
        snprintf(text, size, "a list of numbers from %g to %g", key->low, key->high);
    } else if (key->choices) {
        size_t used = 0;
        for (int i = 0; key->choices[i] && used < size; i++) {
            const char *separator = key->choices[i + 1] ? ", " : " or ";
            used += snprintf(text + used, size - used, "%s%s", i ? separator : "", key->choices[i]);
        }
    } else {
        snprintf(text, size, "a %snumber from %.10g to %.10g%s%s", key->kind == KEY_NUMBER ? "" : "whole ",
                 key->low, key->high, key->word ? ", or " : "", key->word ? key->word : "");
    }
}

static bool value_refuse(const setting *setting, const char *hint, error *error) {
    char expected[256] = "";
    key_describe_values(setting->key, expected, sizeof expected);
    return error_set(error, ERROR_CONFIG, "%s: '%s' must be %s, not '%.100s'%s%s", setting->where,
                     setting->key->name, expected, setting->items[0], hint ? ". " : "", hint ? hint : "");
}

static void number_store(config *config, const config_key *key, double number) {
    void *field = value_field(config, key);
    if (key->kind == KEY_BOOL)
        *(bool *)field = number != 0;
    else if (key->kind == KEY_NUMBER)
        *(double *)field = number;
    else if (key->kind == KEY_INT64)
        *(int64_t *)field = (int64_t)number;
    else
        *(int *)field = (int)number;
}

static bool number_parse(const setting *setting, double *number, error *error) {
    const config_key *key = setting->key;
    const char *text = setting->items[0];
    if (is_key_word(key, text)) {
        *number = key->word_value;
        return true;
    }
    char *end;
    *number = strtod(text, &end) + 0.0; /* the sum turns -0 into 0 */
    if (*end == ',')
        return value_refuse(setting, "Write decimals with a point, and no commas", error);
    if (end != text && *end)
        return value_refuse(setting, "Write the number alone, with no unit; a comment starts with ' #'",
                            error);
    /* strtod also reads hexadecimal, "nan" and "inf". */
    if (end == text || text[strspn(text, " +-.0123456789eE")])
        return value_refuse(setting, NULL, error);
    if (*number < key->low || *number > key->high)
        return value_refuse(setting, key->hint, error);
    if (key->kind != KEY_NUMBER && key->kind != KEY_TRANSFORM && *number != floor(*number))
        return value_refuse(setting, NULL, error);
    return true;
}

static bool number_set(config *config, const setting *setting, error *error) {
    const config_key *key = setting->key;
    const char *const *words = key->kind == KEY_BOOL ? boolean_words : key->choices;
    int index = words ? word_index(words, setting->items[0]) : 0;
    if (index < 0)
        return value_refuse(setting, NULL, error);
    double number = key->kind == KEY_BOOL ? index % 2 : index;
    if (key->kind != KEY_BOOL && key->kind != KEY_CHOICE && !number_parse(setting, &number, error))
        return false;
    number_store(config, key, number);
    return true;
}

static bool toggle_set(config *config, const setting *setting, error *error) {
    int index = word_index(boolean_words, setting->items[0]);
    if (index < 0 && !is_key_word(setting->key, setting->items[0]))
        return value_refuse(setting, NULL, error);
    *(toggle *)value_field(config, setting->key) = index < 0   ? TOGGLE_AUTO
                                                   : index % 2 ? TOGGLE_ON
                                                               : TOGGLE_OFF;
    return true;
}

static char *text_copy(const setting *setting, const char *text) {
    bool is_standard_input = setting->key->takes_standard_input && strcmp(text, PATH_STANDARD_INPUT) == 0;
    if (setting->key->is_path && !is_standard_input) {
        char *path = path_absolute(text, setting->folder);
        if (!setting->key->takes_topic || strchr(text, '.') || access(path, F_OK) == 0)
            return path;
        free(path);
    }
    char *copy = memory_print("%s", text);
    for (char *letter = copy; setting->key->lower_case && *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    return copy;
}

static bool list_set(config *config, const setting *setting, error *error) {
    const config_key *key = setting->key;
    if (setting->count > key->high)
        return error_set(error, ERROR_CONFIG, "%s: '%s' takes at most %g values, not %d; shorten the list",
                         setting->where, key->name, key->high, setting->count);
    value_free(config, key);
    if (setting->count == 0 || (setting->count == 1 && is_key_word(key, setting->items[0])))
        return true;

    string_list *list = value_field(config, key);
    list->items = memory_zeroed(setting->count, sizeof *list->items);
    for (int i = 0; i < setting->count; i++) {
        const char *item = setting->items[i];
        if (!*item || is_key_word(key, item))
            return error_set(error, ERROR_CONFIG, "%s: item %d of '%s' is %s; give it a value or remove it",
                             setting->where, i + 1, key->name, *item ? item : "empty");
        list->items[list->count++] = text_copy(setting, item);
    }
    return true;
}

static bool range_set(config *config, const setting *whole, error *error) {
    const config_key *key = whole->key;
    double ends[2] = {0};
    bool is_word = whole->count == 0 || (whole->count == 1 && is_key_word(key, whole->items[0]));
    for (int i = 0; whole->count == 2 && i < 2; i++) {
        setting item = *whole;
        item.items = whole->items + i;
        if (is_key_word(key, item.items[0]) || !number_parse(&item, &ends[i], error))
            ends[i] = NAN;
    }
    if (!is_word && !(ends[0] < ends[1]))
        return error_set(
            error, ERROR_CONFIG,
            "%s: '%s' must be %s, or [low, high]: two whole numbers from %g to %g, the lower first",
            whole->where, key->name, key->word, key->low, key->high);
    *(integer_range *)value_field(config, key) = (integer_range){(int)ends[0], (int)ends[1]};
    return true;
}

static bool transform_set(config *config, const setting *whole, error *error) {
    transform_setting transform = {.is_set = true, .values[15] = 1};
    if (whole->count != 16 && whole->count != 12)
        return error_set(error, ERROR_CONFIG,
                         "%s: '%s' must be a 4x4 matrix, but has %d value%s; write 16 numbers row by row, in "
                         "brackets and with commas between them",
                         whole->where, whole->key->name, whole->count, whole->count == 1 ? "" : "s");
    for (int i = 0; i < whole->count; i++) {
        setting item = *whole;
        item.items = whole->items + i;
        if (!number_parse(&item, &transform.values[i], error))
            return false;
    }
    *(transform_setting *)value_field(config, whole->key) = transform;
    return true;
}

static bool takes_list(const config_key *key) {
    return key->kind == KEY_LIST || key->kind == KEY_RANGE || key->kind == KEY_TRANSFORM;
}

static bool value_parse(config *config, const setting *setting, error *error) {
    const config_key *key = setting->key;
    if (key->kind == KEY_LIST)
        return list_set(config, setting, error);
    if (key->kind == KEY_RANGE)
        return range_set(config, setting, error);
    if (key->kind == KEY_TRANSFORM)
        return transform_set(config, setting, error);
    if (key->kind == KEY_TOGGLE)
        return toggle_set(config, setting, error);
    if (key->kind != KEY_TEXT)
        return number_set(config, setting, error);
    value_free(config, key);
    *(char **)value_field(config, key) = text_copy(setting, setting->items[0]);
    return true;
}

void value_free(config *config, const config_key *key) {
    if (key->kind == KEY_TEXT) {
        char **text = value_field(config, key);
        free(*text);
        *text = NULL;
    } else if (key->kind == KEY_LIST) {
        string_list *list = value_field(config, key);
        for (int i = 0; i < list->count; i++)
            free(list->items[i]);
        free(list->items);
        *list = (string_list){0};
    }
}

void value_reset(config *config, const config_key *key) {
    if (key->default_text) {
        value_set_text(&(config_builder){.config = config}, key, key->default_text, "default", &(error){0});
    } else if (key->kind == KEY_TEXT || key->kind == KEY_LIST) {
        value_free(config, key);
    } else if (key->kind == KEY_TRANSFORM) {
        *(transform_setting *)value_field(config, key) = (transform_setting){0};
    } else {
        number_store(config, key, key->kind == KEY_NUMBER ? NAN : 0);
    }
}

static bool value_set(config_builder *builder, const setting *setting, error *error) {
    const config_key *key = setting->key;
    if (builder->origins) {
        char **origin = &builder->origins[key - config_keys];
        free(*origin);
        *origin = memory_print("%s", setting->where);
    }

    if (setting->is_list && !takes_list(key))
        return error_set(error, ERROR_CONFIG,
                         "%s: '%s' takes one value, not a list; remove the brackets or dashes",
                         setting->where, key->name);
    for (int i = 0; i < setting->count; i++)
        if (strnlen(setting->items[i], PATH_MAX) == PATH_MAX)
            return error_set(error, ERROR_CONFIG,
                             "%s: the value of '%s' is past the limit of %d bytes; shorten it",
                             setting->where, key->name, PATH_MAX - 1);

    bool is_empty = setting->is_list ? setting->count == 0 && !key->word : !*setting->items[0];
    if (!is_empty)
        return value_parse(builder->config, setting, error);
    value_reset(builder->config, key);
    return true;
}

/* 0 unless the node is a list. */
static int node_length(const yaml_node_t *node) {
    return node->type == YAML_SEQUENCE_NODE
               ? (int)(node->data.sequence.items.top - node->data.sequence.items.start)
               : 0;
}

static const yaml_node_t *node_item(yaml_document_t *document, const yaml_node_t *list, int index) {
    return yaml_document_get_node(document, list->data.sequence.items.start[index]);
}

/* As Kalibr writes a matrix. */
static bool node_has_rows_of_four(yaml_document_t *document, const yaml_node_t *node) {
    for (int i = 0; i < node_length(node); i++)
        if (node_length(node_item(document, node, i)) != 4)
            return false;
    return node_length(node) > 0;
}

bool value_set_node(config_builder *builder, const config_key *key, yaml_document_t *document,
                    const yaml_node_t *node, const char *where, const char *folder, error *error) {
    bool is_list = node->type == YAML_SEQUENCE_NODE;
    bool has_rows = key->kind == KEY_TRANSFORM && node_has_rows_of_four(document, node);
    int count = is_list ? node_length(node) * (has_rows ? 4 : 1) : 1;
    const char **items = memory_zeroed(count, sizeof *items);
    bool ok = true;
    for (int i = 0; ok && i < count; i++) {
        items[i] = document_node_text(has_rows  ? node_item(document, node_item(document, node, i / 4), i % 4)
                                      : is_list ? node_item(document, node, i)
                                                : node);
        if (!items[i])
            ok = error_set(error, ERROR_CONFIG,
                           "%s: '%s' takes a plain value%s, with nothing nested in it; check the indentation "
                           "below it, and quote a value that holds ': ' or braces",
                           where, key->name,
                           key->kind == KEY_LIST || key->kind == KEY_TRANSFORM ? " or a list of them" : "");
    }
    ok = ok && value_set(builder, &(setting){key, items, count, is_list, where, folder}, error);
    free(items);
    return ok;
}

bool value_set_text(config_builder *builder, const config_key *key, const char *text, const char *where,
                    error *error) {
    size_t length = strlen(text);
    /* For a key that takes no list, brackets are text: a folder's name or a file pattern may have them. */
    if (!takes_list(key) || text[0] != '[' || text[length - 1] != ']')
        return value_set(builder, &(setting){key, &text, 1, false, where, NULL}, error);
    yaml_document_t document;
    if (!document_parse(&(document_text){.path = where, .kind = "list", .text = (char *)text, .size = length},
                        &document, error))
        return error_set(error, ERROR_CONFIG,
                         "%s. In the list for '%s', quote an item that holds brackets, braces or ' #'",
                         error->message, key->name);
    bool ok =
        value_set_node(builder, key, &document, yaml_document_get_root_node(&document), where, NULL, error);
    yaml_document_delete(&document);
    return ok;
}
