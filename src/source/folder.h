/* What a folder holds, hidden names left out, in no particular order. Listing opens and inspects no file, so
 * that hundreds of thousands take a moment. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

typedef struct folder_entry {
    char *name;
    unsigned char type; /* readdir's d_type */
} folder_entry;

typedef struct folder {
    char *path;
    size_t count;
    folder_entry *entries;
} folder;

/* On failure these fill `error` with ERROR_INPUT. Free the folder either way. */
bool folder_list(folder *folder, const char *path, error *error);
bool folder_list_child(folder *child, const folder *parent, const char *name, error *error);
void folder_free(folder *folder);

/* The path of `name` in the folder, or `name` itself if that is absolute. The caller frees it. */
char *folder_join(const folder *folder, const char *name);

/* The real spelling of the entry called `name` in any letter case, or NULL. */
const char *folder_find(const folder *folder, const char *name);
const char *folder_spelling(const folder *folder, const char *name); /* the same, but `name` for NULL */
bool folder_find_any(const folder *folder, const char *const *names, size_t count);

/* The path of that entry, which the caller frees, or NULL. */
char *folder_find_path(const folder *folder, const char *name);

/* The same for an entry of `child`, which may be ".", in this folder or else in its parent. */
char *folder_find_here_or_beside(const folder *folder, const char *child, const char *name);

/* Whether anything is at this path below the folder. */
bool folder_holds(const folder *folder, const char *format, ...) __attribute__((format(printf, 2, 3)));

bool folder_has_child(const folder *folder, const char *name); /* a folder, or a link to one */
bool folder_entry_is_child(const folder *folder, const folder_entry *entry);
bool folder_entry_may_be_file(const folder_entry *entry);
bool folder_entry_is_image(const folder_entry *entry); /* going by its extension */

bool name_is_image(const char *name);
bool path_is_folder(const char *path);
