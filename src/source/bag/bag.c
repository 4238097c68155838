#include "source/bag/bag.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "source/bag/contents.h"
#include "source/bag/continuity.h"
#include "source/bag/lost_images.h"
#include "source/bag/parts.h"

bool bag_probe(const char *path, const source_settings *settings) {
    return strcmp(settings->layout, BAG_LAYOUT) == 0 ||
           (strcmp(settings->layout, "auto") == 0 && parts_look_like_bag(path));
}

bag *bag_open(const char *path, const config *config, const recording_codec *codec, inventory *inventory,
              error *error) {
    bag_reader *reader = bag_reader_open(path, config->threads, error);
    if (!reader)
        return NULL;
    bool is_recording = codec && topic_index_find_kind(bag_reader_topic_index(reader), KIND_SESSION);
    bag *bag = memory_zeroed(1, sizeof *bag);
    *bag = (struct bag){.path = path,
                        .config = config,
                        .codec = codec,
                        .reader = reader,
                        .inventory = inventory,
                        .contents = is_recording ? &contents_recording : &contents_ros};
    if (bag->contents->list(bag, inventory, error) &&
        (is_recording || parts_have_metadata(path) || continuity_check(bag, error))) {
        lost_images_count(bag, inventory);
        /* A recording that ends with a killed run is as valid here as it is for a replay. */
        inventory->cut_file = is_recording ? NULL : bag_reader_cut_file(reader);
        return bag;
    }
    bag_close(bag);
    return NULL;
}

void bag_close(bag *bag) {
    if (!bag)
        return;
    bag_reader_close(bag->reader);
    free(bag->stamps.stamps);
    free(bag);
}

bool bag_resolve_rig(bag *bag, const char *image_name, const image sizes[SIDES], rig *rig, error *error) {
    return bag->contents->resolve_rig(bag, image_name, sizes, rig, error);
}

bool bag_has_shrunk(const bag *bag, const image_file *file) {
    return bag_reader_has_shrunk(bag->reader, bag->stamps.stamps[file->message].location.file);
}

decode_status bag_read(bag *bag, const image_file *file, int side, image_decoder *decoder, image *target,
                       error *error) {
    message_buffer *buffer =
        bag_reader_acquire(bag->reader, bag->stamps.stamps[file->message].location, false, error);
    if (!buffer) {
        error_format(error, ERROR_INPUT, "%s: cannot read this image: %s; check the bag, or copy it again",
                     file->path, error->message);
        return DECODE_UNREADABLE;
    }
    decode_status status =
        bag->contents->decode(bag, buffer->message, file->path, side, decoder, target, error);
    bag_reader_release(bag->reader, buffer);
    return status;
}
