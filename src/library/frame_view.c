#include "library/frame_view.h"

#include <stdlib.h>
#include <string.h>

static size_t size_aligned(size_t size) {
    return (size + SLAMD_ALIGNMENT - 1) / SLAMD_ALIGNMENT * SLAMD_ALIGNMENT;
}

/* Past the capacity it only counts, so that the caller can make room and go again. */
static void *view_take(frame_view *view, size_t size) {
    size_t offset = view->used;
    view->used += size_aligned(size);
    return size > 0 && view->used <= view->capacity ? view->copies + offset : NULL;
}

static const void *view_copy(frame_view *view, const void *items, size_t size) {
    void *copy = items ? view_take(view, size) : NULL;
    return copy ? memcpy(copy, items, size) : NULL;
}

static const void *view_array(frame_view *view, const void *items, size_t size) {
    bool can_borrow = view->borrows && size > 0 && (uintptr_t)items % SLAMD_ALIGNMENT == 0;
    return can_borrow ? items : view_copy(view, items, size);
}

static slamd_keypoints view_keypoints(frame_view *view, const keypoint_set *set) {
    size_t count = set->count, values = count * set->descriptor_length;
    slamd_keypoints keypoints = {.count = set->count, .descriptor_length = set->descriptor_length};
    keypoints.xy = view_array(view, set->xy, count * 2 * sizeof(float));
    keypoints.size = view_array(view, set->size, count * sizeof(float));
    keypoints.angle = view_array(view, set->angle, count * sizeof(float));
    keypoints.response = view_array(view, set->response, count * sizeof(float));
    keypoints.octave = view_array(view, set->octave, count);
    keypoints.laplacian = view_array(view, set->laplacian, count);
    keypoints.descriptors = view_array(view, set->descriptors, values * sizeof(float));
    keypoints.descriptors_i8 = view_array(view, set->descriptors_i8, values);
    keypoints.descriptors_binary = view_array(view, set->descriptors_binary, values);
    return keypoints;
}

static void view_pyramid(frame_view *view, const pair_results *results) {
    for (int side = 0; side < SIDES; side++) {
        for (int i = 0; i < results->level_count; i++) {
            const pyramid_level *from = &results->levels[side][i];
            size_t size = (size_t)from->width * (size_t)from->height * sizeof(float);
            slamd_level *level = &view->levels[side][i];
            *level = (slamd_level){.width = (uint32_t)from->width, .height = (uint32_t)from->height};
            level->intensity = view_array(view, from->intensity, size);
            level->dx = view_array(view, from->dx, size);
            level->dy = view_array(view, from->dy, size);
            view->level_lists[side][i] = level;
        }
    }
    uint32_t right_count = (uint32_t)results_level_count(results, RIGHT);
    view->pyramid = (slamd_pyramid){(uint32_t)results->level_count, right_count, view->level_lists[LEFT],
                                    right_count ? view->level_lists[RIGHT] : NULL};
}

static void view_stereo(frame_view *view, const stereo_set *set) {
    size_t count = set->count;
    view->stereo.count = set->count;
    view->stereo.left_index = view_array(view, set->left_index, count * sizeof(uint32_t));
    view->stereo.uvu = view_array(view, set->uvu, count * 3 * sizeof(float));
    view->stereo.xyz = view_array(view, set->xyz, count * 3 * sizeof(float));
}

static void view_tracks(frame_view *view, const track_set *set) {
    view->tracks.count = set->count;
    view->tracks.id = view_copy(view, set->id, set->count * sizeof *set->id);
    view->tracks.uvu = view_copy(view, set->uvu, set->count * sizeof *set->uvu);
    view->tracks.age = view_copy(view, set->age, set->count * sizeof *set->age);
    view->tracks.sigma = view_copy(view, set->sigma, set->count * sizeof *set->sigma);
    view->tracks.v_right = view_copy(view, set->v_right, set->count * sizeof *set->v_right);
}

/* They may be the input's own pixels, which the next frame replaces. */
static void view_images(frame_view *view, const image images[SIDES]) {
    view->images.width = (uint32_t)images[LEFT].width;
    view->images.height = (uint32_t)images[LEFT].height;
    view->images.left = view_copy(view, images[LEFT].pixels, image_bytes(&images[LEFT]));
    view->images.right = view_copy(view, images[RIGHT].pixels, image_bytes(&images[RIGHT]));
}

static void view_imu(frame_view *view, const imu_sample *samples, size_t count) {
    int64_t *time_ns = view_take(view, count * sizeof *time_ns);
    double *gyro = view_take(view, count * sizeof samples->gyro_rad_s);
    double *accel = view_take(view, count * sizeof samples->accel_m_s2);
    for (size_t i = 0; time_ns && gyro && accel && i < count; i++) {
        time_ns[i] = samples[i].time_ns;
        memcpy(gyro + 3 * i, samples[i].gyro_rad_s, sizeof samples->gyro_rad_s);
        memcpy(accel + 3 * i, samples[i].accel_m_s2, sizeof samples->accel_m_s2);
    }
    view->imu = (slamd_imu){(uint32_t)count, time_ns, gyro, accel};
}

static void view_depth(frame_view *view, const disparity_map *map) {
    view->depth = (slamd_depth){(uint32_t)map->width, (uint32_t)map->height,
                                view_array(view, map->values, disparity_map_bytes(map))};
}

static void body_fill(slamd_body *body, const body_estimate *estimate) {
    *body = (slamd_body){.uses_imu = estimate->uses_imu};
    memcpy(body->position, estimate->position, sizeof body->position);
    memcpy(body->orientation, estimate->orientation, sizeof body->orientation);
    memcpy(body->velocity, estimate->velocity, sizeof body->velocity);
    memcpy(body->angular_velocity, estimate->angular_velocity, sizeof body->angular_velocity);
    memcpy(body->velocity_covariance, estimate->velocity_covariance, sizeof body->velocity_covariance);
    if (estimate->uses_imu) {
        memcpy(body->gyro_bias, estimate->gyro_bias, sizeof body->gyro_bias);
        memcpy(body->accel_bias, estimate->accel_bias, sizeof body->accel_bias);
        body->imu_time_offset = estimate->imu_time_offset_s;
    }
}

static void view_pose(frame_view *view, const pose_estimate *estimate) {
    slamd_pose *pose = &view->pose;
    memcpy(pose->position, estimate->position, sizeof pose->position);
    memcpy(pose->orientation, estimate->orientation, sizeof pose->orientation);
    memcpy(pose->covariance, estimate->covariance, sizeof pose->covariance);
    pose->inliers = estimate->inliers;
    pose->segment = estimate->segment;
    pose->is_lost = estimate->is_lost;
    pose->is_keyframe = estimate->is_keyframe;
    body_fill(&view->body, &estimate->body);
    pose->body = &view->body;
    for (int i = 0; i < estimate->finding_count; i++) {
        const finding *from = &estimate->findings[i];
        view->findings[i] = (slamd_finding){from->code, view_copy(view, from->text, sizeof from->text)};
        view->finding_list[i] = &view->findings[i];
    }
    pose->finding_count = (uint32_t)estimate->finding_count;
    pose->findings = pose->finding_count ? view->finding_list : NULL;
    pose->right_rotation = view_copy(view, estimate->right_rotation, sizeof estimate->right_rotation);
    pose->disparity_offset = estimate->disparity_offset_px;
    pose->lens_error = view_copy(view, estimate->lens_error, sizeof estimate->lens_error);
}

/* A keyframe shares its arrays with the frame's other topics. */
static void view_parts(frame_view *view, const frame_report *report, topic_set topics) {
    const pair_results *results = report->results;
    const motion_results *motion = report->motion;
    bool has_keyframe = topic_in(topics, TOPIC_KEYFRAME);
    unsigned keyframe_outputs = has_keyframe ? results->outputs : 0;
    view->used = 0;
    if (topic_in(topics, TOPIC_FEATURES) || keyframe_outputs & OUTPUT_FEATURES)
        view->keypoints[LEFT] = view_keypoints(view, &results->keypoints[LEFT]);
    if (topic_in(topics, TOPIC_FEATURES))
        view->keypoints[RIGHT] = view_keypoints(view, &results->keypoints[RIGHT]);
    view->features = (slamd_features){&view->keypoints[LEFT], &view->keypoints[RIGHT]};
    if (topic_in(topics, TOPIC_PYRAMID))
        view_pyramid(view, results);
    if (topic_in(topics, TOPIC_STEREO) || keyframe_outputs & OUTPUT_STEREO)
        view_stereo(view, &results->stereo);
    if (topic_in(topics, TOPIC_TRACKS) || has_keyframe)
        view_tracks(view, &motion->tracks);
    if (topic_in(topics, TOPIC_POSE) || has_keyframe)
        view_pose(view, &motion->pose);
    if (has_keyframe) {
        view->keyframe_pose = view->pose;
        memcpy(view->keyframe_pose.covariance, motion->keyframe_covariance, sizeof view->pose.covariance);
        view->keyframe = (slamd_keyframe){motion->keyframe_number, &view->keyframe_pose, &view->tracks,
                                          keyframe_outputs & OUTPUT_FEATURES ? &view->keypoints[LEFT] : NULL,
                                          keyframe_outputs & OUTPUT_STEREO ? &view->stereo : NULL};
    }
    if (topic_in(topics, TOPIC_IMAGES))
        view_images(view, results->images);
    if (topic_in(topics, TOPIC_IMU))
        view_imu(view, report->imu, (size_t)report->imu_count);
    if (topic_in(topics, TOPIC_DEPTH))
        view_depth(view, &results->disparity);
}

bool frame_view_fill(frame_view *view, const frame_report *report, topic_set topics, bool borrows) {
    topics &= topics_from_frame(report);
    view->borrows = borrows;
    view_parts(view, report, topics);
    if (view->used > view->capacity) {
        size_t capacity = 2 * view->used; /* sizes vary from frame to frame; untouched pages cost nothing */
        free(view->copies);
        view->copies = aligned_alloc(SLAMD_ALIGNMENT, capacity);
        view->capacity = view->copies ? capacity : 0;
        if (!view->copies)
            return false;
        view_parts(view, report, topics);
    }
    view->frame = (slamd_frame){
        .index = report->index,
        .time_ns = report->time_ns,
        .topics = topics,
        .features = topic_in(topics, TOPIC_FEATURES) ? &view->features : NULL,
        .pyramid = topic_in(topics, TOPIC_PYRAMID) ? &view->pyramid : NULL,
        .stereo = topic_in(topics, TOPIC_STEREO) ? &view->stereo : NULL,
        .tracks = topic_in(topics, TOPIC_TRACKS) ? &view->tracks : NULL,
        .pose = topic_in(topics, TOPIC_POSE) ? &view->pose : NULL,
        .keyframe = topic_in(topics, TOPIC_KEYFRAME) ? &view->keyframe : NULL,
        .images = topic_in(topics, TOPIC_IMAGES) ? &view->images : NULL,
        .imu = topic_in(topics, TOPIC_IMU) ? &view->imu : NULL,
        .depth = topic_in(topics, TOPIC_DEPTH) ? &view->depth : NULL,
    };
    return true;
}
