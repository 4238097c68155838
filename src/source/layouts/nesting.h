/* Finds a dataset's sequences below the folder that its downloads were unpacked in. */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "source/folder.h"
#include "source/layouts/layout.h"

typedef struct nesting {
    const layout *layout;
    const char *plural; /* what the makers call their sequences */
    /* Patterns for the folders that lie above sequences, ended by NULL. No other folder is listed. */
    const char *const *wrappers;
    bool (*is_sequence)(const folder *parent, const char *name);
} nesting;

bool nesting_has_sequence(const nesting *nesting, const folder *root);

/* Lists the one sequence below `root`. None or several are an ERROR_INPUT. Free `sequence` either way. */
bool nesting_list_only(const nesting *nesting, const folder *root, folder *sequence, error *error);
