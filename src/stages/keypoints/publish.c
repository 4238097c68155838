/* Brings described keypoints into a pair's results. */
#include "stages/keypoints/stage.h"

published_keypoints keypoints_place_published(placement *placement, int side) {
    const config *config = &placement->plan->config;
    region *exchange = &placement->exchange;
    size_t count = (size_t)keypoint_capacity(placement->plan);
    keypoint_set *set = &placement->results.keypoints[side];
    set->xy = region_take(exchange, count, 2 * sizeof(float));
    set->size = region_take(exchange, count, sizeof(float));
    set->angle = region_take(exchange, count, sizeof(float));
    set->response = region_take(exchange, count, sizeof(float));
    set->octave = region_take(exchange, count, 1);
    set->laplacian = region_take(exchange, count, 1);
    void *descriptors = region_take(exchange, count, config_descriptor_bytes(config));
    bool is_binary = config_features(config) == FEATURES_BINARY;
    set->descriptor_length = is_binary ? BINARY_DESCRIPTOR_BYTES : (uint32_t)config->surf.length;
    if (is_binary)
        set->descriptors_binary = descriptors;
    else if (config->surf.descriptors == DESCRIPTORS_INT8)
        set->descriptors_i8 = descriptors;
    else
        set->descriptors = descriptors;
    return (published_keypoints){set->xy,          set->size,           set->angle,
                                 set->response,    set->octave,         set->laplacian,
                                 set->descriptors, set->descriptors_i8, set->descriptors_binary};
}

int keypoints_most_kept(const job *job) {
    const keypoint_lists *sides = keypoint_buffers_of(job->host)->sides;
    return int_max((int)*sides[LEFT].published_count, (int)*sides[RIGHT].published_count);
}

void keypoints_publish(const job *job, int side, float (*size_px)(const keypoint *point)) {
    const keypoint_lists *lists = &keypoint_buffers_of(job->host)->sides[side];
    const keypoint_set *set = &job->host->results.keypoints[side];
    for (size_t i = 0; i < *lists->published_count; i++) {
        const keypoint *point = &lists->points[i];
        set->xy[2 * i] = point->x;
        set->xy[2 * i + 1] = point->y;
        set->size[i] = size_px(point);
        set->response[i] = point->response;
        set->octave[i] = point->octave;
        set->laplacian[i] = point->laplacian;
    }
}

/* From `start` to the end of the set's first `count` descriptors, which lie after its other arrays. */
static size_t bytes_up_to(const void *start, const keypoint_set *set, size_t count) {
    return bytes_between(start, keypoint_set_descriptor(set, count));
}

/* Up to a few megabytes, downloading all the room for keypoints is quicker than first asking how much of it
 * is used. Returns that room's size, or else 0. */
static size_t bytes_to_download_whole(const job *job) {
    const keypoint_set *sets = job->device->results.keypoints;
    size_t bytes = bytes_up_to(sets[LEFT].xy, &sets[RIGHT], (size_t)keypoint_capacity(job->plan));
    return bytes <= 4 << 20 ? bytes : 0;
}

void keypoints_download(job *job) {
    job_download(job, job->device->results.keypoints[LEFT].xy, bytes_to_download_whole(job));
}

void keypoints_download_rest(job *job) {
    if (!(job->outputs & OUTPUT_FEATURES) || bytes_to_download_whole(job))
        return;
    for (int side = 0; side < SIDES; side++) {
        const keypoint_set *set = &job->device->results.keypoints[side];
        job_download(job, set->xy, bytes_up_to(set->xy, set, job->host->results.keypoints[side].count));
    }
}

static const char *keypoints_difference(const keypoint_set *a, const keypoint_set *b) {
    size_t count = a->count, floats = count * sizeof(float);
    if (bytes_differ(a->xy, b->xy, 2 * floats) || bytes_differ(a->size, b->size, floats) ||
        bytes_differ(a->response, b->response, floats) || bytes_differ(a->octave, b->octave, count) ||
        bytes_differ(a->laplacian, b->laplacian, count))
        return "keypoints";
    if (bytes_differ(a->angle, b->angle, floats))
        return "angles";
    if (bytes_differ(keypoint_set_descriptor(a, 0), keypoint_set_descriptor(b, 0),
                     count * keypoint_set_descriptor_bytes(a)))
        return "descriptors";
    return NULL;
}

const char *keypoints_compare(comparison *comparison) {
    const keypoint_set *a = comparison->results[0]->keypoints, *b = comparison->results[1]->keypoints;
    const char *difference = keypoints_difference(&a[LEFT], &b[LEFT]);
    return difference ? difference : keypoints_difference(&a[RIGHT], &b[RIGHT]);
}
