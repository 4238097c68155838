#include "camera/field.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

bool word_is_among(const char *word, size_t length, const char *keys) {
    for (;; keys++) {
        size_t key_length = strcspn(keys, "|");
        if (key_length == length && strncasecmp(word, keys, length) == 0)
            return true;
        keys += key_length;
        if (!*keys)
            return false;
    }
}

field field_root(yaml_document_t *document, const char *path) {
    return (field){document, yaml_document_get_root_node(document), {.path = path, .line = 1}, 0};
}

static int node_line(const yaml_node_t *node) {
    return (int)node->start_mark.line + 1;
}

static void field_name(field *child, const field *section, const char *key) {
    const char *outer = section->location.name;
    snprintf(child->location.name, sizeof child->location.name, "%.40s%s%.*s", outer, *outer ? "." : "",
             (int)strcspn(key, "|"), key);
}

field field_child(const field *section, const char *keys) {
    field child = {.document = section->document, .location = section->location};
    field_name(&child, section, keys);
    const yaml_node_t *node = section->node;
    if (!node || node->type != YAML_MAPPING_NODE)
        return child;
    for (yaml_node_pair_t *pair = node->data.mapping.pairs.start; pair < node->data.mapping.pairs.top;
         pair++) {
        const yaml_node_t *key_node = yaml_document_get_node(section->document, pair->key);
        const char *key = document_node_text(key_node);
        if (!key || !word_is_among(key, strlen(key), keys))
            continue;
        if (child.node) {
            child.repeated_line = node_line(key_node);
            break;
        }
        child.node = yaml_document_get_node(section->document, pair->value);
        child.location.line = node_line(key_node);
        field_name(&child, section, key);
    }
    return child;
}

int field_item_count(const field *list) {
    const yaml_node_t *node = list->node;
    return node && node->type == YAML_SEQUENCE_NODE
               ? (int)(node->data.sequence.items.top - node->data.sequence.items.start)
               : 0;
}

field field_item(const field *list, int index) {
    field item = {.document = list->document, .location = list->location};
    snprintf(item.location.name, sizeof item.location.name, "%.48s[%d]", list->location.name, index);
    if (index >= 0 && index < field_item_count(list)) {
        item.node = yaml_document_get_node(list->document, list->node->data.sequence.items.start[index]);
        item.location.line = node_line(item.node);
    }
    return item;
}

bool field_require(const field *field, error *error) {
    if (!field->node)
        return location_refuse(&field->location, error, "is missing; restore it, or check its indentation");
    if (field->repeated_line)
        return error_set(error, ERROR_CONFIG, "%s:%d: %s was already given on line %d; remove one of them",
                         field->location.path, field->repeated_line, field->location.name,
                         field->location.line);
    return true;
}

bool field_text(const field *field, const char **text, error *error) {
    if (!field_require(field, error))
        return false;
    *text = document_node_text(field->node);
    return (*text && **text) ||
           location_refuse(&field->location, error, "needs one word as its value; restore it");
}

typedef struct number_list {
    const field *field;
    double *values;
    int count, dropped_count;
} number_list;

static bool list_add(number_list *list, const yaml_node_t *node, error *error) {
    location location = list->field->location;
    const char *text = document_node_text(node);
    location.line = node == list->field->node ? location.line : node_line(node);
    if (!text)
        return location_refuse(&location, error,
                               "holds something other than numbers; check its brackets and indentation");
    if (!*text)
        return location_refuse(&location, error, "has a number missing; restore it");
    double value;
    if (!location_parse_number(&location, text, (int)strlen(text), &value, error))
        return false;
    if (list->count < FIELD_MAX_NUMBERS) {
        list->values[list->count++] = value;
        return true;
    }
    list->dropped_count++;
    return (value == 0 && numbers_are_zero(list->values, list->count)) ||
           location_refuse(
               &list->field->location, error,
               "has more than %d numbers; remove the extra ones, and use decimal points, not commas",
               FIELD_MAX_NUMBERS);
}

/* A scalar is a list of itself. */
static int node_length(const yaml_node_t *node) {
    return node->type == YAML_SEQUENCE_NODE
               ? (int)(node->data.sequence.items.top - node->data.sequence.items.start)
               : 1;
}

static const yaml_node_t *node_item(const field *field, const yaml_node_t *node, int index) {
    return node->type == YAML_SEQUENCE_NODE
               ? yaml_document_get_node(field->document, node->data.sequence.items.start[index])
               : node;
}

static bool list_add_rows(number_list *list, const yaml_node_t *rows, error *error) {
    int row_length = 0;
    for (int i = 0; i < node_length(rows); i++) {
        int length = node_length(node_item(list->field, rows, i));
        row_length = length > row_length ? length : row_length;
    }
    for (int i = 0; i < node_length(rows); i++) {
        const yaml_node_t *row = node_item(list->field, rows, i);
        if (node_length(row) < row_length) {
            location location = list->field->location;
            location.line = node_line(row);
            return location_refuse(&location, error,
                                   "has %d numbers in this row and %d in another; restore what is missing",
                                   node_length(row), row_length);
        }
        for (int j = 0; j < row_length; j++)
            if (!list_add(list, node_item(list->field, row, j), error))
                return false;
    }
    return true;
}

static bool matrix_check_shape(const field *matrix, int count, error *error) {
    field rows = field_child(matrix, "rows"), columns = field_child(matrix, "cols");
    double shape[FIELD_MAX_NUMBERS];
    if (!rows.node || !columns.node)
        return true;
    return list_add(&(number_list){&rows, &shape[0], 0, 0}, rows.node, error) &&
           list_add(&(number_list){&columns, &shape[1], 0, 0}, columns.node, error) &&
           location_check_count(&matrix->location, count, (int)fmin(fabs(shape[0] * shape[1]), 1e6), error);
}

bool field_list(field *field, double values[FIELD_MAX_NUMBERS], int *count, error *error) {
    if (!field_require(field, error))
        return false;
    struct field data = *field;
    if (field->node->type == YAML_MAPPING_NODE) {
        data = field_child(field, "data");
        if (!field_require(&data, error))
            return false;
        field->location.line = data.location.line;
        data.location = field->location;
    }
    number_list list = {&data, values, 0, 0};
    bool ok = list_add_rows(&list, data.node, error) &&
              matrix_check_shape(field, list.count + list.dropped_count, error);
    *count = list.count;
    return ok;
}

bool field_numbers(field *field, double *values, int count, error *error) {
    double all[FIELD_MAX_NUMBERS];
    int found;
    if (!field_list(field, all, &found, error) ||
        !location_check_count(&field->location, found, count, error))
        return false;
    memcpy(values, all, count * sizeof *values);
    return true;
}

bool field_scalars(const field *sections, int count, const char *keys, double *values, error *error) {
    for (; *keys; values++) {
        bool is_optional = *keys == '?';
        keys += is_optional;
        char key[64];
        int length = (int)strcspn(keys, " ");
        snprintf(key, sizeof key, "%.*s", length, keys);
        keys += length + (keys[length] == ' ');
        field found = field_child(sections, key);
        for (int i = 1; i < count && !found.node; i++)
            found = field_child(&sections[i], key).node ? field_child(&sections[i], key) : found;
        if ((found.node || !is_optional) && !field_numbers(&found, values, 1, error))
            return false;
    }
    return true;
}

bool field_pose(field *field, pose *pose, error *error) {
    double m[FIELD_MAX_NUMBERS] = {[15] = 1};
    int count;
    if (!field_list(field, m, &count, error) ||
        (count != 12 && !location_check_count(&field->location, count, 16, error)))
        return false;
    if (!pose_read_matrix(m, pose))
        return location_refuse(
            &field->location, error,
            "is not a rigid transform; write it row by row, as a rotation with the translation "
            "to its right and 0 0 0 1 below");
    return true;
}

bool field_exact_pose(field *field, pose *pose, error *error) {
    if (!field_pose(field, pose, error))
        return false;
    pose_make_exact(pose);
    return true;
}

bool numbers_are_zero(const double *values, int count) {
    for (int i = 0; i < count; i++)
        if (values[i] != 0)
            return false;
    return true;
}

static bool field_check_shape(field field, const field_shape *shape, error *error) {
    if (!field.node)
        return true;
    /* Keys are in any letter case, so a lone value under a matrix's name is another key, such as f beside F.
     */
    const char *text = document_node_text(field.node);
    if (text && *text && shape->count > 1)
        return true;
    double values[FIELD_MAX_NUMBERS];
    int count;
    return field_list(&field, values, &count, error) &&
           ((shape->other_counts & FIELD_COUNT(count)) ||
            (shape->other_counts & FIELD_ZEROS && numbers_are_zero(values, count)) ||
            location_check_count(&field.location, count, shape->count, error));
}

bool field_check_shapes(const field *section, const field_shape *shapes, size_t count, error *error) {
    for (size_t i = 0; i < count; i++)
        if (!field_check_shape(field_child(section, shapes[i].key), &shapes[i], error))
            return false;
    return true;
}
