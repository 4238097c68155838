/* What the stages make of a pair, as plain arrays in host memory, laid out as slamd.proto sends them.
 */
#pragma once

#include <stdint.h>

#include "config/config.h"
#include "image/image.h"

/* Flags: what a pair is computed for. */
enum {
    OUTPUT_FEATURES = 1,
    OUTPUT_PYRAMID = 2,
    OUTPUT_STEREO = 4,
    OUTPUT_IMAGES = 8,
    OUTPUT_TRACKING = 16, /* the pyramids, left on the device for tracking */
    OUTPUT_KEYFRAME = 32, /* no work of a device: the front end adds the keypoints if this is a keyframe */
    OUTPUT_DEPTH = 64,    /* the pair, left on the device for compute_depth */
};

/* The outputs for which keypoints are detected. */
enum { OUTPUTS_OF_KEYPOINTS = OUTPUT_FEATURES | OUTPUT_STEREO };

typedef struct keypoint_set {
    uint32_t count, descriptor_length;
    float *xy, *size, *angle, *response;
    uint8_t *octave;
    int8_t *laplacian;
    float *descriptors; /* two of these three are NULL */
    int8_t *descriptors_i8;
    uint8_t *descriptors_binary;
} keypoint_set;

static inline size_t keypoint_set_descriptor_bytes(const keypoint_set *set) {
    return set->descriptor_length * (set->descriptors ? sizeof(float) : 1);
}

/* Of whichever kind the set has. */
static inline void *keypoint_set_descriptor(const keypoint_set *set, size_t index) {
    uint8_t *first = set->descriptors      ? (uint8_t *)set->descriptors
                     : set->descriptors_i8 ? (uint8_t *)set->descriptors_i8
                                           : set->descriptors_binary;
    return first + index * keypoint_set_descriptor_bytes(set);
}

typedef struct pyramid_level {
    int width, height;
    float *intensity;
    float *dx, *dy; /* NULL when gradients are off */
} pyramid_level;

/* The left keypoints that were found in the right image, in their order. */
typedef struct stereo_set {
    uint32_t count;
    uint32_t *left_index;
    float *uvu, *xyz;
} stereo_set;

/* Of the rectified left image, in 1 / DISPARITY_SCALE pixels, or DISPARITY_UNKNOWN. */
typedef struct disparity_map {
    int width, height;
    uint16_t *values;
} disparity_map;

static inline size_t disparity_map_bytes(const disparity_map *map) {
    return (size_t)map->width * (size_t)map->height * sizeof *map->values;
}

typedef struct keypoint_match {
    uint32_t a, b;  /* indices */
    float distance; /* between the descriptors */
} keypoint_match;

typedef struct pair_results {
    unsigned outputs;              /* which of the parts below are filled */
    keypoint_set keypoints[SIDES]; /* the counts are also filled for OUTPUT_STEREO alone */
    stereo_set stereo;
    image images[SIDES]; /* rectified; they may be the input's own pixels, so read them before handing those
                            back */
    int level_count;
    pyramid_level levels[SIDES][PYRAMID_MAX_LEVELS];
    disparity_map disparity; /* without values until it is made, which may be after the rest */
} pair_results;

/* An RGB-D camera's right side has no keypoints, levels or image. */
static inline int results_level_count(const pair_results *results, int side) {
    return results->levels[side][0].intensity ? results->level_count : 0;
}
