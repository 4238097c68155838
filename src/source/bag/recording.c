/* One of slamd's own recordings. Its `images` are rectified pairs, and keep their Frame.index and time. An
 * RGB-D camera's have no right side, and go with its `depth`. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/memory.h"
#include "source/bag/contents.h"
#include "source/source_rig.h"
#include "source/times.h"

#define MAX_INDEX (INT64_C(1) << 48)
#define MAX_MISSING_FRAMES (1 << 22) /* each takes an entry in the inventory */

static bool parse_frame(const void *context, byte_view head, stamp *stamp) {
    const recording_codec *codec = context;
    return codec->read_frame(head.bytes, head.size, &stamp->index, &stamp->time_ns) &&
           stamp->index < MAX_INDEX && stamp->time_ns >= -TIME_MAX_NS && stamp->time_ns <= TIME_MAX_NS;
}

/* Times for the frames that were not recorded, so that the rate comes out as it was. */
static void fill_gaps(inventory *inventory) {
    pair_entry *pairs = inventory->pairs;
    for (size_t before = 0, after = 1; after < inventory->pair_count; after++) {
        if (!pairs[after].files[LEFT])
            continue;
        int64_t step_ns = (pairs[after].time_ns - pairs[before].time_ns) / (int64_t)(after - before);
        while (++before < after)
            pairs[before].time_ns = pairs[before - 1].time_ns + step_ns;
    }
}

/* After a seek a frame may have been recorded twice, and plays once. */
static bool index_pairs(const bag *bag, inventory *inventory, error *error) {
    const stamp_list *list = &bag->stamps;
    uint64_t first = UINT64_MAX, last = 0;
    for (size_t i = 0; i < list->count; i++) {
        first = list->stamps[i].index < first ? list->stamps[i].index : first;
        last = list->stamps[i].index > last ? list->stamps[i].index : last;
    }
    /* Each later lap of a loop passes over the frames before the first, too. */
    if (last - (bag->config->source.loop ? 0 : first) >= list->count + MAX_MISSING_FRAMES)
        return error_set(error, ERROR_INPUT,
                         "%s has only %zu of the frames up to %" PRIu64
                         ", and at most %d may be missing; check it with `slamd info`",
                         bag->path, list->count, last, MAX_MISSING_FRAMES);
    inventory->first_index = (int64_t)first;
    inventory->pair_count = last - first + 1;
    inventory->pairs = memory_zeroed(inventory->pair_count, sizeof(pair_entry));
    inventory->has_times = inventory->has_final_pixels = true;
    size_t remaining[SIDES] = {inventory->images[LEFT].count, inventory->images[RIGHT].count};
    for (size_t i = list->count; i-- > 0;) {
        int side = list->stamps[i].side;
        const image_file *file = &inventory->images[side].files[--remaining[side]];
        pair_entry *pair = &inventory->pairs[list->stamps[i].index - first];
        pair->files[side] = file;
        if (!inventory->images[RIGHT].is_depth)
            pair->files[RIGHT] = file;
        pair->time_ns = file->time_ns;
    }
    fill_gaps(inventory);
    return true;
}

typedef struct recorded_pose {
    size_t position; /* in its topic */
    uint64_t index;
    uint32_t segment;
} recorded_pose;

static bool read_pose(const bag *bag, const bag_topic *poses, size_t position, recorded_pose *pose) {
    message_buffer *buffer = bag_reader_acquire(bag->reader, poses->locations[position], false, &(error){0});
    if (!buffer)
        return false;
    pose->position = position;
    bool ok =
        bag->codec->read_segment(buffer->message.bytes, buffer->message.size, &pose->index, &pose->segment);
    bag_reader_release(bag->reader, buffer);
    return ok;
}

/* A seek back to a frame that was recorded before breaks nothing, since that frame plays in its first place.
 * A frame's images follow its pose. */
static void add_break(const bag *bag, const bag_topic *poses, const recorded_pose *pose,
                      inventory *inventory) {
    uint64_t position = pose->index - (uint64_t)inventory->first_index;
    const image_file *file = position < inventory->pair_count ? inventory->pairs[position].files[LEFT] : NULL;
    size_t count = inventory->break_count;
    if (!file ||
        bag_location_compare(&bag->stamps.stamps[file->message].location, &poses->locations[pose->position]) <
            0 ||
        (count && inventory->breaks[count - 1] >= (int64_t)pose->index))
        return;
    inventory->breaks = memory_resize(inventory->breaks, count + 1, sizeof *inventory->breaks);
    inventory->breaks[inventory->break_count++] = (int64_t)pose->index;
}

/* The first pose that can be read, from `position` up to but not including `end`, in either direction. */
static bool find_pose(const bag *bag, const bag_topic *poses, size_t position, size_t end,
                      recorded_pose *pose) {
    for (int64_t i = (int64_t)position; i != (int64_t)end; i += position < end ? 1 : -1)
        if (read_pose(bag, poses, (size_t)i, pose))
            return true;
    return false;
}

/* Segments only rise, so bisection finds where each starts, and a run of one segment costs two reads. */
static void find_breaks(const bag *bag, const bag_topic *poses, inventory *inventory) {
    recorded_pose before, last, middle;
    if (!find_pose(bag, poses, 0, poses->count, &before) ||
        !find_pose(bag, poses, poses->count - 1, before.position, &last))
        return;
    while (before.segment != last.segment) {
        recorded_pose after = last;
        while (after.position - before.position > 1) {
            size_t half = (before.position + after.position) / 2;
            if (!find_pose(bag, poses, half, after.position, &middle) &&
                !find_pose(bag, poses, half, before.position, &middle))
                break;
            *(middle.segment == before.segment ? &before : &after) = middle;
        }
        add_break(bag, poses, &after, inventory);
        before = after;
    }
}

/* By the first of them that can be read. */
static bool lacks_right_images(const bag *bag, const bag_topic *images) {
    bool has_left = false, has_right = false;
    for (size_t i = 0; i < images->count && !has_left; i++) {
        message_buffer *buffer = bag_reader_acquire(bag->reader, images->locations[i], false, &(error){0});
        if (!buffer)
            continue;
        image_raster raster;
        has_left = bag->codec->read_image(buffer->message.bytes, buffer->message.size, LEFT, &raster);
        has_right = bag->codec->read_image(buffer->message.bytes, buffer->message.size, RIGHT, &raster);
        bag_reader_release(bag->reader, buffer);
    }
    return has_left && !has_right;
}

static bool list(bag *bag, inventory *inventory, error *error) {
    const bag_topic *images = topic_index_find_kind(bag_reader_topic_index(bag->reader), KIND_RECORDED_PAIR);
    if (!images)
        return error_set(
            error, ERROR_INPUT,
            "%s is a recording without the `images` topic, so it cannot be the input of a new run. "
            "Record one with --set record.topics=[images,features], or publish this one as it is "
            "with `slamd replay`",
            bag->path);
    bag->topics[LEFT] = bag->topics[RIGHT] = images;
    bag->recorded_focal_baseline = 1;
    bool has_depth = inventory->images[RIGHT].is_depth = lacks_right_images(bag, images);
    if (has_depth)
        bag->topics[RIGHT] = topic_index_find_kind(bag_reader_topic_index(bag->reader), KIND_RECORDED_DEPTH);
    if (!bag->topics[RIGHT])
        return error_set(
            error, ERROR_INPUT,
            "%s has neither right images nor the `depth` topic, so it cannot be the input of a new "
            "run; use the recording as slamd wrote it",
            bag->path);
    if (!stamps_read(bag->reader, bag->topics, has_depth ? SIDES : 1, parse_frame, bag->codec, &bag->stamps,
                     error))
        return false;
    for (size_t i = 0; i < bag->stamps.count; i++)
        bag_list_image(bag, i, &inventory->images[bag->stamps.stamps[i].side]);
    if (!index_pairs(bag, inventory, error))
        return false;
    const bag_topic *poses = topic_index_find_kind(bag_reader_topic_index(bag->reader), KIND_RECORDED_POSE);
    if (poses)
        find_breaks(bag, poses, inventory);
    return true;
}

static bool resolve_rig(bag *bag, const char *image_name, const image sizes[SIDES], rig *rig, error *error) {
    const camera_settings *camera = &bag->config->camera;
    const bag_topic *sessions = topic_index_find_kind(bag_reader_topic_index(bag->reader), KIND_SESSION);
    bool ok = false;
    for (size_t i = 0; !ok && i < sessions->count; i++) { /* all have the same rig */
        message_buffer *buffer = bag_reader_acquire(bag->reader, sessions->locations[i], false, error);
        ok = buffer && bag->codec->read_rig(buffer->message.bytes, buffer->message.size, rig);
        if (buffer)
            bag_reader_release(bag->reader, buffer);
    }
    if (!ok)
        return error_set(error, ERROR_INPUT,
                         "%s: its Sessions are damaged, or have no usable rig; check it with `slamd info`",
                         bag->path);
    rig->has_depth = sizes[RIGHT].format == IMAGE_DISPARITY16;
    bag->recorded_focal_baseline = rig->fx * rig->baseline_m;
    if (camera->calibration.count)
        log_info("camera.calibration is not used, since a recording's images are rectified already");
    return source_rig_apply_keys(camera, "the recorded Session", image_name, sizes, rig, error);
}

static decode_status decode(const bag *bag, byte_view message, const char *name, int side,
                            image_decoder *decoder, image *target, error *error) {
    image_raster raster;
    /* The config may give the rig another baseline, and the depths stay. */
    const inverse_depth recorded = {DISPARITY_SCALE * bag->recorded_focal_baseline, 0, DISPARITY_UNKNOWN};
    if (target->format == IMAGE_DISPARITY16 && bag->codec->read_depth(message.bytes, message.size, &raster))
        return image_decode_inverse_raster(decoder, name, &raster, &recorded, target, error);
    if (target->format == IMAGE_GREY8 && bag->codec->read_image(message.bytes, message.size, side, &raster))
        return image_decode_raster(decoder, name, &raster, target, error);
    error_format(error, ERROR_INPUT, "%s is damaged; check the recording with `slamd info`", name);
    return DECODE_UNREADABLE;
}

const contents contents_recording = {.list = list, .resolve_rig = resolve_rig, .decode = decode};
