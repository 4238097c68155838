#include "source/bag/realsense.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

static bool is_zero_from(const camera_info *info, int first) {
    for (int i = first; i < info->d_count; i++)
        if (info->d[i] != 0)
            return false;
    return true;
}

/* The SDK always has five coefficients. Its "Modified" and "Inverse" Brown Conrady are other formulas than
 * OpenCV's, unless they are zero. */
void realsense_rename_lens(camera_info *info) {
    char *model = info->distortion_model;
    if (strcmp(model, "Brown Conrady") == 0 || (strstr(model, "Brown Conrady") && is_zero_from(info, 0))) {
        snprintf(model, sizeof info->distortion_model, "plumb_bob");
    } else if (strcmp(model, "Kannala Brandt4") == 0 && info->d_count >= 4 && is_zero_from(info, 4)) {
        snprintf(model, sizeof info->distortion_model, "equidistant");
        info->d_count = 4;
    }
}

/* STREAM/tf/REFERENCE beside STREAM/info/camera_info, or NULL. */
static const bag_topic *find_transform(const topic_index *index, const bag_topic *info) {
    const char *ending = strstr(info->name, REALSENSE_INFO_ENDING);
    if (!ending)
        return NULL;
    char *start = memory_print("%.*s/tf/", (int)(ending - info->name), info->name);
    const bag_topic *found = NULL;
    for (int i = 0; i < index->count && !found; i++)
        if (index->topics[i]->kind == KIND_TRANSFORM && text_after(index->topics[i]->name, start))
            found = index->topics[i];
    free(start);
    return found;
}

static bool read_transform(bag_reader *reader, const bag_topic *topic, pose *stream_from_reference) {
    message_buffer *buffer = bag_reader_acquire(reader, topic->locations[0], false, &(error){0});
    if (!buffer)
        return false;
    bool ok = message_read_transform(buffer->message, topic->serialisation, stream_from_reference);
    bag_reader_release(reader, buffer);
    return ok;
}

bool realsense_read_pose(bag_reader *reader, const bag_topic *const infos[SIDES], pose *left_from_right) {
    const bag_topic *topics[SIDES];
    pose from_reference[SIDES];
    for (int side = 0; side < SIDES; side++) {
        topics[side] = find_transform(bag_reader_topic_index(reader), infos[side]);
        if (!topics[side] || !read_transform(reader, topics[side], &from_reference[side]))
            return false;
    }
    pose reference_from_right = pose_inverse(&from_reference[RIGHT]);
    *left_from_right = pose_multiply(&from_reference[LEFT], &reference_from_right);
    return strcmp(basename(topics[LEFT]->name), basename(topics[RIGHT]->name)) == 0;
}
