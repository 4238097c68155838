/* Where config files, and the paths in them, are. The caller frees each result. */
#pragma once

#include "base/error.h"

#define PATH_STANDARD_INPUT "-" /* as source.path; a file of that name is ./- */

/* Expands a leading "~/"; a relative path starts at `folder`, or at the current folder if that is NULL. */
char *path_absolute(const char *path, const char *folder);

/* The config that the user means by `name`. On failure returns NULL and fills `error`. */
char *path_find_config(const char *name, error *error);

/* Where a config's relative paths start. NULL, for the current folder, if it comes through a pipe. */
char *path_config_folder(const char *path);

/* Where the config of this name looks for its dataset. NULL for NULL. */
char *path_of_dataset(const char *config_name);
