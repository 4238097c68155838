/* Two image files, their keypoints and the matches between them, for `slamd match`. One thread at a time
 * uses it. */
#pragma once

#include "compute/compute.h"

typedef struct matching {
    image images[SIDES];
    keypoint_set keypoints[SIDES];
    keypoint_match *matches;
    int match_count;

    config config;            /* the caller's, without its camera */
    char *selector;           /* of the first device, which the second must be too */
    compute *computes[SIDES]; /* they own the keypoints; the second is only for an image of another size */
} matching;

/* `config` must outlive the result. On failure returns NULL and fills `error`. */
matching *matching_open(const config *config, const char *const paths[SIDES], float ratio, error *error);
void matching_close(matching *matching); /* accepts NULL */
