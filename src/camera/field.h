/* The values in a calibration, whichever syntax it was loaded from. Keys are in any letter case, and
 * "a|b" stands for whichever of the two is there. Private to camera. */
#pragma once

#include "base/document.h"
#include "base/text_file.h"
#include "camera/location.h"
#include "camera/rotation.h"

#define FIELD_MAX_NUMBERS 16
#define FIELD_COUNT(n) (1U << (n)) /* for a set of lengths */
#define FIELD_ZEROS (1U << 31)     /* in such a set: any length, if all are 0 */

/* A view into a document. A missing key gives a field too, which fails when it is read. */
typedef struct field {
    yaml_document_t *document;
    const yaml_node_t *node; /* NULL if missing */
    location location;       /* of its key or, if missing, of its section */
    int repeated_line;       /* where the key comes again; 0 if it does not */
} field;

/* Whether the word is one of "a|b|c". */
bool word_is_among(const char *word, size_t length, const char *keys);

/* `path` is for messages. */
field field_root(yaml_document_t *document, const char *path);

field field_child(const field *section, const char *keys);

/* Of a list. Anything else has no items. */
int field_item_count(const field *list);
field field_item(const field *list, int index);

/* Fails unless the key is there, once. */
bool field_require(const field *field, error *error);

bool field_text(const field *field, const char **text, error *error);

/* Reads a number, a list, a list of rows, or a matrix of `rows`, `cols` and `data`, of any length up to
 * FIELD_MAX_NUMBERS; a longer one of zeros is cut to that. The field's location moves to the line where the
 * numbers start. */
bool field_list(field *field, double values[FIELD_MAX_NUMBERS], int *count, error *error);

/* The same, for exactly `count` numbers. */
bool field_numbers(field *field, double *values, int count, error *error);

/* Reads a number for each key of a list such as "fx fy ?k1", from the first of `count` sections that has it.
 * A key that starts with ? may be missing, and then leaves its value as it is. */
bool field_scalars(const field *sections, int count, const char *keys, double *values, error *error);

/* A 4x4 transform, or its first three rows. */
bool field_pose(field *field, pose *pose, error *error);

/* The same, with its rotation made orthonormal. */
bool field_exact_pose(field *field, pose *pose, error *error);

bool numbers_are_zero(const double *values, int count);

typedef struct field_shape {
    const char *key;
    int count;
    unsigned other_counts; /* of FIELD_COUNT */
} field_shape;

/* For keys that may be absent and whose numbers may not be used: if they are damaged, the rest may be too. */
bool field_check_shapes(const field *section, const field_shape *shapes, size_t count, error *error);
