#include "source/source.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "base/memory.h"
#include "config/paths.h"
#include "source/bag/bag.h"
#include "source/depth_input.h"
#include "source/imu/imu_input.h"
#include "source/layouts/layout.h"
#include "source/range.h"
#include "source/sample/sample.h"
#include "source/source_rig.h"
#include "source/stream/stream.h"
#include "source/timeline.h"

struct source {
    const config *config;
    source_info info;
    char *path;          /* where the dataset is, or where it would be */
    inventory inventory; /* for the rendered sample, pairs without files */
    sample *sample;      /* NULL for a dataset */
    bag *bag;            /* NULL unless the inventory's images are its messages */
    stream *stream;
    timeline timeline;
    imu_log imu;
};

typedef enum probe_result { PROBE_GOOD, PROBE_UNREADABLE, PROBE_REFUSED } probe_result;

static int64_t smaller(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static const pair_entry *entry_at(const source *source, int64_t index) {
    static const pair_entry unrecorded = {0};
    int64_t position = index % source->info.pair_count - source->inventory.first_index;
    return position < 0 ? &unrecorded : &source->inventory.pairs[position];
}

/* If `target` has no pixels, this only sets its size. */
static decode_status read_image(const source *source, const pair_entry *pair, int side,
                                image_decoder *decoder, image *target, error *error) {
    const image_file *file = pair->files[side];
    if (source->bag)
        return bag_read(source->bag, file, side, decoder, target, error);
    return target->pixels ? image_decode(decoder, file->path, target, error)
                          : image_read_size(decoder, file->path, &target->width, &target->height, error);
}

int64_t source_time_ns(const source *source, int64_t index) {
    uint64_t lap = (uint64_t)(index / source->info.pair_count);
    return (int64_t)((uint64_t)entry_at(source, index)->time_ns + lap * source->timeline.lap_ns);
}

uint64_t source_stretch(const source *source, int64_t index) {
    return timeline_stretch(&source->inventory, index);
}

static bool has_both_files(const source *source, const pair_entry *pair, error *error) {
    const image_file *const *files = pair->files;
    if (files[LEFT] && files[RIGHT])
        return true;
    if (!error)
        return false;
    int side = files[LEFT] ? LEFT : RIGHT;
    if (!files[side])
        return error_set(error, ERROR_INPUT, "both of its images are missing from %s", source->path);
    return error_set(error, ERROR_INPUT, "%s has no %s partner", files[side]->path,
                     image_list_name(&source->inventory.images[!side], !side));
}

bool source_is_paired(const source *source, int64_t index, error *error) {
    return source->sample || has_both_files(source, entry_at(source, index), error);
}

decode_status source_read(const source *source, image_decoder *decoder, int64_t index, int side,
                          const image *target, error *error) {
    image view = *target;
    if (!source->sample)
        return read_image(source, entry_at(source, index), side, decoder, &view, error);
    sample_render(source->sample, index % source->info.pair_count, side, target);
    return DECODE_OK;
}

decode_status source_read_split(const source *source, image_decoder *decoder, splitter *splitter,
                                int64_t index, const image images[SIDES], raw_image raws[SIDES],
                                error *error) {
    const pair_entry *pair = entry_at(source, index);
    if (!has_both_files(source, pair, error) || !splitter_reserve(splitter, images, error))
        return DECODE_UNREADABLE;
    image_decoder_set_raw(decoder, &splitter->raw);
    decode_status status = read_image(source, pair, LEFT, decoder, &splitter->whole, error);
    return status == DECODE_OK && !splitter_cut(splitter, images, raws, error) ? DECODE_UNREADABLE : status;
}

bool source_has_vanished(const source *source, int64_t index, int side) {
    const image_file *file = entry_at(source, index)->files[side];
    /* A link that leads nowhere may have been so from the start. */
    return source->bag ? bag_has_shrunk(source->bag, file) : lstat(file->path, &(struct stat){0}) != 0;
}

static void resolve_times(source *source, double rate_hz) {
    source->timeline = timeline_resolve(&source->inventory, rate_hz);
    source->info.rate_hz = source->timeline.rate_hz;
}

static bool select_pairs(source *source, error *error) {
    source_info *info = &source->info;
    info->has_final_pixels = source->sample || source->inventory.has_final_pixels;
    info->pair_count = source->inventory.first_index + (int64_t)source->inventory.pair_count;
    if (!range_select(&source->config->source, source->inventory.first_index, info, error))
        return false;
    for (int64_t i = 0; i < info->selected_count; i++)
        info->unpaired_count += !source_is_paired(source, info->first_index + i, NULL);
    return true;
}

static probe_result probe_pixels(const source *source, const pair_entry *pair, int side,
                                 image_decoder *decoder, image size, error *error) {
    size.pixels = malloc(image_bytes(&size));
    if (!size.pixels) {
        error_format(error, ERROR_INPUT, "no memory for a %dx%d image; use smaller ones", size.width,
                     size.height);
        return PROBE_REFUSED;
    }
    decode_status status = read_image(source, pair, side, decoder, &size, error);
    free(size.pixels);
    return status == DECODE_OK ? PROBE_GOOD : status == DECODE_UNSUPPORTED ? PROBE_REFUSED : PROBE_UNREADABLE;
}

static bool resolve_rig(source *source, const char *image_path, const image sizes[SIDES], error *error) {
    rig *rig = &source->info.rig;
    return source->bag ? bag_resolve_rig(source->bag, image_path, sizes, rig, error)
                       : source_rig_for_dataset(&source->config->camera, &source->inventory, source->path,
                                                image_path, sizes, rig, error) &&
                             layout_check_rig(&source->inventory, &source->config->camera, rig, error);
}

static bool resolve_split_rig(source *source, const char *image_path, image size, error *error) {
    char *name = memory_print("each side of %s", image_path);
    bool ok = split_halve(source->config->source.split, image_path, &size, error) &&
              resolve_rig(source, name, (image[]){size, size}, error);
    free(name);
    return ok;
}

static bool resolve_unequal_rig(source *source, const pair_entry *pair, const image sizes[SIDES],
                                error *error) {
    return resolve_rig(source, pair->files[LEFT]->path, sizes, error) ||
           error_set(error, error->code, "%s is %dx%d, unlike its left partner, and %s",
                     pair->files[RIGHT]->path, sizes[RIGHT].width, sizes[RIGHT].height, error->message);
}

/* Sizes are judged by the headers, before any pixel is read. The first good pair decides the rig. */
static probe_result probe_pair(source *source, const pair_entry *pair, image_decoder *decoder, error *error) {
    bool has_depth = source->inventory.images[RIGHT].is_depth;
    image sizes[SIDES] = {[RIGHT].format = has_depth ? IMAGE_DISPARITY16 : IMAGE_GREY8};
    for (int side = 0; side < SIDES; side++) {
        decode_status status = read_image(source, pair, side, decoder, &sizes[side], error);
        if (status != DECODE_OK)
            return status == DECODE_UNREADABLE ? PROBE_UNREADABLE : PROBE_REFUSED;
    }
    if (has_depth && !depth_input_check_size(pair->files[RIGHT]->path, sizes, error))
        return PROBE_REFUSED;
    bool is_unequal = sizes[LEFT].width != sizes[RIGHT].width || sizes[LEFT].height != sizes[RIGHT].height;
    if (is_unequal && !resolve_unequal_rig(source, pair, sizes, error))
        return PROBE_REFUSED;
    for (int side = 0; side < SIDES; side++) {
        probe_result result = probe_pixels(source, pair, side, decoder, sizes[side], error);
        if (result != PROBE_GOOD)
            return result;
    }
    const char *path = pair->files[LEFT]->path;
    bool ok = source->info.is_split ? resolve_split_rig(source, path, sizes[LEFT], error)
                                    : is_unequal || resolve_rig(source, path, sizes, error);
    return ok ? PROBE_GOOD : PROBE_REFUSED;
}

static bool probe_first_readable(source *source, error *failure) {
    int64_t first = source->info.first_index;
    int64_t count = smaller(source->info.end_index - first, source->info.pair_count);
    image_decoder *decoder = image_decoder_open(source->config->source.bit_depth);
    image_decoder_set_depth_units(decoder, (depth_units){1, 1, 1}); /* the rig is not known yet */
    probe_result result = PROBE_UNREADABLE;
    error latest;
    for (int64_t i = 0; i < count && result == PROBE_UNREADABLE; i++) {
        const pair_entry *pair = entry_at(source, first + i);
        if (has_both_files(source, pair, &latest))
            result = probe_pair(source, pair, decoder, &latest);
        if (result == PROBE_REFUSED || (result == PROBE_UNREADABLE && i == 0))
            *failure = latest;
    }
    image_decoder_close(decoder);
    if (result == PROBE_UNREADABLE)
        return error_set(failure, ERROR_INPUT,
                         "no readable pair among the %" PRId64 " to play in %s; the first: %s", count,
                         source->path, failure->message);
    return result == PROBE_GOOD;
}

/* Returns the layout's name, or NULL on failure. */
static const char *take_inventory(source *source, const recording_codec *codec, error *error) {
    const config *config = source->config;
    if (bag_probe(source->path, &config->source)) {
        source->bag = bag_open(source->path, config, codec, &source->inventory, error);
        return source->bag ? BAG_LAYOUT : NULL;
    }
    source_settings settings = config->source;
    settings.pair = source_rig_pair(&config->camera);
    const layout *layout = layout_read(source->path, &settings, &source->inventory, error);
    return layout ? layout->name : NULL;
}

static bool open_dataset(source *source, const recording_codec *codec, error *error) {
    source_info *info = &source->info;
    info->layout = take_inventory(source, codec, error);
    if (!info->layout)
        return false;
    info->path = source->path;
    info->is_split = source->config->source.split != SPLIT_NONE && !source->inventory.has_final_pixels;
    if (!select_pairs(source, error) || !probe_first_readable(source, error))
        return false;
    info->depth_units =
        depth_input_units(&source->config->source, layout_depth_scale(info->layout), &info->rig);
    if (source->inventory.has_final_pixels) /* a recording's depth has been scaled before */
        info->depth_units.floats_per_m = 1;
    resolve_times(source, source->config->source.rate_hz);
    size_t count = source->inventory.pair_count;
    log_info("playing %s (%s): %zu pair%s of %dx%d at %.3g Hz", info->path, info->layout, count,
             count == 1 ? "" : "s", info->rig.width, info->rig.height, info->rate_hz);
    return true;
}

static bool open_sample(source *source, error *error) {
    source_info *info = &source->info;
    info->layout = "sample";
    if (!source_rig_for_sample(&source->config->camera, &info->rig, error))
        return false;
    source->sample = sample_open(&info->rig, error);
    if (!source->sample)
        return false;
    source->inventory.pair_count = (size_t)sample_lap_frames();
    source->inventory.pairs = memory_zeroed(source->inventory.pair_count, sizeof(pair_entry));
    if (!select_pairs(source, error))
        return false;
    resolve_times(source, SAMPLE_RATE_HZ);
    log_info("playing the rendered sample: %" PRId64 " pairs of %dx%d at %d Hz. For real images, give a "
             "dataset's folder%s%s",
             info->pair_count, info->rig.width, info->rig.height, SAMPLE_RATE_HZ,
             source->path ? " or put it in ./" : "", source->path ? source->path : "");
    return true;
}

static bool open_input(source *source, const recording_codec *codec, error *error) {
    const config *config = source->config;
    if (stream_probe(config)) {
        if (config->source.depth)
            return error_set(
                error, ERROR_CONFIG,
                "source.depth is set, but slamd reads no depth from a video or a V4L2 camera; give "
                "folders or a bag, or push the driver's images to libslamd");
        source->stream = stream_open(config, &source->info, error);
        return source->stream != NULL;
    }
    source->path =
        config->source.path ? memory_print("%s", config->source.path) : path_of_dataset(config->name);
    bool on_disk = config->source.path || (source->path && access(source->path, F_OK) == 0);
    return on_disk ? open_dataset(source, codec, error) : open_sample(source, error);
}

static bool open_imu(source *source, error *error) {
    return imu_input_open(&source->config->imu,
                          &(imu_origin){&source->inventory, source->bag, source->sample}, &source->info.rig,
                          &source->imu, error);
}

source *source_open_with(const config *config, const recording_codec *codec, error *error) {
    if (!layout_check_name(config->source.layout, error))
        return NULL;
    source *source = memory_zeroed(1, sizeof *source);
    source->config = config;
    if (open_input(source, codec, error) && open_imu(source, error))
        return source;
    source_close(source);
    return NULL;
}

source *source_open(const config *config, error *error) {
    return source_open_with(config, NULL, error);
}

void source_close(source *source) {
    if (!source)
        return;
    stream_close(source->stream);
    bag_close(source->bag);
    sample_close(source->sample);
    imu_log_free(&source->imu);
    inventory_free(&source->inventory);
    free(source->path);
    free(source);
}

const inventory *source_inventory(const source *source) {
    return &source->inventory;
}

const imu_log *source_imu(const source *source) {
    return &source->imu;
}

stream *source_stream(const source *source) {
    return source->stream;
}

const source_info *source_describe(const source *source) {
    return &source->info;
}
