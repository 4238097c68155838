/* The files of a split recording: NAME.mcap is written as NAME_part_000000.mcap and so on. Any thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

typedef struct split_files {
    char **paths; /* by rising number */
    int count;
} split_files;

bool split_has_extension(const char *path);

/* `path` has the extension. The caller frees the result, which is NULL if memory is out. */
char *split_part_path(const char *path, int64_t number);

/* -1 if it is not named as a part. */
int64_t split_part_number(const char *path);

/* Whether both are parts of one name. */
bool split_parts_match(const char *a, const char *b);

/* The parts that exist of this name, which may be none. This and the next are false, with ERROR_DEVICE, if
 * memory is out. Free the files even then. */
bool split_list_parts(const char *path, split_files *files, error *error);

/* The files that a reader means by `path`: itself, or those of a folder, or its parts if it does not exist.
 * Fails with ERROR_INPUT for a folder that does not hold exactly one recording. */
bool split_find(const char *path, split_files *files, error *error);

void split_files_free(split_files *files);
