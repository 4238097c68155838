#include "source/bag/ros_rig.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "camera/camera_names.h"
#include "source/bag/depth_registration.h"
#include "source/bag/info_topics.h"
#include "source/bag/realsense.h"
#include "source/bag/topics.h"
#include "source/source_rig.h"

#define MAX_BASELINE_CHANGE 0.001
#define KITTI_RAW_WIDTH 1392

/* One side's CameraInfo messages, read in the bag's order. */
typedef struct info_reader {
    const bag_topic *topic;
    size_t next;
    camera_info used; /* the one that the rig is made of */
} info_reader;

static const stamp *stamp_of_pair(const bag *bag, size_t index) {
    const image_file *const *files = bag->inventory->pairs[index].files;
    return &bag->stamps.stamps[files[files[LEFT] ? LEFT : RIGHT]->message];
}

/* A stamp alone does not show the order, since latched messages often have none. Nor does a position in the
 * file, since some converters write one topic after another. */
static bool precedes(const bag_location *location, int64_t time_ns, const stamp *image) {
    return bag_location_compare(location, &image->location) < 0 && time_ns < image->time_ns;
}

/* The first and the last pair that play. */
static void played_range(const bag *bag, size_t *first, size_t *last) {
    const source_settings *settings = &bag->config->source;
    size_t end = bag->inventory->pair_count;
    bool is_cut = settings->count > 0 && (size_t)(settings->first + settings->count) <= end;
    *first = (size_t)settings->first < end && (is_cut || !settings->loop) ? (size_t)settings->first : 0;
    *last = is_cut ? (size_t)(settings->first + settings->count) - 1 : end - 1;
}

/* The last message before the first pair, or else the first. A driver may send blank ones until it has loaded
 * its calibration. */
static bool read_first_info(const bag *bag, const stamp *first_pair, info_reader *reader, error *error) {
    const bag_topic *topic = reader->topic;
    bool is_read = false, is_found = false;
    for (; reader->next < topic->count; reader->next++) {
        camera_info info;
        int64_t time_ns;
        if (!info_topic_read(bag, topic, reader->next, false, &info, &time_ns))
            continue;
        is_read = true;
        if (is_found && !precedes(&topic->locations[reader->next], time_ns, first_pair))
            break;
        if (camera_info_is_calibrated(&info)) {
            reader->used = info;
            is_found = true;
        }
    }
    return is_found || error_set(error, ERROR_CONFIG, "%s: %s", topic->name,
                                 is_read ? "K and P are zero, so the camera was not calibrated"
                                         : "its messages are damaged");
}

static bool refuse_change(const bag *bag, const bag_topic *topic, size_t position, int64_t time_ns,
                          error *error) {
    size_t after = 0;
    while (after < bag->inventory->pair_count &&
           !precedes(&topic->locations[position], time_ns, stamp_of_pair(bag, after)))
        after++;
    return error_set(
        error, ERROR_CONFIG,
        "the CameraInfo of %s changes at its message %zu (%s), but a run has one rig. Play the frames "
        "before the change with source.count, and those after it with source.first=%zu",
        topic->name, position + 1, error->message, after);
}

/* The side whose next message comes first, so that each chunk is unpacked once. NULL at the end. */
static info_reader *next_reader(info_reader readers[SIDES]) {
    info_reader *first = NULL;
    for (info_reader *reader = readers; reader < readers + SIDES; reader++)
        if (reader->next < reader->topic->count &&
            (!first || bag_location_compare(&reader->topic->locations[reader->next],
                                            &first->topic->locations[first->next]) < 0))
            first = reader;
    return first;
}

static bool check_unchanged(const bag *bag, info_reader readers[SIDES], size_t last, bool is_rectified,
                            double max_shift_m, error *error) {
    const stamp *last_pair = stamp_of_pair(bag, last);
    bool plays_to_end = last + 1 == bag->inventory->pair_count;
    for (info_reader *reader; (reader = next_reader(readers)); reader->next++) {
        bool is_after =
            bag_location_compare(&reader->topic->locations[reader->next], &last_pair->location) > 0;
        if (is_after && !plays_to_end)
            break;
        camera_info info;
        int64_t time_ns;
        /* A difference is read again with the checksum, since it may be damage. */
        if (info_topic_read(bag, reader->topic, reader->next, true, &info, &time_ns) &&
            camera_info_equals(&reader->used, &info))
            continue;
        if (info_topic_read(bag, reader->topic, reader->next, false, &info, &time_ns) &&
            camera_info_is_calibrated(&info) && !(is_after && time_ns > last_pair->time_ns) &&
            camera_info_has_changed(&reader->used, &info, is_rectified, max_shift_m, error))
            return refuse_change(bag, reader->topic, reader->next, time_ns, error);
    }
    return true;
}

double ros_rig_max_shift_m(double baseline_m, const rig *rig) {
    return isnan(baseline_m) ? MAX_BASELINE_CHANGE * rig->baseline_m : INFINITY;
}

static bool make_rig(const bag *bag, const bag_topic *const topics[SIDES], const calibration_options *options,
                     double baseline_m, bool checks_changes, rig *rig, error *error) {
    size_t first, last;
    played_range(bag, &first, &last);
    info_reader readers[SIDES] = {{.topic = topics[LEFT]}, {.topic = topics[RIGHT]}};
    if (options->has_depth) { /* the depth's own messages are not read */
        readers[RIGHT] = (info_reader){topics[LEFT], .next = topics[LEFT]->count};
        return read_first_info(bag, stamp_of_pair(bag, first), &readers[LEFT], error) &&
               camera_info_make_depth_rig(&readers[LEFT].used, options, rig, error) &&
               (!checks_changes ||
                check_unchanged(bag, readers, last, options->is_rectified, INFINITY, error));
    }
    for (int side = 0; side < SIDES; side++)
        if (!read_first_info(bag, stamp_of_pair(bag, first), &readers[side], error))
            return false;
    camera_info infos[SIDES] = {readers[LEFT].used, readers[RIGHT].used};
    pose left_from_right;
    if (infos[LEFT].p[0] == 0 && realsense_read_pose(bag->reader, topics, &left_from_right)
            ? !camera_info_make_posed_rig(infos, &left_from_right, options, rig, error)
            : !camera_info_make_rig(infos, baseline_m, options, rig, error))
        return false;
    double max_shift_m = ros_rig_max_shift_m(baseline_m, rig);
    return !checks_changes || check_unchanged(bag, readers, last, options->is_rectified, max_shift_m, error);
}

/* CameraInfo that is missing or unusable is a good reason to give the keys. */
static bool check_keys(const bag *bag, const inventory *input, const image sizes[SIDES], error *error) {
    const camera_settings *camera = &bag->config->camera;
    calibration_options options = source_rig_options(camera, input, sizes);
    options.checks_unit = true;
    options.width = options.height = 0;
    const bag_topic *topics[SIDES];
    rig own;
    return !info_topics_choose(bag, sizes, topics, error) || !topics[LEFT] ||
           (!topics[RIGHT] && !options.has_depth) ||
           !make_rig(bag, topics, &options, NAN, false, &own, error) ||
           !source_rig_fits(&own, LEFT, &sizes[LEFT]) ||
           source_rig_check_keys(camera, &own, topics[LEFT]->name, error);
}

/* kitti2bag puts KITTI's rectified images on topics called image_raw, beside the raw cameras' K and D. */
static bool is_rectified(const char *topic, const image *size) {
    return name_is_rectified(topic) || (strstr(topic, "kitti/camera_") && size->width != KITTI_RAW_WIDTH);
}

static bool from_camera_info(const bag *bag, const inventory *input, const char *image_name,
                             const image sizes[SIDES], rig *rig, error *error) {
    const camera_settings *camera = &bag->config->camera;
    const bag_topic *topics[SIDES];
    if (!info_topics_choose(bag, sizes, topics, error))
        return false;
    calibration_options options = source_rig_options(camera, input, sizes);
    if (!topics[LEFT] || (!topics[RIGHT] && !options.has_depth)) {
        source_rig_refuse_missing(camera, options.has_depth, bag->path, error);
        error_format(
            error, ERROR_CONFIG,
            "%s. Found no CameraInfo for %s; source.left_info and source.right_info choose among the "
            "bag's:",
            error->message, bag->topics[topics[LEFT] ? RIGHT : LEFT]->name);
        topics_list_infos(bag_reader_topic_index(bag->reader), error);
        return false;
    }
    if (!make_rig(bag, topics, &options, camera->baseline_m, true, rig, error))
        return error_set(error, ERROR_CONFIG, "%s, %s. To replace the bag's CameraInfo, " ROS_RIG_REPLACEMENT,
                         bag->path, error->message);
    char *origin = options.has_depth ? memory_print("%s", topics[LEFT]->name)
                                     : memory_print("%s and %s", topics[LEFT]->name, topics[RIGHT]->name);
    bool ok = source_rig_apply_keys(camera, origin, image_name, sizes, rig, error);
    free(origin);
    return ok;
}

bool ros_rig_describe_topics(const camera_settings *camera, const char *const topics[SIDES],
                             const image sizes[SIDES], inventory *input, error *error) {
    /* ROS's files describe raw cameras, whichever topic plays. Kalibr's describe the topic that it was run
     * on, and for a RealSense that is image_rect_raw. */
    *input = (inventory){.topics = {topics[LEFT], topics[RIGHT]},
                         .says_rectified = is_rectified(topics[LEFT], &sizes[LEFT])};
    return sizes[RIGHT].format == IMAGE_DISPARITY16 || camera->is_rectified ||
           input->says_rectified == is_rectified(topics[RIGHT], &sizes[RIGHT]) ||
           error_set(error, ERROR_CONFIG,
                     "only one of %s and %s is named as rectified; choose two topics of one kind or, if both "
                     "are rectified, set camera.rectified to true",
                     topics[LEFT], topics[RIGHT]);
}

bool ros_resolve_rig(bag *bag, const char *image_name, const image sizes[SIDES], rig *rig, error *error) {
    const camera_settings *camera = &bag->config->camera;
    inventory input;
    const char *topics[SIDES] = {bag->topics[LEFT]->name, bag->topics[RIGHT]->name};
    bool has_depth = sizes[RIGHT].format == IMAGE_DISPARITY16;
    if ((has_depth && !depth_registration_check(bag, sizes, error)) ||
        !ros_rig_describe_topics(camera, topics, sizes, &input, error))
        return false;
    if (bag->topics[LEFT] == bag->topics[RIGHT]) /* its name is neither camera's */
        input.topics[LEFT] = input.topics[RIGHT] = NULL;
    if (!source_rig_is_configured(camera, has_depth))
        return from_camera_info(bag, &input, image_name, sizes, rig, error);
    return (!source_rig_keys_need_check(camera) || check_keys(bag, &input, sizes, error)) &&
           source_rig_for_dataset(camera, &input, bag->path, image_name, sizes, rig, error);
}
