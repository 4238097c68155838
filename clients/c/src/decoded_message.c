#include "decoded_message.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "slamd.pb-c.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "arrays are handed on as they were sent");

#define cause_set(error, ...) error_set(error, ERROR_INPUT, __VA_ARGS__)

static bool array_check(const char *name, ProtobufCBinaryData array, uint64_t count, size_t item_bytes,
                        error *error) {
    return (array.len % item_bytes == 0 && array.len / item_bytes == count) ||
           cause_set(error, "%s has %zu bytes, not %" PRIu64 " times %zu", name, array.len, count,
                     item_bytes);
}

static const void *array_items(ProtobufCBinaryData array) {
    return array.len ? array.data : NULL;
}

static bool count_check(const char *name, size_t count, size_t expected, error *error) {
    return count == expected || cause_set(error, "%s has %zu values, not %zu", name, count, expected);
}

/* For a field that may be left out, which gives NULL. */
static bool doubles_view(const char *name, const double *values, size_t count, const double **result,
                         size_t expected, error *error) {
    *result = count ? values : NULL;
    return count == 0 || count_check(name, count, expected, error);
}

static bool doubles_read(const char *name, const double *values, size_t count, double *result,
                         size_t expected, error *error) {
    if (!count_check(name, count, expected, error))
        return false;
    memcpy(result, values, count * sizeof *values);
    return true;
}

static bool rig_read(slamd_rig *rig, const Slamd__V1__Rig *message, error *error) {
    if (!message)
        return cause_set(error, "Session.rig is absent");
    *rig = (slamd_rig){.width = message->width,
                       .height = message->height,
                       .fx = message->fx,
                       .fy = message->fy,
                       .cx = message->cx,
                       .cy = message->cy,
                       .baseline = message->baseline,
                       .rectified_from_left = ROTATION_IDENTITY,
                       .imu_time_offset = message->imu_time_offset,
                       .is_imu_time_offset_fixed = message->is_imu_time_offset_fixed};
    if (!doubles_view("Rig.body_from_left", message->body_from_left, message->n_body_from_left,
                      &rig->body_from_left, 16, error) ||
        !doubles_view("Rig.imu_from_left", message->imu_from_left, message->n_imu_from_left,
                      &rig->imu_from_left, 16, error) ||
        !doubles_view("Rig.imu_noise", message->imu_noise, message->n_imu_noise, &rig->imu_noise, 4, error))
        return false;
    return message->n_rectified_from_left == 0 ||
           doubles_read("Rig.rectified_from_left", message->rectified_from_left,
                        message->n_rectified_from_left, rig->rectified_from_left,
                        COUNT_OF(rig->rectified_from_left), error);
}

static bool session_read(decoded_message *decoded, const Slamd__V1__Session *message, error *error) {
    static const slamd_status STATES[] = {[SESSION_RUNNING] = SLAMD_OK,
                                          [SESSION_FINISHED] = SLAMD_FINISHED,
                                          [SESSION_STOPPED] = SLAMD_STOPPED,
                                          [SESSION_FAILED] = SLAMD_FAILED};
    int state = (int)message->state;
    if (state < SESSION_RUNNING || state > SESSION_FAILED)
        return cause_set(error, "Session.state is %d", state);
    decoded->session = (slamd_session){.state = STATES[state],
                                       .rig = &decoded->rig,
                                       .id = message->id,
                                       .slamd_version = message->slamd_version,
                                       .device = message->device,
                                       .config_yaml = message->config_yaml,
                                       .error = message->error,
                                       .frames_published = message->frames_published,
                                       .frames_skipped = message->frames_skipped};
    for (size_t i = 0; i < message->n_topics; i++)
        decoded->session.topics |= 1U << topic_find(message->topics[i]);
    return rig_read(&decoded->rig, message->rig, error);
}

static bool frame_read(decoded_message *decoded, const Slamd__V1__Frame *message, error *error) {
    if (!message)
        return cause_set(error, "its frame is absent");
    decoded->index = message->index;
    decoded->time_ns = message->time_ns;
    return true;
}

static bool descriptors_check(const Slamd__V1__Keypoints *message, error *error) {
    uint64_t values = (uint64_t)message->count * message->descriptor_length;
    if (message->descriptors.len && message->descriptors_i8.len)
        return cause_set(error, "Keypoints has both descriptors and descriptors_i8");
    if (message->descriptors_binary.len && (message->descriptors.len || message->descriptors_i8.len))
        return cause_set(error, "Keypoints has both descriptors_binary and SURF's descriptors");
    if (message->descriptors_binary.len)
        return array_check("Keypoints.descriptors_binary", message->descriptors_binary, values, 1, error);
    if (message->descriptors_i8.len)
        return array_check("Keypoints.descriptors_i8", message->descriptors_i8, values, 1, error);
    return array_check("Keypoints.descriptors", message->descriptors, values, sizeof(float), error);
}

/* Here and for tracks, a message that is left out is an empty one. */
static bool keypoints_read(slamd_keypoints *keypoints, const Slamd__V1__Keypoints *message, error *error) {
    *keypoints = (slamd_keypoints){0};
    if (!message)
        return true;
    uint32_t count = message->count;
    *keypoints = (slamd_keypoints){.count = count,
                                   .descriptor_length = message->descriptor_length,
                                   .xy = array_items(message->xy),
                                   .size = array_items(message->size),
                                   .angle = array_items(message->angle),
                                   .response = array_items(message->response),
                                   .octave = array_items(message->octave),
                                   .laplacian = array_items(message->laplacian),
                                   .descriptors = array_items(message->descriptors),
                                   .descriptors_i8 = array_items(message->descriptors_i8),
                                   .descriptors_binary = array_items(message->descriptors_binary)};
    return array_check("Keypoints.xy", message->xy, count, 2 * sizeof(float), error) &&
           array_check("Keypoints.size", message->size, count, sizeof(float), error) &&
           array_check("Keypoints.angle", message->angle, count, sizeof(float), error) &&
           array_check("Keypoints.response", message->response, count, sizeof(float), error) &&
           array_check("Keypoints.octave", message->octave, count, 1, error) &&
           array_check("Keypoints.laplacian", message->laplacian, count, 1, error) &&
           descriptors_check(message, error);
}

static bool features_read(decoded_message *decoded, const Slamd__V1__Features *message, error *error) {
    decoded->features = (slamd_features){&decoded->keypoints[LEFT], &decoded->keypoints[RIGHT]};
    return frame_read(decoded, message->frame, error) &&
           keypoints_read(&decoded->keypoints[LEFT], message->left, error) &&
           keypoints_read(&decoded->keypoints[RIGHT], message->right, error);
}

static bool level_read(slamd_level *level, const Slamd__V1__Level *message, error *error) {
    *level = (slamd_level){message->width, message->height, array_items(message->intensity),
                           array_items(message->dx), array_items(message->dy)};
    uint64_t pixels = (uint64_t)level->width * level->height, gradients = level->dx || level->dy ? pixels : 0;
    return array_check("Level.intensity", message->intensity, pixels, sizeof(float), error) &&
           array_check("Level.dx", message->dx, gradients, sizeof(float), error) &&
           array_check("Level.dy", message->dy, gradients, sizeof(float), error);
}

static bool levels_read(message_arena *arena, Slamd__V1__Level *const *messages, size_t count,
                        const slamd_level *const **result, error *error) {
    slamd_level *levels = message_arena_take(arena, count * sizeof *levels);
    const slamd_level **pointers = message_arena_take(arena, count * sizeof(void *));
    if (!levels || !pointers)
        return cause_set(error, "Pyramid has %zu levels", count);
    *result = count ? pointers : NULL;
    for (size_t i = 0; i < count; i++) {
        pointers[i] = &levels[i];
        if (!level_read(&levels[i], messages[i], error))
            return false;
    }
    return true;
}

static bool pyramid_read(decoded_message *decoded, const Slamd__V1__Pyramid *message, error *error) {
    decoded->pyramid = (slamd_pyramid){.left_count = message->n_left, .right_count = message->n_right};
    return frame_read(decoded, message->frame, error) &&
           levels_read(&decoded->arena, message->left, message->n_left, &decoded->pyramid.left, error) &&
           levels_read(&decoded->arena, message->right, message->n_right, &decoded->pyramid.right, error);
}

static bool stereo_read(slamd_stereo *stereo, const Slamd__V1__Stereo *message, error *error) {
    *stereo = (slamd_stereo){message->count, array_items(message->left_index), array_items(message->uvu),
                             array_items(message->xyz)};
    return array_check("Stereo.left_index", message->left_index, stereo->count, sizeof(uint32_t), error) &&
           array_check("Stereo.uvu", message->uvu, stereo->count, 3 * sizeof(float), error) &&
           array_check("Stereo.xyz", message->xyz, stereo->count, 3 * sizeof(float), error);
}

bool stereo_check_indices(const slamd_stereo *stereo, const slamd_keypoints *left, error *error) {
    for (uint32_t i = 0; i < stereo->count; i++)
        if (stereo->left_index[i] >= left->count)
            return cause_set(error, "Stereo.left_index points past the %" PRIu32 " keypoints", left->count);
    return true;
}

static bool tracks_read(slamd_tracks *tracks, const Slamd__V1__Tracks *message, error *error) {
    *tracks = (slamd_tracks){0};
    if (!message)
        return true;
    *tracks = (slamd_tracks){message->count,
                             array_items(message->id),
                             array_items(message->uvu),
                             array_items(message->age),
                             array_items(message->sigma),
                             array_items(message->v_right)};
    return array_check("Tracks.id", message->id, tracks->count, sizeof(uint64_t), error) &&
           array_check("Tracks.uvu", message->uvu, tracks->count, 3 * sizeof(float), error) &&
           array_check("Tracks.age", message->age, tracks->count, sizeof(uint32_t), error) &&
           (!tracks->sigma ||
            array_check("Tracks.sigma", message->sigma, tracks->count, 3 * sizeof(float), error)) &&
           (!tracks->v_right ||
            array_check("Tracks.v_right", message->v_right, tracks->count, sizeof(float), error));
}

static bool body_read(slamd_body *body, const Slamd__V1__Body *message, error *error) {
    *body = (slamd_body){.uses_imu = message->uses_imu, .imu_time_offset = message->imu_time_offset};
    return doubles_read("Body.position", message->position, message->n_position, body->position,
                        COUNT_OF(body->position), error) &&
           doubles_read("Body.orientation", message->orientation, message->n_orientation, body->orientation,
                        COUNT_OF(body->orientation), error) &&
           doubles_read("Body.velocity", message->velocity, message->n_velocity, body->velocity,
                        COUNT_OF(body->velocity), error) &&
           doubles_read("Body.angular_velocity", message->angular_velocity, message->n_angular_velocity,
                        body->angular_velocity, COUNT_OF(body->angular_velocity), error) &&
           doubles_read("Body.velocity_covariance", message->velocity_covariance,
                        message->n_velocity_covariance, body->velocity_covariance,
                        COUNT_OF(body->velocity_covariance), error) &&
           (!body->uses_imu || (doubles_read("Body.gyro_bias", message->gyro_bias, message->n_gyro_bias,
                                             body->gyro_bias, COUNT_OF(body->gyro_bias), error) &&
                                doubles_read("Body.accel_bias", message->accel_bias, message->n_accel_bias,
                                             body->accel_bias, COUNT_OF(body->accel_bias), error)));
}

static bool findings_read(decoded_message *decoded, const Slamd__V1__Pose *message, error *error) {
    size_t count = message->n_findings;
    slamd_finding *findings = message_arena_take(&decoded->arena, count * sizeof *findings);
    const slamd_finding **pointers = message_arena_take(&decoded->arena, count * sizeof(void *));
    if (!findings || !pointers)
        return cause_set(error, "Pose has %zu findings", count);
    for (size_t i = 0; i < count; i++) {
        findings[i] = (slamd_finding){message->findings[i]->code, message->findings[i]->text};
        pointers[i] = &findings[i];
    }
    decoded->pose.finding_count = (uint32_t)count;
    decoded->pose.findings = count ? pointers : NULL;
    return true;
}

static bool pose_read(decoded_message *decoded, const Slamd__V1__Pose *message, error *error) {
    slamd_pose *pose = &decoded->pose;
    if (!message)
        return cause_set(error, "Keyframe.pose is absent");
    *pose = (slamd_pose){.inliers = message->inliers,
                         .segment = message->segment,
                         .is_lost = message->state == SLAMD__V1__POSE__STATE__LOST,
                         .is_keyframe = message->is_keyframe,
                         .body = message->body ? &decoded->body : NULL,
                         .disparity_offset = message->disparity_offset};
    if (!doubles_read("Pose.position", message->position, message->n_position, pose->position,
                      COUNT_OF(pose->position), error) ||
        !doubles_read("Pose.orientation", message->orientation, message->n_orientation, pose->orientation,
                      COUNT_OF(pose->orientation), error) ||
        !doubles_read("Pose.covariance", message->covariance, message->n_covariance, pose->covariance,
                      COUNT_OF(pose->covariance), error) ||
        !doubles_view("Pose.right_rotation", message->right_rotation, message->n_right_rotation,
                      &pose->right_rotation, 3, error) ||
        !doubles_view("Pose.lens_error", message->lens_error, message->n_lens_error, &pose->lens_error, 5,
                      error) ||
        (message->body && !body_read(&decoded->body, message->body, error)) ||
        !findings_read(decoded, message, error))
        return false;
    if (!isfinite(pose->position[0] + pose->position[1] + pose->position[2]))
        return cause_set(error, "Pose.position is not finite");
    return pose->is_lost || message->state == SLAMD__V1__POSE__STATE__TRACKING ||
           cause_set(error, "Pose.state is %d", (int)message->state);
}

static bool keyframe_read(decoded_message *decoded, const Slamd__V1__Keyframe *message, error *error) {
    slamd_keypoints *keypoints = &decoded->keypoints[LEFT];
    decoded->keyframe =
        (slamd_keyframe){message->number, &decoded->pose, &decoded->tracks,
                         message->keypoints ? keypoints : NULL, message->stereo ? &decoded->stereo : NULL};
    return frame_read(decoded, message->frame, error) && pose_read(decoded, message->pose, error) &&
           tracks_read(&decoded->tracks, message->tracks, error) &&
           keypoints_read(keypoints, message->keypoints, error) &&
           (!message->stereo || stereo_read(&decoded->stereo, message->stereo, error)) &&
           (!message->stereo || !message->keypoints ||
            stereo_check_indices(&decoded->stereo, keypoints, error));
}

static bool images_read(decoded_message *decoded, const Slamd__V1__Images *message, error *error) {
    decoded->images = (slamd_images){message->width, message->height, array_items(message->left),
                                     array_items(message->right)};
    uint64_t pixels = (uint64_t)message->width * message->height;
    return frame_read(decoded, message->frame, error) &&
           array_check("Images.left", message->left, pixels, 1, error) &&
           (!message->right.len || array_check("Images.right", message->right, pixels, 1, error));
}

static bool imu_read(decoded_message *decoded, const Slamd__V1__Imu *message, error *error) {
    decoded->imu = (slamd_imu){message->count, array_items(message->time_ns), array_items(message->gyro),
                               array_items(message->accel)};
    return frame_read(decoded, message->frame, error) &&
           array_check("Imu.time_ns", message->time_ns, message->count, sizeof(int64_t), error) &&
           array_check("Imu.gyro", message->gyro, message->count, 3 * sizeof(double), error) &&
           array_check("Imu.accel", message->accel, message->count, 3 * sizeof(double), error);
}

static bool depth_read(decoded_message *decoded, const Slamd__V1__Depth *message, error *error) {
    decoded->depth = (slamd_depth){message->width, message->height, array_items(message->disparity)};
    uint64_t pixels = (uint64_t)message->width * message->height;
    return frame_read(decoded, message->frame, error) &&
           array_check("Depth.disparity", message->disparity, pixels, sizeof(uint16_t), error);
}

static bool message_read(decoded_message *decoded, const void *message, error *error) {
    switch (decoded->topic) {
    case TOPIC_SESSION:
        return session_read(decoded, message, error);
    case TOPIC_FEATURES:
        return features_read(decoded, message, error);
    case TOPIC_PYRAMID:
        return pyramid_read(decoded, message, error);
    case TOPIC_STEREO:
        return frame_read(decoded, ((const Slamd__V1__Stereo *)message)->frame, error) &&
               stereo_read(&decoded->stereo, message, error);
    case TOPIC_TRACKS:
        return frame_read(decoded, ((const Slamd__V1__Tracks *)message)->frame, error) &&
               tracks_read(&decoded->tracks, message, error);
    case TOPIC_POSE:
        return frame_read(decoded, ((const Slamd__V1__Pose *)message)->frame, error) &&
               pose_read(decoded, message, error);
    case TOPIC_KEYFRAME:
        return keyframe_read(decoded, message, error);
    case TOPIC_IMAGES:
        return images_read(decoded, message, error);
    case TOPIC_IMU:
        return imu_read(decoded, message, error);
    default:
        return depth_read(decoded, message, error);
    }
}

slamd_status message_decode(decoded_message *decoded, topic_id topic, byte_view body, error *error) {
    static const ProtobufCMessageDescriptor *const TYPES[TOPIC_COUNT] = {
        [TOPIC_SESSION] = &slamd__v1__session__descriptor,
        [TOPIC_FEATURES] = &slamd__v1__features__descriptor,
        [TOPIC_PYRAMID] = &slamd__v1__pyramid__descriptor,
        [TOPIC_STEREO] = &slamd__v1__stereo__descriptor,
        [TOPIC_TRACKS] = &slamd__v1__tracks__descriptor,
        [TOPIC_POSE] = &slamd__v1__pose__descriptor,
        [TOPIC_KEYFRAME] = &slamd__v1__keyframe__descriptor,
        [TOPIC_IMAGES] = &slamd__v1__images__descriptor,
        [TOPIC_IMU] = &slamd__v1__imu__descriptor,
        [TOPIC_DEPTH] = &slamd__v1__depth__descriptor,
    };
    if (!message_arena_reset(&decoded->arena, body.size))
        return SLAMD_NO_RESOURCES;
    ProtobufCAllocator allocator = message_arena_allocator(&decoded->arena);
    const void *message = protobuf_c_message_unpack(TYPES[topic], &allocator, body.size, body.bytes);
    decoded->topic = topic;
    bool is_sound = message ? message_read(decoded, message, error) : cause_set(error, "it cannot be parsed");
    return is_sound ? SLAMD_OK : SLAMD_MALFORMED;
}
