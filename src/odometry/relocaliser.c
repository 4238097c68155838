#include "odometry/relocaliser.h"

#include <stdlib.h>

#include "base/memory.h"

enum { LEAST_MATCHES = 10, MOST_KEYPOINTS = 720 };
_Static_assert((int)MOST_KEYPOINTS <= MAX_TRACKS, "each match is an observation");

/* A keypoint is placed to about a pixel. */
#define KEYPOINT_FLOOR_PX 1.5F

struct relocaliser {
    compute *compute;
    image pair[SIDES]; /* the keyframe's, until it is described */
    bool is_pending;
    keypoint_set keypoints; /* the strongest that have a depth; only their descriptors are filled */
    anchor anchors[MOST_KEYPOINTS];
    float descriptors[MOST_KEYPOINTS * 128];
    keypoint_match matches[MOST_KEYPOINTS];
    anchor matched[MOST_KEYPOINTS];
    track_result seen[MOST_KEYPOINTS];
    observations observations;
};

bool relocaliser_open(compute *compute, relocaliser **opened, error *error) {
    if ((compute_outputs(compute) & OUTPUTS_OF_KEYPOINTS) != OUTPUTS_OF_KEYPOINTS)
        return true;
    *opened = memory_zeroed(1, sizeof **opened);
    (*opened)->compute = compute;
    return compute_allocate_pair(compute, (*opened)->pair, error);
}

void relocaliser_close(relocaliser *relocaliser) {
    free(relocaliser);
}

static void relocaliser_describe(relocaliser *relocaliser, const pair_results *results) {
    const keypoint_set *left = &results->keypoints[LEFT];
    const stereo_set *stereo = &results->stereo;
    keypoint_set *kept = &relocaliser->keypoints;
    *kept = (keypoint_set){
        .count = (uint32_t)int_min((int)stereo->count, MOST_KEYPOINTS),
        .descriptor_length = left->descriptor_length,
        .descriptors = left->descriptors ? relocaliser->descriptors : NULL,
        .descriptors_i8 = left->descriptors_i8 ? (int8_t *)relocaliser->descriptors : NULL,
        .descriptors_binary = left->descriptors_binary ? (uint8_t *)relocaliser->descriptors : NULL,
    };
    for (size_t i = 0; i < kept->count; i++) {
        const float *uvu = &stereo->uvu[3 * i];
        relocaliser->anchors[i] = (anchor){{uvu[0], uvu[1]}, uvu[0] - uvu[2], .variance = 0.1F};
        memcpy(keypoint_set_descriptor(kept, i), keypoint_set_descriptor(left, stereo->left_index[i]),
               keypoint_set_descriptor_bytes(left));
    }
    relocaliser->is_pending = false;
}

void relocaliser_set_keyframe(relocaliser *relocaliser, const image pair[SIDES],
                              const pair_results *results) {
    if (!relocaliser)
        return;
    relocaliser->is_pending = true;
    if ((results->outputs & OUTPUTS_OF_KEYPOINTS) == OUTPUTS_OF_KEYPOINTS)
        relocaliser_describe(relocaliser, results);
    for (int side = 0; relocaliser->is_pending && side < SIDES; side++)
        memcpy(relocaliser->pair[side].pixels, pair[side].pixels, image_bytes(&pair[side]));
}

static const pair_results *lane_run(compute *compute, int lane, const image pair[SIDES], unsigned outputs,
                                    error *error) {
    return compute_start(compute, lane, pair, outputs, error) ? compute_finish(compute, lane, error) : NULL;
}

/* The keyframe borrows the frame's lane, which is then run again. NULL if the device fails. */
static const pair_results *relocaliser_find_features(relocaliser *relocaliser, const tracker_frame *frame,
                                                     error *error) {
    compute *compute = relocaliser->compute;
    const pair_results *results = compute_finish(compute, frame->lane, error);
    if (!results)
        return NULL;
    unsigned outputs = results->outputs | OUTPUT_FEATURES;
    if (relocaliser->is_pending) {
        results = lane_run(compute, frame->lane, relocaliser->pair, OUTPUTS_OF_KEYPOINTS, error);
        if (!results)
            return NULL;
        relocaliser_describe(relocaliser, results);
    }
    return outputs == results->outputs ? results
                                       : lane_run(compute, frame->lane, frame->pair, outputs, error);
}

bool relocaliser_try(relocaliser *relocaliser, const tracker_frame *frame, pose_tracker *pose_tracker,
                     const pose *reference_from_keyframe, const pose *guess, error *error) {
    if (!relocaliser || (!relocaliser->is_pending && relocaliser->keypoints.count < LEAST_MATCHES))
        return true;
    const pair_results *results = relocaliser_find_features(relocaliser, frame, error);
    if (!results)
        return false;
    const keypoint_set *left = &results->keypoints[LEFT];
    int count = compute_match(relocaliser->compute, &relocaliser->keypoints, left, 0.85F,
                              relocaliser->matches, error);
    if (count < 0)
        return false;
    for (int i = 0; i < count; i++) {
        const keypoint_match *match = &relocaliser->matches[i];
        const float *xy = &left->xy[2 * (size_t)match->b];
        relocaliser->matched[i] = relocaliser->anchors[match->a];
        relocaliser->seen[i] = (track_result){.at = {xy[0], xy[1]}};
    }
    observations_make(&relocaliser->observations, pose_tracker->rig, count,
                      &(observation_input){relocaliser->matched, relocaliser->seen, pose_tracker->rig_error,
                                           KEYPOINT_FLOOR_PX, 0});
    pose motion = pose_multiply(guess, reference_from_keyframe), back = pose_inverse(reference_from_keyframe);
    if (fit_consensus(&relocaliser->observations, pose_tracker->seed, &motion) < LEAST_MATCHES)
        return true;
    motion = pose_multiply(&motion, &back);
    return pose_tracker_try(pose_tracker, &motion, false, error);
}
