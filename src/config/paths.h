/* Where config files, and the paths in them, are. Private to config. The caller frees each result. */
#pragma once

#include "base/error.h"

/* Expands a leading "~/"; a relative path starts at `folder`, or at the current folder if that is NULL. */
char *path_absolute(const char *path, const char *folder);

/* The config that the user means by `name`. On failure returns NULL and fills `error`. */
char *path_find_config(const char *name, error *error);
