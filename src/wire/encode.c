#include "wire/encode.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/utf8.h"
#include "slamd.pb-c.h"
#include "wire/rig_message.h"
#include "wire/unpack.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "arrays go onto the wire as they lie in memory");

static packet *message_pack(const ProtobufCMessage *message, pool *pool) {
    size_t size = protobuf_c_message_get_packed_size(message);
    packet *packet = size <= MESSAGE_MAX_BYTES ? pool_take(pool, size) : NULL;
    if (packet)
        protobuf_c_message_pack(message, packet->bytes);
    return packet;
}

/* Adds what a replay has of its own. */
static packet *session_pack(Slamd__V1__Session message, topic_set topics, const topic_order *order,
                            const session_report *session, pool *pool) {
    char *names[TOPIC_COUNT];
    message.state = (Slamd__V1__Session__State)session->state;
    message.frames_published = session->frames_published;
    message.frames_skipped = session->frames_skipped;
    message.error = utf8_repair(memory_print("%s", session->error ? session->error : ""));
    message.topics = names;
    message.n_topics = 0;
    for (int place = 0; place < TOPIC_COUNT; place++)
        if (topic_in(topics, order->topics[place]))
            names[message.n_topics++] = (char *)TOPICS[order->topics[place]].name;
    packet *packet = message_pack(&message.base, pool);
    free(message.error);
    return packet;
}

packet *session_encode(const char *id, const run_report *run, const session_report *session, pool *pool) {
    rig_message rig;
    rig_to_message(run->rig, &rig);
    Slamd__V1__Session message = SLAMD__V1__SESSION__INIT;
    message.id = (char *)id;
    message.slamd_version = SLAMD_VERSION;
    message.rig = &rig.message;
    message.device = (char *)run->device;
    message.config_yaml = utf8_repair(config_to_yaml(run->config));
    topic_set topics = topics_from_outputs(run->outputs, run->rig->imu.is_present);
    packet *packet = session_pack(message, topics, &SENDING_ORDER, session, pool);
    free(message.config_yaml);
    return packet;
}

packet *session_recode(byte_view recorded, topic_set topics, const session_report *session, pool *pool) {
    Slamd__V1__Session *message = slamd__v1__session__unpack(NULL, recorded.size, recorded.bytes);
    topic_order order = unpack_order(recorded.bytes, recorded.size);
    packet *packet = message ? session_pack(*message, topics, &order, session, pool) : NULL;
    slamd__v1__session__free_unpacked(message, NULL);
    return packet;
}

static ProtobufCBinaryData array_view(const void *items, size_t size) {
    return (ProtobufCBinaryData){.len = items ? size : 0, .data = (uint8_t *)items};
}

static Slamd__V1__Frame frame_message(const frame_report *frame) {
    Slamd__V1__Frame message = SLAMD__V1__FRAME__INIT;
    message.index = frame->index;
    message.time_ns = frame->time_ns;
    return message;
}

static Slamd__V1__Keypoints keypoints_message(const keypoint_set *set) {
    size_t count = set->count;
    Slamd__V1__Keypoints message = SLAMD__V1__KEYPOINTS__INIT;
    message.count = set->count;
    message.xy = array_view(set->xy, count * 2 * sizeof(float));
    message.size = array_view(set->size, count * sizeof(float));
    message.angle = array_view(set->angle, count * sizeof(float));
    message.response = array_view(set->response, count * sizeof(float));
    message.octave = array_view(set->octave, count);
    message.laplacian = array_view(set->laplacian, count);
    message.descriptor_length = set->descriptor_length;
    message.descriptors = array_view(set->descriptors, count * set->descriptor_length * sizeof(float));
    message.descriptors_i8 = array_view(set->descriptors_i8, count * set->descriptor_length);
    message.descriptors_binary = array_view(set->descriptors_binary, count * set->descriptor_length);
    return message;
}

static packet *features_encode(const frame_report *frame, pool *pool) {
    Slamd__V1__Frame header = frame_message(frame);
    Slamd__V1__Keypoints left = keypoints_message(&frame->results->keypoints[LEFT]);
    Slamd__V1__Keypoints right = keypoints_message(&frame->results->keypoints[RIGHT]);
    Slamd__V1__Features message = SLAMD__V1__FEATURES__INIT;
    message.frame = &header;
    message.left = &left;
    message.right = &right;
    return message_pack(&message.base, pool);
}

static size_t keypoints_typical_count(const run_report *run) {
    enum { PIXELS_PER_KEYPOINT = 64 };
    size_t count = (size_t)run->rig->width * run->rig->height / PIXELS_PER_KEYPOINT + 1;
    size_t limit = (size_t)config_most_keypoints(run->config);
    return count < limit ? count : limit;
}

static size_t features_typical_bytes(const run_report *run) {
    enum { KEYPOINT_BYTES = 5 * sizeof(float) + 2 };
    return SIDES * keypoints_typical_count(run) * (KEYPOINT_BYTES + config_descriptor_bytes(run->config));
}

static Slamd__V1__Level level_message(const pyramid_level *level) {
    size_t plane_bytes = (size_t)level->width * level->height * sizeof(float);
    Slamd__V1__Level message = SLAMD__V1__LEVEL__INIT;
    message.width = level->width;
    message.height = level->height;
    message.intensity = array_view(level->intensity, plane_bytes);
    message.dx = array_view(level->dx, plane_bytes);
    message.dy = array_view(level->dy, plane_bytes);
    return message;
}

static packet *pyramid_encode(const frame_report *frame, pool *pool) {
    Slamd__V1__Frame header = frame_message(frame);
    Slamd__V1__Level levels[SIDES][PYRAMID_MAX_LEVELS], *lists[SIDES][PYRAMID_MAX_LEVELS];
    for (int side = 0; side < SIDES; side++)
        for (int level = 0; level < frame->results->level_count; level++) {
            levels[side][level] = level_message(&frame->results->levels[side][level]);
            lists[side][level] = &levels[side][level];
        }
    Slamd__V1__Pyramid message = SLAMD__V1__PYRAMID__INIT;
    message.frame = &header;
    message.n_left = results_level_count(frame->results, LEFT);
    message.n_right = results_level_count(frame->results, RIGHT);
    message.left = lists[LEFT];
    message.right = lists[RIGHT];
    return message_pack(&message.base, pool);
}

static size_t pyramid_typical_bytes(const run_report *run) {
    const pyramid_settings *pyramid = &run->config->pyramid;
    size_t pixels = 0, width = run->rig->width, height = run->rig->height;
    for (int level = 0; level < pyramid->levels; level++, width = (width + 1) / 2, height = (height + 1) / 2)
        pixels += width * height;
    return SIDES * pixels * sizeof(float) * (pyramid->gradients == GRADIENTS_NONE ? 1 : 3);
}

static Slamd__V1__Stereo stereo_message(Slamd__V1__Frame *header, const stereo_set *set) {
    size_t count = set->count;
    Slamd__V1__Stereo message = SLAMD__V1__STEREO__INIT;
    message.frame = header;
    message.count = set->count;
    message.left_index = array_view(set->left_index, count * sizeof(uint32_t));
    message.uvu = array_view(set->uvu, count * 3 * sizeof(float));
    message.xyz = array_view(set->xyz, count * 3 * sizeof(float));
    return message;
}

static packet *stereo_encode(const frame_report *frame, pool *pool) {
    Slamd__V1__Frame header = frame_message(frame);
    Slamd__V1__Stereo message = stereo_message(&header, &frame->results->stereo);
    return message_pack(&message.base, pool);
}

static size_t stereo_typical_bytes(const run_report *run) {
    return keypoints_typical_count(run) * (sizeof(uint32_t) + 6 * sizeof(float));
}

static Slamd__V1__Tracks tracks_message(Slamd__V1__Frame *header, const track_set *set) {
    Slamd__V1__Tracks message = SLAMD__V1__TRACKS__INIT;
    message.frame = header;
    message.count = set->count;
    message.id = array_view(set->id, set->count * sizeof *set->id);
    message.uvu = array_view(set->uvu, set->count * sizeof *set->uvu);
    message.age = array_view(set->age, set->count * sizeof *set->age);
    message.sigma = array_view(set->sigma, set->count * sizeof *set->sigma);
    message.v_right = array_view(set->v_right, set->count * sizeof *set->v_right);
    return message;
}

static packet *tracks_encode(const frame_report *frame, pool *pool) {
    Slamd__V1__Frame header = frame_message(frame);
    Slamd__V1__Tracks message = tracks_message(&header, &frame->motion->tracks);
    return message_pack(&message.base, pool);
}

static size_t tracks_typical_bytes(const run_report *run) {
    return sizeof(track_set) / MAX_TRACKS * (size_t)TRACK_LIMIT(run->config->tracking.max_points);
}

static Slamd__V1__Body body_message(const body_estimate *body) {
    Slamd__V1__Body message = SLAMD__V1__BODY__INIT;
    message.n_position = COUNT_OF(body->position);
    message.position = (double *)body->position;
    message.n_orientation = COUNT_OF(body->orientation);
    message.orientation = (double *)body->orientation;
    message.n_velocity = COUNT_OF(body->velocity);
    message.velocity = (double *)body->velocity;
    message.n_angular_velocity = COUNT_OF(body->angular_velocity);
    message.angular_velocity = (double *)body->angular_velocity;
    message.n_velocity_covariance = COUNT_OF(body->velocity_covariance);
    message.velocity_covariance = (double *)body->velocity_covariance;
    message.uses_imu = body->uses_imu;
    if (body->uses_imu) {
        message.n_gyro_bias = COUNT_OF(body->gyro_bias);
        message.gyro_bias = (double *)body->gyro_bias;
        message.n_accel_bias = COUNT_OF(body->accel_bias);
        message.accel_bias = (double *)body->accel_bias;
        message.imu_time_offset = body->imu_time_offset_s;
    }
    return message;
}

/* The messages that a Pose points to. */
typedef struct pose_parts {
    Slamd__V1__Body body;
    Slamd__V1__Finding findings[MAX_FINDINGS], *finding_list[MAX_FINDINGS];
} pose_parts;

static Slamd__V1__Pose pose_message(Slamd__V1__Frame *header, const pose_estimate *pose, pose_parts *parts) {
    parts->body = body_message(&pose->body);
    for (int i = 0; i < pose->finding_count; i++) {
        Slamd__V1__Finding *finding = parts->finding_list[i] = &parts->findings[i];
        slamd__v1__finding__init(finding);
        finding->code = (char *)pose->findings[i].code;
        finding->text = (char *)pose->findings[i].text;
    }
    Slamd__V1__Pose message = SLAMD__V1__POSE__INIT;
    message.frame = header;
    message.state = pose->is_lost ? SLAMD__V1__POSE__STATE__LOST : SLAMD__V1__POSE__STATE__TRACKING;
    message.n_position = COUNT_OF(pose->position);
    message.position = (double *)pose->position;
    message.n_orientation = COUNT_OF(pose->orientation);
    message.orientation = (double *)pose->orientation;
    message.n_covariance = COUNT_OF(pose->covariance);
    message.covariance = (double *)pose->covariance;
    message.inliers = pose->inliers;
    message.segment = pose->segment;
    message.is_keyframe = pose->is_keyframe;
    message.body = &parts->body;
    message.n_findings = (size_t)pose->finding_count;
    message.findings = parts->finding_list;
    message.n_right_rotation = COUNT_OF(pose->right_rotation);
    message.right_rotation = (double *)pose->right_rotation;
    message.n_lens_error = COUNT_OF(pose->lens_error);
    message.lens_error = (double *)pose->lens_error;
    message.disparity_offset = pose->disparity_offset_px;
    return message;
}

static packet *pose_encode(const frame_report *frame, pool *pool) {
    Slamd__V1__Frame header = frame_message(frame);
    pose_parts parts;
    Slamd__V1__Pose message = pose_message(&header, &frame->motion->pose, &parts);
    return message_pack(&message.base, pool);
}

static size_t pose_typical_bytes(const run_report *run) {
    (void)run;
    return offsetof(pose_estimate, findings);
}

static packet *keyframe_encode(const frame_report *frame, pool *pool) {
    const pair_results *results = frame->results;
    Slamd__V1__Frame header = frame_message(frame);
    pose_parts parts;
    Slamd__V1__Pose pose = pose_message(&header, &frame->motion->pose, &parts);
    pose.covariance = (double *)frame->motion->keyframe_covariance;
    Slamd__V1__Tracks tracks = tracks_message(&header, &frame->motion->tracks);
    Slamd__V1__Keypoints keypoints = keypoints_message(&results->keypoints[LEFT]);
    Slamd__V1__Stereo stereo = stereo_message(&header, &results->stereo);
    Slamd__V1__Keyframe message = SLAMD__V1__KEYFRAME__INIT;
    message.frame = &header;
    message.number = frame->motion->keyframe_number;
    message.pose = &pose;
    message.tracks = &tracks;
    message.keypoints = results->outputs & OUTPUT_FEATURES ? &keypoints : NULL;
    message.stereo = results->outputs & OUTPUT_STEREO ? &stereo : NULL;
    return message_pack(&message.base, pool);
}

static size_t keyframe_typical_bytes(const run_report *run) {
    size_t keypoint_bytes = features_typical_bytes(run) / SIDES + stereo_typical_bytes(run);
    return pose_typical_bytes(run) + tracks_typical_bytes(run) +
           (run->outputs & OUTPUT_FEATURES ? keypoint_bytes : 0);
}

static packet *images_encode(const frame_report *frame, pool *pool) {
    const image *images = frame->results->images;
    Slamd__V1__Frame header = frame_message(frame);
    Slamd__V1__Images message = SLAMD__V1__IMAGES__INIT;
    message.frame = &header;
    message.width = images[LEFT].width;
    message.height = images[LEFT].height;
    message.left = array_view(images[LEFT].pixels, image_bytes(&images[LEFT]));
    message.right = array_view(images[RIGHT].pixels, image_bytes(&images[RIGHT]));
    return message_pack(&message.base, pool);
}

static size_t images_typical_bytes(const run_report *run) {
    return SIDES * (size_t)run->rig->width * run->rig->height;
}

/* The wire has an array for each member of a sample, so a spare packet holds them for the moment. */
static packet *imu_encode(const frame_report *frame, pool *pool) {
    enum { TIME_BYTES = sizeof(int64_t), VECTOR_BYTES = 3 * sizeof(double) };
    size_t count = (size_t)frame->imu_count;
    packet *columns = pool_take(pool, count * (TIME_BYTES + 2 * VECTOR_BYTES));
    if (!columns)
        return NULL;
    uint8_t *times = columns->bytes, *gyro = times + count * TIME_BYTES, *accel = gyro + count * VECTOR_BYTES;
    for (size_t i = 0; i < count; i++) {
        memcpy(times + i * TIME_BYTES, &frame->imu[i].time_ns, TIME_BYTES);
        memcpy(gyro + i * VECTOR_BYTES, frame->imu[i].gyro_rad_s, VECTOR_BYTES);
        memcpy(accel + i * VECTOR_BYTES, frame->imu[i].accel_m_s2, VECTOR_BYTES);
    }
    Slamd__V1__Frame header = frame_message(frame);
    Slamd__V1__Imu message = SLAMD__V1__IMU__INIT;
    message.frame = &header;
    message.count = (uint32_t)count;
    message.time_ns = array_view(times, count * TIME_BYTES);
    message.gyro = array_view(gyro, count * VECTOR_BYTES);
    message.accel = array_view(accel, count * VECTOR_BYTES);
    packet *packet = message_pack(&message.base, pool);
    pool_release(columns);
    return packet;
}

static size_t imu_typical_bytes(const run_report *run) {
    enum { SAMPLES_PER_FRAME = 20 };
    (void)run;
    return SAMPLES_PER_FRAME * sizeof(imu_sample);
}

static packet *depth_encode(const frame_report *frame, pool *pool) {
    const disparity_map *map = &frame->results->disparity;
    Slamd__V1__Frame header = frame_message(frame);
    Slamd__V1__Depth message = SLAMD__V1__DEPTH__INIT;
    message.frame = &header;
    message.width = map->width;
    message.height = map->height;
    message.disparity = array_view(map->values, disparity_map_bytes(map));
    return message_pack(&message.base, pool);
}

static size_t depth_typical_bytes(const run_report *run) {
    return disparity_map_bytes(&(disparity_map){.width = run->rig->width, .height = run->rig->height});
}

typedef struct encoder {
    packet *(*encode)(const frame_report *frame, pool *pool);
    size_t (*typical_bytes)(const run_report *run);
} encoder;

static const encoder ENCODERS[TOPIC_COUNT] = {
    [TOPIC_FEATURES] = {features_encode, features_typical_bytes},
    [TOPIC_PYRAMID] = {pyramid_encode, pyramid_typical_bytes},
    [TOPIC_STEREO] = {stereo_encode, stereo_typical_bytes},
    [TOPIC_TRACKS] = {tracks_encode, tracks_typical_bytes},
    [TOPIC_POSE] = {pose_encode, pose_typical_bytes},
    [TOPIC_KEYFRAME] = {keyframe_encode, keyframe_typical_bytes},
    [TOPIC_IMAGES] = {images_encode, images_typical_bytes},
    [TOPIC_IMU] = {imu_encode, imu_typical_bytes},
    [TOPIC_DEPTH] = {depth_encode, depth_typical_bytes},
};

packet *topic_encode(topic_id topic, const frame_report *frame, pool *pool) {
    return ENCODERS[topic].encode(frame, pool);
}

size_t topic_typical_bytes(topic_id topic, const run_report *run) {
    if (topic == TOPIC_SESSION)
        return 1;
    return run->recorded_bytes ? run->recorded_bytes[topic] : ENCODERS[topic].typical_bytes(run);
}
