/* What every detector finds, and the arrays in which it is published. */
#pragma once

#include "device/portable.h"

/* No detector puts a keypoint nearer to the image's outermost pixels. */
enum { KEYPOINT_MARGIN_PX = 6 };

/* A keypoint before it is described. */
typedef struct __attribute__((aligned(16))) keypoint {
    float x, y, response;
    uint16_t size; /* in the detector's own units */
    uint8_t octave;
    int8_t laplacian;
} keypoint;

/* The arrays of a keypoint_set. */
typedef struct published_keypoints {
    ADDRESS(float) xy;
    ADDRESS(float) size;
    ADDRESS(float) angle;
    ADDRESS(float) response;
    ADDRESS(uint8_t) octave;
    ADDRESS(int8_t) laplacian;
    ADDRESS(float) descriptors;
    ADDRESS(int8_t) descriptors_i8;
    ADDRESS(uint8_t) descriptors_binary;
} published_keypoints;

/* The published order. It is total: points that neither precedes are the same bytes. */
MATHS_FUNCTION bool keypoint_precedes(const keypoint *a, const keypoint *b) {
    if (a->response != b->response)
        return a->response > b->response;
    if (a->size != b->size)
        return a->size > b->size;
    if (a->octave != b->octave)
        return a->octave > b->octave;
    if (a->y != b->y)
        return a->y > b->y;
    if (a->x != b->x)
        return a->x < b->x;
    return a->laplacian > b->laplacian;
}
