#include "config/read.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/document.h"
#include "base/memory.h"
#include "config/paths.h"

/* The walk goes no deeper than section, key and list item, so aliases cannot cause loops or exponential
 * growth. */
typedef struct reader {
    config_builder *builder;
    yaml_document_t document;
    const char *path;
    char *folder;
    char where[PATH_MAX + 32];
    error *error;
} reader;

static yaml_node_t *reader_node(reader *reader, int index) {
    return yaml_document_get_node(&reader->document, index);
}

/* Valid until the next call. */
static const char *reader_where(reader *reader, const yaml_node_t *node) {
    snprintf(reader->where, sizeof reader->where, "%s:%zu", reader->path, node->start_mark.line + 1);
    return reader->where;
}

/* `section` is NULL at the top level, where "section.key" is also understood. */
static bool read_key(reader *reader, const char *section, const yaml_node_pair_t *pair) {
    const yaml_node_t *key_node = reader_node(reader, pair->key);
    const char *where = reader_where(reader, key_node), *text = document_node_text(key_node);
    if (!text)
        return error_set(reader->error, ERROR_CONFIG, "%s: a key must be a plain word; write 'key: value'",
                         where);
    char name[256];
    snprintf(name, sizeof name, "%s%s%s", section ? section : "", section ? "." : "", text);
    const config_key *key = key_find(name, where, reader->error);
    if (!key && section && key_first_in_section(text))
        return error_set(reader->error, ERROR_CONFIG,
                         "%s: the section '%s' is inside '%s'; remove its indentation", where, text, section);
    if (!key)
        return false;
    const char *earlier = reader->builder->origins[key - config_keys];
    if (earlier)
        return error_set(reader->error, ERROR_CONFIG, "%s: '%s' is repeated, first set at %s; keep one",
                         where, key->name, earlier);
    return value_set_node(reader->builder, key, &reader->document, reader_node(reader, pair->value), where,
                          reader->folder, reader->error);
}

static bool read_section(reader *reader, const char *name, const yaml_node_t *section) {
    if (document_node_is_null(section))
        return true;
    if (section->type != YAML_MAPPING_NODE)
        return error_set(
            reader->error, ERROR_CONFIG,
            "%s: '%s' is a section: below it, indent lines such as '%s: VALUE', with a space after "
            "the colon and no dash",
            reader_where(reader, section), name, key_leaf(key_first_in_section(name)->name));
    for (yaml_node_pair_t *pair = section->data.mapping.pairs.start; pair < section->data.mapping.pairs.top;
         pair++)
        if (!read_key(reader, name, pair))
            return false;
    return true;
}

static bool section_is_new(reader *reader, const char *name, const yaml_node_pair_t *first,
                           const yaml_node_pair_t *pair) {
    for (; first < pair; first++) {
        const yaml_node_t *earlier = reader_node(reader, first->key);
        const char *text = document_node_text(earlier);
        if (text && strcasecmp(text, name) == 0)
            return error_set(reader->error, ERROR_CONFIG,
                             "%s: the section '%s' is repeated, first at line %zu; merge the two",
                             reader_where(reader, reader_node(reader, pair->key)), name,
                             earlier->start_mark.line + 1);
    }
    return true;
}

/* The first keys of calibration files, which look like configs on a command line. */
static bool is_calibration_key(const char *name) {
    static const char *const keys[] = {"cam0",       "sensor_type", "image_width", "P0",
                                       "calib_time", "M1",          "Camera.type", "File.version",
                                       "value0",     "System",      "Camera.name"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (strcmp(name, keys[i]) == 0)
            return true;
    return false;
}

static bool read_root(reader *reader, const yaml_node_t *root) {
    if (root->type != YAML_MAPPING_NODE)
        return error_set(
            reader->error, ERROR_CONFIG,
            "%s: a config is lines of 'key: value', with a space after the colon; see the shipped "
            "newcollege.yaml",
            reader_where(reader, root));
    const yaml_node_pair_t *first = root->data.mapping.pairs.start;
    for (const yaml_node_pair_t *pair = first; pair < root->data.mapping.pairs.top; pair++) {
        const char *name = document_node_text(reader_node(reader, pair->key));
        if (name && is_calibration_key(name))
            return error_set(
                reader->error, ERROR_CONFIG,
                "%s: '%s' belongs in a calibration, not a slamd config; give such a file as --set "
                "camera.calibration=FILE",
                reader_where(reader, reader_node(reader, pair->key)), name);
        bool ok = name && key_first_in_section(name)
                      ? section_is_new(reader, name, first, pair) &&
                            read_section(reader, name, reader_node(reader, pair->value))
                      : read_key(reader, NULL, pair);
        if (!ok)
            return false;
    }
    return true;
}

static bool file_refuse_size(const document_text *file, error *error) {
    return error_set(error, ERROR_CONFIG,
                     "%s: larger than 1 MiB, the limit for a config; is this the right file?", file->path);
}

static bool file_refuse_errno(const document_text *file, error *error) {
    return error_set(error, ERROR_CONFIG,
                     "%s: cannot read this config: %s; check the path and its permissions", file->path,
                     strerror(errno));
}

static bool file_read(document_text *file, error *error) {
    struct stat status;
    if (stat(file->path, &status) != 0)
        return file_refuse_errno(file, error);
    if (S_ISDIR(status.st_mode))
        return error_set(error, ERROR_CONFIG, "%s: is a folder, not a config; name a YAML file", file->path);
    if (status.st_size > CONFIG_MAX_BYTES)
        return file_refuse_size(file, error);

    FILE *stream = fopen(file->path, "rbe");
    if (!stream)
        return file_refuse_errno(file, error);
    file->text = memory_zeroed(CONFIG_MAX_BYTES + 2, 1);
    file->size = fread(file->text, 1, CONFIG_MAX_BYTES + 1, stream); /* a pipe has no known size */
    bool ok = !ferror(stream) || file_refuse_errno(file, error);
    fclose(stream);
    return ok && (file->size <= CONFIG_MAX_BYTES || file_refuse_size(file, error));
}

/* Frees `folder`, which is as for a setting. */
static bool read_document(config_builder *builder, const document_text *file, char *folder, error *error) {
    reader reader = {.builder = builder, .path = file->path, .folder = folder, .error = error};
    bool ok = document_parse(file, &reader.document, error);
    if (ok) {
        const yaml_node_t *root = yaml_document_get_root_node(&reader.document);
        ok = !root || read_root(&reader, root);
        yaml_document_delete(&reader.document);
    }
    free(folder);
    return ok;
}

bool config_read_file(config_builder *builder, const char *path, error *error) {
    document_text file = {.path = path, .kind = "config"};
    bool ok = file_read(&file, error) && read_document(builder, &file, path_config_folder(path), error);
    free(file.text);
    return ok;
}

bool config_read_text(config_builder *builder, const char *text, error *error) {
    document_text file = {.path = "config text", .kind = "config", .size = strlen(text)};
    if (file.size > CONFIG_MAX_BYTES)
        return file_refuse_size(&file, error);
    file.text = memory_print("%s", text);
    bool ok = read_document(builder, &file, NULL, error);
    free(file.text);
    return ok;
}
