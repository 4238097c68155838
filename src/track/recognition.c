#include "track/recognition.h"

#include <stdlib.h>

#include "base/memory.h"

enum { LEAST_MATCHES = 10 };

/* SURF places a keypoint to about a pixel. */
#define KEYPOINT_FLOOR_PX 1.5F

struct recognition {
    compute *compute;
    keypoint_set keypoints; /* the strongest that have a depth; only their descriptors are filled */
    anchor anchors[MAX_TRACKS];
    float descriptors[MAX_TRACKS * 128];
    keypoint_match matches[MAX_TRACKS];
    sightings sightings;
};

recognition *recognition_open(compute *compute) {
    if (!(compute_outputs(compute) & OUTPUT_FEATURES))
        return NULL;
    recognition *recognition = memory_zeroed(1, sizeof *recognition);
    recognition->compute = compute;
    return recognition;
}

void recognition_close(recognition *recognition) {
    free(recognition);
}

static bool frame_require(compute *compute, const tracker_frame *frame, unsigned outputs, error *error) {
    outputs = (outputs & compute_outputs(compute)) | frame->results->outputs;
    return outputs == frame->results->outputs ||
           (compute_start(compute, frame->lane, frame->pair, outputs, error) &&
            compute_finish(compute, frame->lane, error));
}

bool recognition_remember(recognition *recognition, const tracker_frame *frame, error *error) {
    if (!recognition)
        return true;
    if (!frame_require(recognition->compute, frame, OUTPUTS_OF_KEYPOINTS, error))
        return false;
    const keypoint_set *left = &frame->results->keypoints[LEFT];
    const stereo_set *stereo = &frame->results->stereo;
    keypoint_set *kept = &recognition->keypoints;
    *kept = (keypoint_set){
        .count =
            frame->results->outputs & OUTPUT_STEREO ? (uint32_t)int_min((int)stereo->count, MAX_TRACKS) : 0,
        .descriptor_length = left->descriptor_length,
        .descriptors = left->descriptors ? recognition->descriptors : NULL,
        .descriptors_i8 = left->descriptors ? NULL : (int8_t *)recognition->descriptors,
    };
    size_t bytes = left->descriptor_length * (left->descriptors ? sizeof(float) : 1);
    const char *from =
        left->descriptors ? (const char *)left->descriptors : (const char *)left->descriptors_i8;
    for (size_t i = 0; i < kept->count; i++) {
        const float *uvu = &stereo->uvu[3 * i];
        recognition->anchors[i] = (anchor){{uvu[0], uvu[1]}, uvu[0] - uvu[2], .variance = 0.1F};
        memcpy((char *)recognition->descriptors + i * bytes, from + stereo->left_index[i] * bytes, bytes);
    }
    return true;
}

bool recognition_try(recognition *recognition, const tracker_frame *frame, locator *locator,
                     const pose *guess, error *error) {
    if (!recognition || recognition->keypoints.count < LEAST_MATCHES)
        return true;
    if (!frame_require(recognition->compute, frame, OUTPUT_FEATURES, error))
        return false;
    const keypoint_set *left = &frame->results->keypoints[LEFT];
    int count = compute_match(recognition->compute, &recognition->keypoints, left, 0.85F,
                              recognition->matches, error);
    sightings_clear(&recognition->sightings, locator->rig);
    for (int i = 0; i < count; i++) {
        const keypoint_match *match = &recognition->matches[i];
        const float *xy = &left->xy[2 * (size_t)match->b];
        sightings_add(&recognition->sightings, i, &recognition->anchors[match->a],
                      &(track_result){.at = {xy[0], xy[1]}}, KEYPOINT_FLOOR_PX);
    }
    pose motion = *guess;
    return count >= 0 && (fit_consensus(&recognition->sightings, locator->seed, &motion) < LEAST_MATCHES ||
                          locator_try(locator, &motion, false, error));
}
