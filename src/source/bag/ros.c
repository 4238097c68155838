/* A bag of ROS messages: one or two image topics, paired by their headers' stamps, and perhaps their
 * CameraInfo. */
#include <math.h>

#include "base/clock.h"
#include "base/log.h"
#include "source/bag/contents.h"
#include "source/bag/ros_rig.h"
#include "source/bag/topics.h"
#include "source/clock_steps.h"
#include "source/pairing.h"
#include "source/times.h"

/* A clock that counts from the start of a run does give 0, and then its next stamp is less than this. */
#define NEAR_ZERO_NS (60 * NS_PER_S)

static bool parse_stamp(const void *context, byte_view head, stamp *stamp) {
    const bag *bag = context;
    return message_read_stamp(head, bag->topics[stamp->side]->serialisation, &stamp->time_ns);
}

static bool are_copies(const void *context, const image_file *a, const image_file *b) {
    const bag *bag = context;
    return stamps_are_copies(bag->reader, &bag->stamps.stamps[a->message], &bag->stamps.stamps[b->message]);
}

static bool list_side(const bag *bag, int side, image_list *list, error *error) {
    const stamp *stamps = bag->stamps.stamps, *first = NULL;
    size_t count = 0;
    bool differ = false, zero_is_a_time = false;
    for (size_t i = 0; i < bag->stamps.count; i++) {
        if (stamps[i].side != side)
            continue;
        count++;
        first = first ? first : &stamps[i];
        differ |= stamps[i].time_ns != first->time_ns;
        zero_is_a_time |= stamps[i].time_ns != 0 && stamps[i].time_ns < NEAR_ZERO_NS;
    }
    if (count > 1 && !differ)
        return error_set(
            error, ERROR_INPUT,
            "%s: the header stamps of %s are all %s, so its images cannot be paired or timed; have "
            "the camera's driver fill in header.stamp, or rewrite the bag with stamps",
            bag->path, bag->topics[side]->name, first->time_ns ? "the same" : "zero");
    for (size_t i = 0; i < bag->stamps.count; i++)
        if (stamps[i].side == side && (stamps[i].time_ns != 0 || zero_is_a_time || count == 1))
            bag_list_image(bag, i, list);
    if (list->count < count)
        log_warning("leaving out %zu of the %zu images of %s, whose header stamps are zero",
                    count - list->count, count, bag->topics[side]->name);
    clock_steps_drop_copies(list, are_copies, bag);
    return times_check_repeats(bag->topics[side]->name, &list->files->time_ns, list->count,
                               sizeof *list->files, error);
}

static bool has_only_zero_stamps(const stamp_list *list, int side) {
    size_t count = 0;
    for (size_t i = 0; i < list->count; i++) {
        if (list->stamps[i].side == side && list->stamps[i].time_ns != 0)
            return false;
        count += list->stamps[i].side == side;
    }
    return count > 1;
}

/* Both sides change, so that they keep one clock. False if neither needs it. */
static bool replace_zero_stamps(bag *bag) {
    stamp_list *list = &bag->stamps;
    int side = has_only_zero_stamps(list, LEFT) ? LEFT : RIGHT;
    if (!has_only_zero_stamps(list, side) ||
        stamp_arrival_ns(list->stamps) == stamp_arrival_ns(&list->stamps[list->count - 1]))
        return false;
    log_warning("the header stamps of %s are all zero, so the images are paired and timed by their times of "
                "arrival, which are less exact; have the camera's driver fill in header.stamp",
                bag->topics[side]->name);
    for (size_t i = 0; i < list->count; i++)
        list->stamps[i].time_ns = stamp_arrival_ns(&list->stamps[i]);
    return true;
}

static bool list(bag *bag, inventory *inventory, error *error) {
    const source_settings *settings = &bag->config->source;
    if (!topics_choose_images(bag_reader_topic_index(bag->reader), bag->config, bag->path, bag->topics,
                              &inventory->images[RIGHT].is_depth, error))
        return false;
    bool is_split = settings->split != SPLIT_NONE;
    if (is_split)
        log_info("both images are in %s", bag->topics[LEFT]->name);
    else
        log_info("the left images are %s, and the %s ones %s", bag->topics[LEFT]->name,
                 image_list_name(&inventory->images[RIGHT], RIGHT), bag->topics[RIGHT]->name);
    if (!stamps_read(bag->reader, bag->topics, is_split ? 1 : SIDES, parse_stamp, bag, &bag->stamps, error))
        return false;
    bool uses_arrival = replace_zero_stamps(bag);
    image_list *images = inventory->images;
    if (!list_side(bag, LEFT, &images[LEFT], error) ||
        (!is_split && !list_side(bag, RIGHT, &images[RIGHT], error)))
        return false;
    for (size_t i = 0; is_split && i < images[LEFT].count; i++)
        bag_list_image(bag, images[LEFT].files[i].message, &images[RIGHT]);
    /* Partners arrive one after the other, however well the cameras are synchronised. */
    double tolerance_ms = settings->pair_tolerance_ms;
    if (uses_arrival && isnan(tolerance_ms))
        tolerance_ms = (double)pairing_period_ns(inventory) / 2 / NS_PER_MS;
    return pairing_by_arrival(inventory, tolerance_ms, error);
}

static decode_status decode(const bag *bag, byte_view message, const char *name, int side,
                            image_decoder *decoder, image *target, error *error) {
    const bag_topic *topic = bag->topics[side];
    return topic->kind == KIND_IMAGE
               ? message_read_image(message, topic->serialisation, decoder, name, target, error)
               : message_read_compressed_image(message, topic->serialisation, decoder, name, target, error);
}

const contents contents_ros = {.list = list, .resolve_rig = ros_resolve_rig, .decode = decode};
