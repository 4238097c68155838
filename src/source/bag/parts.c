#include "source/bag/parts.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/document.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/split_names.h"
#include "base/text_file.h"
#include "source/bag/container.h"
#include "source/folder.h"
#include "source/natural.h"

#define METADATA_NAME "metadata.yaml"
#define METADATA_MAX_BYTES (16 << 20) /* a topic takes about 1 KiB, and a file a quarter of that */
#define PACKED_EXTENSION ".zstd"

/* Where the name's extension starts, or NULL if it is not a bag's. */
static const char *find_extension(const char *name) {
    static const char *const extensions[] = {".bag",      ".bag.active", ".db3",
                                             ".db3.zstd", ".mcap",       ".mcap.zstd"};
    for (size_t i = 0; i < COUNT_OF(extensions); i++) {
        size_t length = strlen(name), extension_length = strlen(extensions[i]);
        if (length >= extension_length && strcasecmp(name + length - extension_length, extensions[i]) == 0)
            return name + length - extension_length;
    }
    return NULL;
}

/* A dataset may have a bag or a recording beside its images. */
static bool folder_is_bag(const folder *folder) {
    bool has_part = false, has_dataset = false;
    for (size_t i = 0; i < folder->count && !has_part; i++)
        has_part = find_extension(folder->entries[i].name) != NULL;
    if (!has_part || folder_find(folder, METADATA_NAME))
        return has_part;
    for (size_t i = 0; i < folder->count && !has_dataset; i++)
        has_dataset =
            folder_entry_is_image(&folder->entries[i]) || folder_entry_is_child(folder, &folder->entries[i]);
    return !has_dataset;
}

static bool path_is_bag_folder(const char *path) {
    folder folder;
    bool is_bag = folder_list(&folder, path, &(error){0}) && folder_is_bag(&folder);
    folder_free(&folder);
    return is_bag;
}

static char *parent_of(const char *path) {
    int length = (int)(basename(path) - path);
    return length ? memory_print("%.*s", length, path) : memory_print(".");
}

bool parts_is_metadata(const char *path) {
    if (strcmp(basename(path), METADATA_NAME) != 0)
        return false;
    char *parent = parent_of(path);
    bool is_metadata = path_is_bag_folder(parent);
    free(parent);
    return is_metadata;
}

bool parts_have_metadata(const char *path) {
    return parts_is_metadata(path) || folder_holds(&(folder){.path = (char *)path}, METADATA_NAME);
}

bool parts_look_like_bag(const char *path) {
    if (path_is_folder(path))
        return path_is_bag_folder(path);
    return find_extension(path) || parts_is_metadata(path) || bag_file_is_recognised(path);
}

static void parts_add(bag_parts *parts, char *path) {
    parts->paths = memory_resize(parts->paths, (size_t)parts->count + 1, sizeof(char *));
    parts->paths[parts->count++] = path;
}

void parts_free(bag_parts *parts) {
    while (parts->count > 0)
        free(parts->paths[--parts->count]);
    free(parts->paths);
}

static const yaml_node_t *node_child(yaml_document_t *document, const yaml_node_t *node, const char *key) {
    if (!node || node->type != YAML_MAPPING_NODE)
        return NULL;
    for (yaml_node_pair_t *pair = node->data.mapping.pairs.start; pair < node->data.mapping.pairs.top;
         pair++) {
        const char *text = document_node_text(yaml_document_get_node(document, pair->key));
        if (text && strcmp(text, key) == 0)
            return yaml_document_get_node(document, pair->value);
    }
    return NULL;
}

/* The path of the same part, packed if `name` is not and unpacked if it is. The caller frees it. NULL if the
 * folder has none. */
static char *find_twin(const folder *folder, const char *name) {
    const char *dot = strrchr(name, '.');
    char *twin = dot && strcasecmp(dot, PACKED_EXTENSION) == 0 ? memory_print("%.*s", (int)(dot - name), name)
                                                               : memory_print("%s" PACKED_EXTENSION, name);
    char *path = folder_find_path(folder, twin);
    free(twin);
    return path;
}

/* The recorder packs a part and `ros2 bag play` unpacks one, each beside the other. Either may have been
 * stopped midway, so the later of the two is not used. */
static bool is_copy_of_twin(const folder *folder, const char *path) {
    char *twin = find_twin(folder, basename(path));
    struct stat own, other;
    bool is_copy = twin && stat(path, &own) == 0 && stat(twin, &other) == 0;
    if (is_copy) {
        double later_s = difftime(own.st_mtime, other.st_mtime) +
                         1e-9 * (double)(own.st_mtim.tv_nsec - other.st_mtim.tv_nsec);
        is_copy = later_s != 0 ? later_s > 0 : strlen(path) < strlen(twin);
    }
    free(twin);
    return is_copy;
}

/* Before version 4 the paths start with the folder's own name, which may have changed since. */
static void add_listed(yaml_document_t *document, const folder *folder, bag_parts *parts) {
    const yaml_node_t *information =
        node_child(document, yaml_document_get_root_node(document), "rosbag2_bagfile_information");
    const yaml_node_t *list = node_child(document, information, "relative_file_paths");
    if (!list || list->type != YAML_SEQUENCE_NODE)
        return;
    for (yaml_node_item_t *item = list->data.sequence.items.start; item < list->data.sequence.items.top;
         item++) {
        const char *listed = document_node_text(yaml_document_get_node(document, *item));
        char *path = listed && *listed ? folder_find_path(folder, basename(listed)) : NULL;
        if (!path && listed && *listed)
            path = find_twin(folder, basename(listed));
        if (path)
            parts_add(parts, path);
        if (path || !listed)
            continue;
        log_warning("%s lacks %s, which its " METADATA_NAME " lists", folder->path, listed);
        if (parts->missing_count++ == 0)
            parts->count_before_missing = parts->count;
    }
}

static bool read_metadata(const char *path, const folder *folder, bag_parts *parts, error *error) {
    text_file file;
    if (!text_file_read(&file, path, METADATA_MAX_BYTES, ERROR_INPUT, error))
        return false;
    document_text text = {.path = path, .kind = "bag's metadata", .may_be_long = true};
    for (int i = 0; i < file.line_count; i++)
        text.size += strlen(file.lines[i]) + 1;
    char *next = text.text = memory_zeroed(text.size + 1, 1);
    for (int i = 0; i < file.line_count; i++)
        next = stpcpy(stpcpy(next, file.lines[i]), "\n");
    yaml_document_t document;
    bool ok = document_parse(&text, &document, error);
    if (ok) {
        add_listed(&document, folder, parts);
        yaml_document_delete(&document);
    }
    free(text.text);
    text_file_free(&file);
    return ok;
}

/* These are -1 for a name without such a number. */
static long leading_number(const char *path) {
    const char *name = basename(path);
    size_t length = strspn(name, DIGITS);
    return length > 0 && name[length] == '_' ? strtol(name, NULL, 10) : -1;
}

static long trailing_number(const char *path) {
    const char *end = find_extension(path), *start = end;
    while (start > path && strchr(DIGITS, start[-1]))
        start--;
    return start < end && start > path && start[-1] == '_' ? strtol(start, NULL, 10) : -1;
}

/* Recorders number the files of a split bag as NAME_0 or, in newer releases of ROS 2, as 0_NAME_TIME. */
static bool numbers_follow(const char *a, const char *b) {
    return (trailing_number(a) >= 0 && trailing_number(b) - 1 == trailing_number(a)) ||
           (leading_number(a) >= 0 && leading_number(b) - 1 == leading_number(a));
}

/* A recorder may put the time of each split into its name, so digits do not count. */
static bool names_match(const char *a, const char *b) {
    const char *a_end = find_extension(a), *b_end = find_extension(b);
    for (;; a++, b++) {
        a += strspn(a, DIGITS);
        b += strspn(b, DIGITS);
        if (a == a_end || b == b_end || *a != *b)
            return a == a_end && b == b_end && strncasecmp(a, b, strlen(".bag")) == 0;
    }
}

/* The names of slamd's own parts tell of which run they are. */
static bool parts_follow(const char *a, const char *b) {
    return split_part_number(a) >= 0 ? split_parts_match(a, b) : numbers_follow(a, b) && names_match(a, b);
}

static bool add_unlisted(const folder *folder, bag_parts *parts, error *error) {
    for (size_t i = 0; i < folder->count; i++) {
        char *path = folder_join(folder, folder->entries[i].name);
        if (find_extension(path) && !is_copy_of_twin(folder, path))
            parts_add(parts, path);
        else
            free(path);
    }
    if (parts->count == 0)
        return error_set(error, ERROR_INPUT,
                         "%s holds no .bag, .db3 or .mcap file; check the path and source.layout",
                         folder->path);
    natural_sort(parts->paths, (size_t)parts->count);
    for (int i = 1; i < parts->count; i++) {
        if (!parts_follow(parts->paths[i - 1], parts->paths[i]))
            return error_set(error, ERROR_INPUT,
                             "%s holds several bags, such as %s and %s; give the path of one", folder->path,
                             basename(parts->paths[i - 1]), basename(parts->paths[i]));
    }
    return true;
}

/* A recorder that was killed just after a split has not yet written to its last file. */
static bool drop_empty_end(bag_parts *parts) {
    struct stat status;
    if (parts->count < 2 || stat(parts->paths[parts->count - 1], &status) != 0 || status.st_size > 0)
        return false;
    log_warning("%s is empty; playing the files before it", parts->paths[parts->count - 1]);
    free(parts->paths[--parts->count]);
    return true;
}

/* A recorder that was killed leaves no metadata, or only a part of it. */
static bool find_in_folder(const folder *folder, bag_parts *parts, error *error) {
    char *metadata = folder_find_path(folder, METADATA_NAME);
    if (metadata && !read_metadata(metadata, folder, parts, error))
        log_warning("%s; using the files' names instead", error->message);
    free(metadata);
    bool is_listed = parts->count > 0;
    if (!is_listed) /* the files may have been renamed */
        parts->missing_count = 0;
    if (!is_listed && !add_unlisted(folder, parts, error))
        return false;
    parts->has_empty_end = drop_empty_end(parts) && is_listed;
    return true;
}

bool parts_find(const char *path, bag_parts *parts, error *error) {
    *parts = (bag_parts){0};
    char *place = parts_is_metadata(path) ? parent_of(path) : memory_print("%s", path);
    if (!path_is_folder(place)) {
        split_files files;
        bool is_found = split_find(place, &files, error);
        *parts = (bag_parts){.paths = files.paths, .count = files.count};
        drop_empty_end(parts);
        free(place);
        return is_found;
    }
    folder folder;
    bool ok = folder_list(&folder, place, error) && find_in_folder(&folder, parts, error);
    folder_free(&folder);
    free(place);
    return ok;
}
