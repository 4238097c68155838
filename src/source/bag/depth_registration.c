#include "source/bag/depth_registration.h"

#include <string.h>

#include "base/log.h"
#include "source/bag/info_topics.h"

enum { FRAME_ID_BYTES = 128, MAX_INFOS_TRIED = 32 };

static bool read_info(const bag *bag, const bag_topic *topic, camera_info *info) {
    for (size_t i = 0; topic && i < topic->count && i < MAX_INFOS_TRIED; i++)
        if (info_topic_read(bag, topic, i, false, info, &(int64_t){0}) && camera_info_is_calibrated(info))
            return true;
    return false;
}

static bool read_frame_id(const bag *bag, int side, char frame_id[FRAME_ID_BYTES]) {
    const bag_topic *topic = bag->topics[side];
    message_buffer *buffer = bag_reader_acquire(bag->reader, topic->locations[0], false, &(error){0});
    if (!buffer)
        return false;
    bool ok = message_read_frame_id(buffer->message, topic->serialisation, frame_id, FRAME_ID_BYTES);
    bag_reader_release(bag->reader, buffer);
    return ok && *frame_id;
}

static void warn_of_frames(const bag *bag) {
    char ids[SIDES][FRAME_ID_BYTES];
    if (read_frame_id(bag, LEFT, ids[LEFT]) && read_frame_id(bag, RIGHT, ids[RIGHT]) &&
        strcmp(ids[LEFT] + (*ids[LEFT] == '/'), ids[RIGHT] + (*ids[RIGHT] == '/')) != 0)
        log_warning("%s is in the frame %s and %s in %s, so the depth may not be registered to the colour "
                    "image; if it is not, " REGISTRATION_CURE,
                    bag->topics[RIGHT]->name, ids[RIGHT], bag->topics[LEFT]->name, ids[LEFT]);
}

bool depth_registration_check(const bag *bag, const image sizes[SIDES], error *error) {
    const bag_topic *topics[SIDES] = {NULL};
    camera_info infos[SIDES];
    if (info_topics_choose(bag, sizes, topics, error) && read_info(bag, topics[LEFT], &infos[LEFT]) &&
        read_info(bag, topics[RIGHT], &infos[RIGHT]) &&
        !camera_info_is_same_camera(&infos[LEFT], &infos[RIGHT]))
        return error_set(
            error, ERROR_INPUT,
            "%s is not registered to %s, since %s and %s describe different cameras; " REGISTRATION_CURE
            ", and name that topic in source.depth. If only the depth's CameraInfo is wrong, set "
            "source.right_info to the colour camera's",
            bag->topics[RIGHT]->name, bag->topics[LEFT]->name, topics[RIGHT]->name, topics[LEFT]->name);
    if (!bag->config->source.right_info)
        warn_of_frames(bag);
    return true;
}
