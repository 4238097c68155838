#include "wire/digest.h"

#include <math.h>

#include "slamd.pb-c.h"

static bool header_add(frame_digest *digest, const Slamd__V1__Frame *frame) {
    if (!frame)
        return false;
    digest->index = frame->index;
    digest->time_ns = frame->time_ns;
    return true;
}

static bool array_holds(ProtobufCBinaryData array, uint64_t count, size_t item_size) {
    return array.len % item_size == 0 && array.len / item_size == count;
}

static bool keypoints_are_whole(const Slamd__V1__Keypoints *set) {
    if (!set)
        return false;
    uint64_t count = set->count, values = count * set->descriptor_length;
    bool has_descriptors = set->descriptors_i8.len
                               ? array_holds(set->descriptors_i8, values, 1) && !set->descriptors.len
                               : array_holds(set->descriptors, values, sizeof(float));
    return has_descriptors && array_holds(set->xy, count, 2 * sizeof(float)) &&
           array_holds(set->size, count, sizeof(float)) && array_holds(set->angle, count, sizeof(float)) &&
           array_holds(set->response, count, sizeof(float)) && array_holds(set->octave, count, 1) &&
           array_holds(set->laplacian, count, 1);
}

static bool features_add(frame_digest *digest, const Slamd__V1__Features *features) {
    if (!keypoints_are_whole(features->left) || !keypoints_are_whole(features->right))
        return false;
    digest->unit = "keypoints";
    digest->counts[LEFT] = features->left->count;
    digest->counts[RIGHT] = features->right->count;
    return header_add(digest, features->frame);
}

static bool levels_are_whole(Slamd__V1__Level *const *levels, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const Slamd__V1__Level *level = levels[i];
        if (!array_holds(level->intensity, (uint64_t)level->width * level->height, sizeof(float)) ||
            level->dx.len != level->dy.len || (level->dx.len && level->dx.len != level->intensity.len))
            return false;
    }
    return true;
}

static bool pyramid_add(frame_digest *digest, const Slamd__V1__Pyramid *pyramid) {
    digest->unit = "levels";
    digest->counts[LEFT] = pyramid->n_left;
    digest->counts[RIGHT] = pyramid->n_right;
    return header_add(digest, pyramid->frame) && levels_are_whole(pyramid->left, pyramid->n_left) &&
           levels_are_whole(pyramid->right, pyramid->n_right);
}

static bool stereo_add(frame_digest *digest, const Slamd__V1__Stereo *stereo) {
    digest->has_stereo = true;
    digest->stereo_count = stereo->count;
    return header_add(digest, stereo->frame) &&
           array_holds(stereo->left_index, stereo->count, sizeof(uint32_t)) &&
           array_holds(stereo->uvu, stereo->count, 3 * sizeof(float)) &&
           array_holds(stereo->xyz, stereo->count, 3 * sizeof(float));
}

static bool tracks_add(frame_digest *digest, const Slamd__V1__Tracks *tracks) {
    digest->has_tracks = true;
    digest->track_count = tracks->count;
    return header_add(digest, tracks->frame) && array_holds(tracks->id, tracks->count, sizeof(uint64_t)) &&
           array_holds(tracks->uvu, tracks->count, 3 * sizeof(float)) &&
           array_holds(tracks->age, tracks->count, sizeof(uint32_t));
}

static bool pose_add(frame_digest *digest, const Slamd__V1__Pose *pose) {
    if (pose->n_position != 3 || pose->n_orientation != 4 || pose->n_covariance != 36)
        return false;
    for (int i = 0; i < 3; i++) {
        if (!isfinite(pose->position[i]))
            return false;
        digest->position[i] = pose->position[i];
    }
    digest->has_pose = true;
    digest->is_lost = pose->state != SLAMD__V1__POSE__STATE__TRACKING;
    digest->is_keyframe = pose->is_keyframe;
    digest->inlier_count = pose->inliers;
    digest->segment = pose->segment;
    return header_add(digest, pose->frame);
}

bool digest_add(frame_digest *digest, topic_id topic, const void *message) {
    if (!digest->topic)
        digest->topic = TOPICS[topic].name;
    switch (topic) {
    case TOPIC_FEATURES:
        return features_add(digest, message);
    case TOPIC_PYRAMID:
        return pyramid_add(digest, message);
    case TOPIC_STEREO:
        return stereo_add(digest, message);
    case TOPIC_TRACKS:
        return tracks_add(digest, message);
    case TOPIC_POSE:
        return pose_add(digest, message);
    default:
        return false;
    }
}
