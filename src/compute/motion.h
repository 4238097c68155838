/* What the track stage makes of a frame, as plain arrays laid out as slamd.proto sends them. It is declared
 * here because this is the highest layer that both that stage and the wire see. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { MAX_TRACKS = 720 };

typedef struct track_set {
    uint32_t count;
    uint64_t id[MAX_TRACKS];
    float uvu[MAX_TRACKS][3];
    uint32_t age[MAX_TRACKS];
} track_set;

typedef struct pose_estimate {
    bool is_lost;
    double position[3], orientation[4]; /* of the physical left camera; the quaternion is x y z w */
    double covariance[36];              /* of the step from the previous frame */
    uint32_t inliers, segment;
    bool is_keyframe;
} pose_estimate;

typedef struct motion_results {
    track_set tracks;
    pose_estimate pose;
    /* For a keyframe, whose pair_results then also hold the features and stereo that the config enables. */
    uint64_t keyframe_number;
    double keyframe_covariance[36]; /* of the step from the previous keyframe */
} motion_results;
