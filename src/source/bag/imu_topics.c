#include "source/bag/imu_topics.h"

#include <stdlib.h>

#include "base/log.h"
#include "base/memory.h"
#include "camera/camera_names.h"
#include "source/bag/contents.h"

#define MAX_LISTED 8

static bool is_imu(const bag_topic *topic) {
    return topic->kind == KIND_IMU || topic->kind == KIND_RECORDED_IMU;
}

/* A recording keeps the samples of whichever topic the config of its run named. */
static const bag_topic *find_topic(const topic_index *index, const char *wanted, int *count) {
    const bag_topic *found = NULL;
    *count = 0;
    for (int i = 0; i < index->count; i++) {
        const bag_topic *topic = index->topics[i];
        if (is_imu(topic) &&
            (!wanted || topic->kind == KIND_RECORDED_IMU || names_are_one_topic(topic->name, wanted)) &&
            (*count)++ == 0)
            found = topic;
    }
    return found;
}

bool imu_topics_choose(const bag *bag, const char *wanted, const char **topic, error *error) {
    const topic_index *index = bag_reader_topic_index(bag->reader);
    int count, listed = 0;
    const bag_topic *found = find_topic(index, wanted, &count);
    *topic = found ? found->name : NULL;
    if (wanted ? count > 0 : count <= 1)
        return true;
    if (wanted)
        error_format(error, ERROR_CONFIG, "imu.source is '%s', which is no file, and no Imu topic of %s",
                     wanted, bag->path);
    else
        error_format(error, ERROR_CONFIG, "%s has %d Imu topics", bag->path, count);
    for (int i = 0; i < index->count && listed < MAX_LISTED; i++)
        if (is_imu(index->topics[i]))
            error_format(error, ERROR_CONFIG, "%s%s %s", error->message,
                         listed++ ? "," : "; set imu.source to one of", index->topics[i]->name);
    return listed ? false
                  : error_set(error, ERROR_CONFIG, "%s, which has none; name a CSV file", error->message);
}

typedef struct ros_scan {
    serialisation serialisation;
    imu_sample *samples; /* one for each message */
    bool *is_whole;
} ros_scan;

static bool parse_ros_message(const void *context, byte_view head, stamp *stamp) {
    const ros_scan *scan = context;
    return message_read_imu(head, scan->serialisation, &scan->samples[stamp->number - 1],
                            &scan->is_whole[stamp->number - 1]);
}

static void replace_zero_stamps(const bag_topic *topic, const stamp_list *stamps, imu_sample *samples) {
    for (size_t i = 0; i < stamps->count; i++)
        if (samples[stamps->stamps[i].number - 1].time_ns != 0)
            return;
    log_warning("the header stamps of %s are all zero, so its samples get their times of arrival",
                topic->name);
    for (size_t i = 0; i < stamps->count; i++)
        samples[stamps->stamps[i].number - 1].time_ns = stamp_arrival_ns(&stamps->stamps[i]);
}

static bool read_ros(bag *bag, const bag_topic *topic, imu_log *log, error *error) {
    ros_scan scan = {topic->serialisation, calloc(topic->count, sizeof(imu_sample)),
                     calloc(topic->count, sizeof(bool))};
    log->samples = scan.samples;
    log->capacity = topic->count;
    stamp_list stamps = {0};
    bool ok = scan.samples && scan.is_whole
                  ? stamps_read(bag->reader, &topic, 1, parse_ros_message, &scan, &stamps, error)
                  : error_out_of_memory(error);
    if (ok && stamps.count > 1)
        replace_zero_stamps(topic, &stamps, scan.samples);
    for (size_t i = 0; ok && i < topic->count; i++)
        if (scan.is_whole[i] && imu_sample_is_usable(&scan.samples[i]))
            log->samples[log->count++] = scan.samples[i];
    free(scan.is_whole);
    free(stamps.stamps);
    if (ok && log->count == 0)
        return error_set(
            error, ERROR_INPUT,
            "%s: no message of %s has both an angular velocity and an acceleration; record a topic that "
            "has both (on a RealSense, set unite_imu_method), and name it in imu.source",
            bag->path, topic->name);
    if (ok && log->count < stamps.count)
        log_warning(
            "leaving out %zu of the %zu messages of %s, which lack an angular velocity or an acceleration",
            stamps.count - log->count, topic->count, topic->name);
    return ok;
}

typedef struct recorded_scan {
    imu_log samples;  /* in the recording's order */
    imu_span *places; /* of each pair's own among those */
    bool *is_seen;
    size_t damaged;
} recorded_scan;

/* A frame that a seek had recorded twice keeps its first samples, as it does its first images. */
static bool scan_recorded_message(const bag *bag, byte_view message, recorded_scan *scan, error *error) {
    uint64_t index;
    size_t count;
    if (!bag->codec->read_frame(message.bytes, message.size, &index, &(int64_t){0}) ||
        !bag->codec->read_imu(message.bytes, message.size, NULL, &count)) {
        scan->damaged++;
        return true;
    }
    uint64_t pair = index - (uint64_t)bag->inventory->first_index;
    if (pair >= bag->inventory->pair_count || scan->is_seen[pair])
        return true;
    imu_sample *samples = memory_zeroed(count + 1, sizeof *samples);
    bool ok = bag->codec->read_imu(message.bytes, message.size, samples, &count);
    size_t start = scan->samples.count;
    for (size_t i = 0; ok && i < count; i++)
        ok = !imu_sample_is_usable(&samples[i]) || imu_log_append(&scan->samples, &samples[i], error);
    free(samples);
    scan->is_seen[pair] = true;
    scan->places[pair] = (imu_span){start, scan->samples.count};
    return ok;
}

/* Each frame gets what it got in the recorded run, whatever the stamps. */
static bool order_by_pair(const inventory *inventory, const recorded_scan *scan, imu_log *log, error *error) {
    log->spans = memory_zeroed(inventory->pair_count, sizeof *log->spans);
    for (size_t pair = 0, least = 0, breaks = 0; pair < inventory->pair_count; pair++) {
        size_t own_start = log->count;
        if (breaks < inventory->break_count &&
            inventory->breaks[breaks] <= inventory->first_index + (int64_t)pair) {
            least = own_start;
            breaks++;
        }
        for (size_t i = scan->places[pair].start; i < scan->places[pair].end; i++)
            if (!imu_log_append(log, &scan->samples.samples[i], error))
                return false;
        size_t start = imu_log_find_start(log, least, log->count, inventory->pairs[pair].time_ns);
        log->spans[pair] = (imu_span){own_start == least ? least : start, log->count};
    }
    return true;
}

static bool read_recorded(bag *bag, const bag_topic *topic, imu_log *log, error *error) {
    size_t pair_count = bag->inventory->pair_count;
    recorded_scan scan = {.places = memory_zeroed(pair_count, sizeof(imu_span)),
                          .is_seen = memory_zeroed(pair_count, sizeof(bool))};
    bool ok = true;
    for (size_t i = 0; ok && i < topic->count; i++) {
        message_buffer *buffer =
            bag_reader_acquire(bag->reader, topic->locations[i], false, &(struct error){0});
        ok = scan_recorded_message(bag, buffer ? buffer->message : (byte_view){(const uint8_t *)"", 0}, &scan,
                                   error);
        if (buffer)
            bag_reader_release(bag->reader, buffer);
    }
    if (scan.damaged)
        log_warning("leaving out %zu unreadable of the %zu messages of topic imu", scan.damaged,
                    topic->count);
    ok = ok && order_by_pair(bag->inventory, &scan, log, error);
    imu_log_free(&scan.samples);
    free(scan.places);
    free(scan.is_seen);
    return ok;
}

bool imu_topics_read(bag *bag, const char *name, imu_log *log, error *error) {
    const bag_topic *topic = find_topic(bag_reader_topic_index(bag->reader), name, &(int){0});
    if (topic->kind == KIND_IMU)
        return read_ros(bag, topic, log, error);
    return bag->contents == &contents_recording
               ? read_recorded(bag, topic, log, error)
               : error_set(error, ERROR_INPUT, "%s has slamd's topic imu, but is not a recording", bag->path);
}
