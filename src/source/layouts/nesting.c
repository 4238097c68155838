#include "source/layouts/nesting.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "source/natural.h"

/* Unpacking may wrap a folder in others of the same name; a link to a parent would do so without end. */
#define MAX_DEPTH 3

/* macOS puts a shadow of an archive's folders under this name. */
#define SHADOW_FOLDER "__MACOSX"

typedef struct path_list {
    size_t count;
    char **paths;
} path_list;

static void path_list_free(path_list *list) {
    for (size_t i = 0; i < list->count; i++)
        free(list->paths[i]);
    free(list->paths);
}

static bool is_wrapper(const nesting *nesting, const char *name) {
    for (const char *const *pattern = nesting->wrappers; *pattern; pattern++)
        if (fnmatch(*pattern, name, FNM_CASEFOLD) == 0)
            return true;
    return false;
}

static bool collect(const nesting *nesting, const folder *parent, int depth, path_list *found, error *error) {
    bool ok = true;
    for (size_t i = 0; ok && i < parent->count; i++) {
        const char *name = parent->entries[i].name;
        if (!folder_entry_is_child(parent, &parent->entries[i]) || strcmp(name, SHADOW_FOLDER) == 0)
            continue;
        if (nesting->is_sequence(parent, name)) {
            found->paths = memory_resize(found->paths, found->count + 1, sizeof(char *));
            found->paths[found->count++] = folder_join(parent, name);
        } else if (depth < MAX_DEPTH && is_wrapper(nesting, name)) {
            folder child;
            ok = folder_list_child(&child, parent, name, error) &&
                 collect(nesting, &child, depth + 1, found, error);
            folder_free(&child);
        }
    }
    return ok;
}

bool nesting_has_sequence(const nesting *nesting, const folder *root) {
    path_list found = {0};
    error unlisted; /* nesting_list_only will meet it again and report it */
    bool any = !collect(nesting, root, 0, &found, &unlisted) || found.count;
    path_list_free(&found);
    return any;
}

static bool refuse_several(const nesting *nesting, const folder *root, path_list *found, error *error) {
    natural_sort(found->paths, found->count);
    error_format(error, ERROR_INPUT, "%s holds %zu %s; give the path of one, such as %s. They are",
                 root->path, found->count, nesting->plural, found->paths[0]);
    for (size_t i = 0; i < found->count; i++)
        error_format(error, ERROR_INPUT, "%s%s %s", error->message, i ? "," : "", basename(found->paths[i]));
    return false;
}

bool nesting_list_only(const nesting *nesting, const folder *root, folder *sequence, error *error) {
    *sequence = (folder){0};
    path_list found = {0};
    bool ok = collect(nesting, root, 0, &found, error);
    if (ok && found.count == 0)
        ok = layout_mismatch(nesting->layout, root, error);
    else if (ok && found.count > 1)
        ok = refuse_several(nesting, root, &found, error);
    else if (ok)
        ok = folder_list(sequence, found.paths[0], error);
    path_list_free(&found);
    return ok;
}
