#include "source/bag/topic_index.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "source/natural.h"

#define MAX_NAME_BYTES 256

static const struct {
    const char *name;
    topic_kind kind;
} types[] = {
    {"sensor_msgs/Image", KIND_IMAGE},
    {"sensor_msgs/msg/Image", KIND_IMAGE},
    {"sensor_msgs/CompressedImage", KIND_COMPRESSED_IMAGE},
    {"sensor_msgs/msg/CompressedImage", KIND_COMPRESSED_IMAGE},
    {"sensor_msgs/CameraInfo", KIND_CAMERA_INFO},
    {"sensor_msgs/msg/CameraInfo", KIND_CAMERA_INFO},
    {"sensor_msgs/Imu", KIND_IMU},
    {"sensor_msgs/msg/Imu", KIND_IMU},
    {"geometry_msgs/Transform", KIND_TRANSFORM},
    {"geometry_msgs/msg/Transform", KIND_TRANSFORM},
    {"slamd.v1.Session", KIND_SESSION},
    {"slamd.v1.Images", KIND_RECORDED_PAIR},
    {"slamd.v1.Pose", KIND_RECORDED_POSE},
    {"slamd.v1.Imu", KIND_RECORDED_IMU},
    {"slamd.v1.Depth", KIND_RECORDED_DEPTH},
};

static void topic_free(bag_topic *topic) {
    free(topic->name);
    free(topic->locations);
    free(topic);
}

void topic_index_free(topic_index *topic_index) {
    while (topic_index->count > 0)
        topic_free(topic_index->topics[--topic_index->count]);
}

static bool classify(byte_view type, const char *encoding, bag_topic *topic) {
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (!view_equals(type, types[i].name))
            continue;
        topic->kind = types[i].kind;
        if (topic->kind >= KIND_SESSION)
            return strcmp(encoding, "protobuf") == 0;
        topic->serialisation = strcmp(encoding, "ros1") == 0 ? SERIALISATION_ROS1 : SERIALISATION_CDR;
        return topic->serialisation == SERIALISATION_ROS1 || strcmp(encoding, "cdr") == 0;
    }
    return false;
}

bag_topic *topic_index_topic(topic_index *topic_index, byte_view name, byte_view type, const char *encoding) {
    bag_topic wanted = {0};
    if (!classify(type, encoding, &wanted))
        return NULL;
    char text[MAX_NAME_BYTES];
    view_to_text(name, text, sizeof text);
    for (int i = 0; i < topic_index->count; i++) {
        bag_topic *topic = topic_index->topics[i];
        if (topic->kind == wanted.kind && topic->serialisation == wanted.serialisation &&
            strcmp(topic->name, text) == 0)
            return topic;
    }
    if (topic_index->count == TOPIC_INDEX_MAX_TOPICS)
        return NULL;
    bag_topic *topic = topic_index->topics[topic_index->count++] = memory_zeroed(1, sizeof *topic);
    *topic = wanted;
    topic->name = memory_print("%s", text);
    return topic;
}

void topic_index_add(topic_index *topic_index, bag_topic *topic, bag_location location) {
    if (!topic || topic_index->is_out_of_memory)
        return;
    if (topic->count == topic->capacity) {
        size_t capacity = 2 * topic->capacity + 64;
        bag_location *locations = reallocarray(topic->locations, capacity, sizeof *locations);
        if (!locations) {
            topic_index->is_out_of_memory = true;
            return;
        }
        topic->locations = locations;
        topic->capacity = capacity;
    }
    topic->locations[topic->count++] = location;
}

int bag_location_compare(const bag_location *a, const bag_location *b) {
    if (a->file != b->file)
        return a->file < b->file ? -1 : 1;
    if (a->block != b->block)
        return a->block < b->block ? -1 : 1;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

static int compare_locations(const void *a, const void *b) {
    return bag_location_compare(a, b);
}

static int compare_topics(const void *a, const void *b) {
    return natural_compare((*(bag_topic *const *)a)->name, (*(bag_topic *const *)b)->name);
}

void topic_index_finish(topic_index *topic_index) {
    int kept = 0;
    for (int i = 0; i < topic_index->count; i++) {
        bag_topic *topic = topic_index->topics[i];
        if (topic->count == 0) {
            topic_free(topic);
            continue;
        }
        qsort(topic->locations, topic->count, sizeof *topic->locations, compare_locations);
        topic_index->topics[kept++] = topic;
    }
    topic_index->count = kept;
    qsort(topic_index->topics, (size_t)kept, sizeof(bag_topic *), compare_topics);
}

const bag_topic *topic_index_find_kind(const topic_index *topic_index, topic_kind kind) {
    for (int i = 0; i < topic_index->count; i++)
        if (topic_index->topics[i]->kind == kind)
            return topic_index->topics[i];
    return NULL;
}
