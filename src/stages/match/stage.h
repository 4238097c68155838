/* Matches two sets of descriptors by brute force, with the ratio test and a cross-check. */
#pragma once

#include "stages/match/maths.h"
#include "stages/stage.h"

/* For SURF's descriptors, and for binary ones. A plan has one of them, as its `matcher`. */
extern const stage euclidean_call, hamming_call;

/* As compute_match has them. Neither set is empty. */
typedef struct match_task {
    const keypoint_set *sets[SIDES];
    float ratio;
    keypoint_match *matches;
    int count; /* the result */
} match_task;

typedef struct match_loops {
    nearest (*nearest)(const int16_t *query, const int16_t *targets, int count, int length);
    nearest (*nearest_bits)(const uint32_t *own, int own_count, const uint32_t *targets, int count);
} match_loops;

extern const match_loops CPU_VARIANTS(match_loops);
