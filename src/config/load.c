/* Loads a config: the defaults, the file, the environment and the command line, in that order. */
#include "config/config.h"

#include <ctype.h>
#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <uv.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/split_names.h"
#include "config/paths.h"
#include "config/read.h"

#define MAX_USUAL_BASELINE_M 5.0

static bool override_apply(config_builder *builder, const config_override *override, error *error) {
    const char *where = override->origin ? override->origin : "--set";
    const config_key *key = key_find(override->key, where, error);
    return key && value_set_text(builder, key, override->value, where, error);
}

static bool file_apply(config_builder *builder, const char *name, error *error) {
    config *config = builder->config;
    config->file = path_find_config(name, error);
    if (!config->file)
        return false;
    const char *slash = strrchr(name, '/');
    config->name = memory_print("%s", slash ? slash + 1 : name);
    char *extension = strrchr(config->name, '.');
    if (extension && extension != config->name)
        *extension = '\0';
    return config_read_file(builder, config->file, error);
}

/* libuv follows the affinity mask from 1.44 on, and later versions the cgroup's quota too. */
static int threads_available(void) {
#if UV_VERSION_HEX >= 0x012c00
    int count = (int)uv_available_parallelism();
#else
    cpu_set_t cpus;
    int count = sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : 1;
#endif
    return count < CONFIG_MAX_THREADS ? count : CONFIG_MAX_THREADS;
}

static const char *builder_origin(const config_builder *builder, const char *name) {
    error unused;
    return builder->origins[key_find(name, "", &unused) - config_keys];
}

static bool builder_is_from_file(const config_builder *builder, const char *name) {
    const char *origin = builder_origin(builder, name), *file = builder->config->file;
    return origin && file && strncmp(origin, file, strlen(file)) == 0;
}

static bool builder_rig_is_apart_from_input(const config_builder *builder) {
    static const char *const keys[] = {"camera.fx", "camera.fy", "camera.cx", "camera.cy", "camera.baseline"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (!builder_is_from_file(builder, keys[i]))
            return false;
    const camera_settings *camera = &builder->config->camera;
    return !isnan(camera->fx + camera->fy + camera->cx + camera->cy + camera->baseline_m) &&
           builder->config->source.path && !builder_is_from_file(builder, "source.path");
}

/* The number of one or two digits at the end of a name such as cam2, P2 or image_02, or -1. */
static int camera_number(const char *name) {
    const char *end = name + strlen(name), *digits = end;
    while (digits > name && isdigit((unsigned char)digits[-1]))
        digits--;
    return digits < end && end - digits <= 2 ? (int)strtol(digits, NULL, 10) : -1;
}

static bool builder_read_pair(config_builder *builder, error *error) {
    const string_list *pair = &builder->config->camera.pair_names;
    int *numbers = builder->config->camera.pair.sides;
    for (int side = 0; side < pair->count; side++)
        numbers[side] = camera_number(pair->items[side]);
    builder->config->camera.pair.is_set = pair->count > 0;
    builder->config->source.pair = builder->config->camera.pair;
    if (pair->count == 0 ||
        (pair->count == 2 && numbers[0] >= 0 && numbers[1] >= 0 && numbers[0] != numbers[1]))
        return true;
    return error_set(error, ERROR_CONFIG,
                     "%s: 'camera.pair' must name two cameras with different numbers, left first, such as "
                     "[cam2, cam3]",
                     builder_origin(builder, "camera.pair"));
}

/* Patterns name an input by themselves, so they replace the rendered sample. */
static void builder_set_pattern_root(config_builder *builder) {
    config *config = builder->config;
    const source_settings *source = &config->source;
    if (source->path || (!source->left && !source->right && !source->depth))
        return;
    char *dataset = path_of_dataset(config->name);
    bool is_from_file = builder_is_from_file(builder, source->left    ? "source.left"
                                                      : source->right ? "source.right"
                                                                      : "source.depth");
    if (!dataset || access(dataset, F_OK) != 0) {
        char *folder = is_from_file ? path_config_folder(config->file) : NULL;
        config->source.path = path_absolute(".", folder);
        config->source.is_path_implied = true;
        free(folder);
    }
    free(dataset);
}

static bool builder_resolve_features(config_builder *builder, error *error) {
    config *config = builder->config;
    if (!SLAMD_SURF && config->surf.enabled)
        return error_set(error, ERROR_CONFIG,
                         "%s: 'surf.enabled' is true, but this slamd was built without SURF; set it to false "
                         "to use binary features, or rebuild with -DSLAMD_SURF=ON",
                         builder_origin(builder, "surf.enabled"));
    if (!config->binary.enabled)
        return true;
    config->surf.enabled = false;
    if (config->surf.max_features != config->binary.max_features &&
        !builder_origin(builder, "binary.max_features"))
        log_warning("%s: 'surf.max_features' has no effect on binary features; set 'binary.max_features'",
                    builder_origin(builder, "surf.max_features"));
    return true;
}

static bool builder_check_record(config_builder *builder, error *error) {
    const record_settings *record = &builder->config->record;
    if (record->keep_mib > 0 && (record->split_mib == 0 || record->split_mib > record->keep_mib))
        return error_set(
            error, ERROR_CONFIG,
            "%s: 'record.keep_mib' deletes whole files, so it needs a 'record.split_mib' that is no "
            "larger; set that to about a tenth of it",
            builder_origin(builder, "record.keep_mib"));
    if (record->split_mib > 0 && record->path && !split_has_extension(record->path))
        return error_set(
            error, ERROR_CONFIG,
            "%s: with 'record.split_mib', the parts are named after 'record.path', so that must be "
            "a name that ends in .mcap, such as runs/run.mcap",
            builder_origin(builder, "record.path"));
    return true;
}

/* Checks that need each key's final value, so that the command line can correct the file. */
static bool builder_finish(config_builder *builder, error *error) {
    config *config = builder->config;
    if (!builder_resolve_features(builder, error))
        return false;
    if (config->trajectory.path && !config->tracking.enabled)
        return error_set(
            error, ERROR_CONFIG,
            "%s: a trajectory needs poses, but 'tracking.enabled' is false (%s); set that to true, or "
            "leave the trajectory out",
            builder_origin(builder, "trajectory.path"), builder_origin(builder, "tracking.enabled"));
    if (config->source.depth && (config->source.right || config->source.split != SPLIT_NONE))
        return error_set(error, ERROR_CONFIG,
                         "%s: 'source.depth' takes the place of a right image; leave out either that or '%s'",
                         builder_origin(builder, "source.depth"),
                         config->source.right ? "source.right" : "source.split");
    double baseline = config->camera.baseline_m;
    if (baseline > MAX_USUAL_BASELINE_M)
        log_warning(
            "%s: 'camera.baseline' is in metres, and %g m is very wide; if that is millimetres, write %g",
            builder_origin(builder, "camera.baseline"), baseline, baseline / 1000);
    if (!builder_check_record(builder, error) || !builder_read_pair(builder, error))
        return false;
    config->camera.is_apart_from_input = builder_rig_is_apart_from_input(builder);
    builder_set_pattern_root(builder);
    config->start_time = time(NULL);
    if (config->threads == 0)
        config->threads = threads_available();
    return true;
}

static config_builder builder_start(void) {
    config_builder builder = {memory_zeroed(1, sizeof(config)),
                              memory_zeroed(config_key_count, sizeof(char *))};
    for (int i = 0; i < config_key_count; i++)
        value_reset(builder.config, &config_keys[i]);
    return builder;
}

/* `ok` says whether the file could be applied. Frees the builder. */
static config *builder_end(config_builder *builder, bool ok, const config_override *overrides,
                           int override_count, error *error) {
    const char *device = getenv("SLAMD_DEVICE");
    if (ok && device && *device)
        ok = override_apply(builder, &(config_override){"device", device, "SLAMD_DEVICE"}, error);
    for (int i = 0; ok && i < override_count; i++)
        ok = override_apply(builder, &overrides[i], error);
    ok = ok && builder_finish(builder, error);

    for (int i = 0; i < config_key_count; i++)
        free(builder->origins[i]);
    free(builder->origins);
    if (ok)
        return builder->config;
    config_free(builder->config);
    return NULL;
}

config *config_load(const char *file, const config_override *overrides, int override_count, error *error) {
    config_builder builder = builder_start();
    return builder_end(&builder, !file || file_apply(&builder, file, error), overrides, override_count,
                       error);
}

config *config_load_for_library(const char *text_or_file, error *error) {
    config_builder builder = builder_start();
    bool is_text = (!*text_or_file || strpbrk(text_or_file, ":{\n")) && access(text_or_file, F_OK) != 0;
    bool ok =
        is_text ? config_read_text(&builder, text_or_file, error) : file_apply(&builder, text_or_file, error);
    const config_override no_endpoint = {"publish.endpoint", "none", "the library's default"};
    return builder_end(&builder, ok, &no_endpoint, builder_origin(&builder, no_endpoint.key) ? 0 : 1, error);
}

void config_free(config *config) {
    if (!config)
        return;
    for (int i = 0; i < config_key_count; i++)
        value_free(config, &config_keys[i]);
    free(config->file);
    free(config->name);
    free(config);
}
