/* Which files make up a bag: the one that is named, or those of a folder. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

typedef struct bag_parts {
    int count;
    char **paths;                            /* in the order of recording */
    int missing_count, count_before_missing; /* files that the metadata lists, but that are not there */
    bool has_empty_end;                      /* the last that it lists is empty, and left out */
} bag_parts;

/* Whether `path` is the metadata.yaml in a bag's folder, which then stands for the folder. */
bool parts_is_metadata(const char *path);

/* Whether `path` is that file or a folder with it, whose files are then one recording. */
bool parts_have_metadata(const char *path);

/* Whether `path` is a bag's file, judging by its name or its start, or a folder of such files and no dataset.
 */
bool parts_look_like_bag(const char *path);

/* Finds at least one, or fills `error`. Free the parts either way. */
bool parts_find(const char *path, bag_parts *parts, error *error);
void parts_free(bag_parts *parts);
