/* Prints all that libslamd-client hands out, as a line of JSON for each call, with a CRC-32 for each array.
 * Usage: client_probe SOURCE TOPICS TIMEOUT_MS [KEY SERVER_KEY]
 * With PROBE_LATEST in its environment, it sets takes_latest. */
#include <jansson.h>
#include <libdeflate.h>
#include <slamd/client.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static json_t *array_json(const void *items, size_t bytes) {
    if ((uintptr_t)items % SLAMD_ALIGNMENT != 0)
        abort();
    return items ? json_integer(libdeflate_crc32(0, items, bytes)) : json_null();
}

static json_t *doubles_json(const double *values, size_t count) {
    json_t *list = json_array();
    for (size_t i = 0; values && i < count; i++)
        json_array_append_new(list, json_real(values[i]));
    return list;
}

static json_t *keypoints_json(const slamd_keypoints *set) {
    if (!set)
        return NULL;
    size_t count = set->count, values = count * set->descriptor_length;
    return json_pack("[iooooooiooo]", set->count, array_json(set->xy, 8 * count),
                     array_json(set->size, 4 * count), array_json(set->angle, 4 * count),
                     array_json(set->response, 4 * count), array_json(set->octave, count),
                     array_json(set->laplacian, count), set->descriptor_length,
                     array_json(set->descriptors, 4 * values), array_json(set->descriptors_i8, values),
                     array_json(set->descriptors_binary, values));
}

static json_t *levels_json(const slamd_level *const *levels, uint32_t count) {
    json_t *list = json_array();
    for (uint32_t i = 0; i < count; i++) {
        const slamd_level *level = levels[i];
        size_t bytes = sizeof(float) * level->width * level->height;
        json_array_append_new(list, json_pack("[iiooo]", level->width, level->height,
                                              array_json(level->intensity, bytes),
                                              array_json(level->dx, bytes), array_json(level->dy, bytes)));
    }
    return list;
}

static json_t *stereo_json(const slamd_stereo *stereo) {
    if (!stereo)
        return NULL;
    size_t count = stereo->count;
    return json_pack("[iooo]", stereo->count, array_json(stereo->left_index, 4 * count),
                     array_json(stereo->uvu, 12 * count), array_json(stereo->xyz, 12 * count));
}

static json_t *tracks_json(const slamd_tracks *tracks) {
    if (!tracks)
        return NULL;
    size_t count = tracks->count;
    return json_pack("[iooooo]", tracks->count, array_json(tracks->id, 8 * count),
                     array_json(tracks->uvu, 12 * count), array_json(tracks->age, 4 * count),
                     array_json(tracks->sigma, 12 * count), array_json(tracks->v_right, 4 * count));
}

static json_t *body_json(const slamd_body *body) {
    if (!body)
        return NULL;
    size_t bias_count = body->uses_imu ? 3 : 0;
    return json_pack("[ooooboofo]", doubles_json(body->position, 3), doubles_json(body->orientation, 4),
                     doubles_json(body->velocity, 3), doubles_json(body->angular_velocity, 3), body->uses_imu,
                     doubles_json(body->gyro_bias, bias_count), doubles_json(body->accel_bias, bias_count),
                     body->imu_time_offset, doubles_json(body->velocity_covariance, 36));
}

static json_t *findings_json(const slamd_pose *pose) {
    json_t *list = json_array();
    for (uint32_t i = 0; i < pose->finding_count; i++)
        json_array_append_new(list, json_pack("[ss]", pose->findings[i]->code, pose->findings[i]->text));
    return list;
}

static json_t *pose_json(const slamd_pose *pose) {
    if (!pose)
        return NULL;
    return json_pack("[boooiibo?oofo]", pose->is_lost, doubles_json(pose->position, 3),
                     doubles_json(pose->orientation, 4), doubles_json(pose->covariance, 36), pose->inliers,
                     pose->segment, pose->is_keyframe, body_json(pose->body), findings_json(pose),
                     doubles_json(pose->right_rotation, 3), pose->disparity_offset,
                     doubles_json(pose->lens_error, 5));
}

static json_t *features_json(const slamd_features *features) {
    return features ? json_pack("[oo]", keypoints_json(features->left), keypoints_json(features->right))
                    : NULL;
}

static json_t *pyramid_json(const slamd_pyramid *pyramid) {
    if (!pyramid)
        return NULL;
    return json_pack("[oo]", levels_json(pyramid->left, pyramid->left_count),
                     levels_json(pyramid->right, pyramid->right_count));
}

static json_t *keyframe_json(const slamd_keyframe *keyframe) {
    if (!keyframe)
        return NULL;
    return json_pack("[Iooo?o?]", (json_int_t)keyframe->number, pose_json(keyframe->pose),
                     tracks_json(keyframe->tracks), keypoints_json(keyframe->keypoints),
                     stereo_json(keyframe->stereo));
}

static json_t *images_json(const slamd_images *images) {
    if (!images)
        return NULL;
    size_t bytes = (size_t)images->width * images->height;
    return json_pack("[iioo]", images->width, images->height, array_json(images->left, bytes),
                     array_json(images->right, bytes));
}

static json_t *imu_json(const slamd_imu *imu) {
    if (!imu)
        return NULL;
    size_t count = imu->count;
    return json_pack("[iooo]", imu->count, array_json(imu->time_ns, 8 * count),
                     array_json(imu->gyro, 24 * count), array_json(imu->accel, 24 * count));
}

static json_t *depth_json(const slamd_depth *depth) {
    if (!depth)
        return NULL;
    size_t bytes = 2 * (size_t)depth->width * depth->height;
    return json_pack("[iio]", depth->width, depth->height, array_json(depth->disparity, bytes));
}

static json_t *frame_json(const slamd_frame *frame) {
    return json_pack("{sI sI ss ss si si sI sb s{so* so* so* so* so* so* so* so* so*}}", "index",
                     (json_int_t)frame->index, "time_ns", (json_int_t)frame->time_ns, "session",
                     frame->session->id, "device", frame->session->device, "topics", frame->topics, "missing",
                     frame->missing, "gap", (json_int_t)frame->gap, "jumped", frame->jumped, "parts",
                     "features", features_json(frame->features), "pyramid", pyramid_json(frame->pyramid),
                     "stereo", stereo_json(frame->stereo), "tracks", tracks_json(frame->tracks), "pose",
                     pose_json(frame->pose), "keyframe", keyframe_json(frame->keyframe), "images",
                     images_json(frame->images), "imu", imu_json(frame->imu), "depth",
                     depth_json(frame->depth));
}

static json_t *session_json(const slamd_session *session) {
    if (!session)
        return NULL;
    const slamd_rig *rig = session->rig;
    return json_pack("{si si ss ss ss ss ss sI sI s[iifffffoooofb]}", "state", session->state, "topics",
                     session->topics, "id", session->id, "slamd_version", session->slamd_version, "device",
                     session->device, "config_yaml", session->config_yaml, "error", session->error,
                     "frames_published", (json_int_t)session->frames_published, "frames_skipped",
                     (json_int_t)session->frames_skipped, "rig", rig->width, rig->height, rig->fx, rig->fy,
                     rig->cx, rig->cy, rig->baseline, doubles_json(rig->rectified_from_left, 9),
                     doubles_json(rig->body_from_left, 16), doubles_json(rig->imu_from_left, 16),
                     doubles_json(rig->imu_noise, 4), rig->imu_time_offset, rig->is_imu_time_offset_fixed);
}

static void line_print(json_t *line) {
    json_dumpf(line, stdout, 0);
    json_decref(line);
    putchar('\n');
    fflush(stdout);
}

int main(int argc, char **argv) {
    slamd_options options = {.topics = strtoul(argv[2], NULL, 10),
                             .takes_latest = getenv("PROBE_LATEST") != NULL,
                             .takes_last_keyframe = getenv("PROBE_LAST_KEYFRAME") != NULL,
                             .follows_restarts = getenv("PROBE_FOLLOW") != NULL,
                             .key = argc > 5 ? argv[4] : NULL,
                             .server_key = argc > 5 ? argv[5] : NULL};
    int timeout_ms = (int)strtol(argv[3], NULL, 10);
    slamd_client *client;
    slamd_status opened = strstr(argv[1], "://") ? slamd_connect(argv[1], &options, &client)
                                                 : slamd_open_recording(argv[1], &options, &client);
    if (options.takes_latest) /* it is busy until its input ends */
        getchar();
    const slamd_frame *frame;
    slamd_status status;
    while ((status = slamd_next(client, timeout_ms, &frame)) == SLAMD_OK || status == SLAMD_TIMEOUT)
        line_print(frame ? frame_json(frame) : json_pack("{ss}", "timeout", slamd_explain(client)));
    bool is_final = slamd_next(client, 0, &frame) == status && !frame;
    const slamd_session *session;
    slamd_wait_session(client, 0, &session);
    line_print(json_pack("{si ss so?}", "status", status, "words", slamd_explain(client), "session",
                         session_json(session)));
    slamd_close(client);
    return is_final && (opened == SLAMD_OK || opened == status) ? 0 : 1;
}
