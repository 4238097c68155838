/* What the track stage makes of a frame, as plain arrays laid out as slamd.proto sends them. It is declared
 * here because this is the highest layer that both that stage and the wire see. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "config/config.h"

/* A frame may have a fifth more tracks than tracking.max_points. Arrays have this size, so only what is in
 * use of them should be cleared or copied. */
#define TRACK_LIMIT(max_points) ((max_points)*6 / 5)
enum { MAX_TRACKS = TRACK_LIMIT(TRACKING_MOST_POINTS) };

typedef struct track_set {
    uint32_t count;
    uint64_t id[MAX_TRACKS];
    float uvu[MAX_TRACKS][3];
    uint32_t age[MAX_TRACKS];
    float sigma[MAX_TRACKS][3]; /* of u, v and the disparity; the last is NaN without a right match */
    float v_right[MAX_TRACKS];
} track_set;

static inline void tracks_copy(track_set *to, const track_set *from) {
    size_t count = to->count = from->count;
    memcpy(to->id, from->id, count * sizeof *to->id);
    memcpy(to->uvu, from->uvu, count * sizeof *to->uvu);
    memcpy(to->age, from->age, count * sizeof *to->age);
    memcpy(to->sigma, from->sigma, count * sizeof *to->sigma);
    memcpy(to->v_right, from->v_right, count * sizeof *to->v_right);
}

static inline bool tracks_have_stereo(const track_set *tracks) {
    for (uint32_t i = 0; i < tracks->count; i++)
        if (!isnan(tracks->v_right[i]))
            return true;
    return false;
}

typedef struct body_estimate {
    double position[3], orientation[4];
    double velocity[3], angular_velocity[3]; /* in the body's axes */
    double velocity_covariance[36];
    bool uses_imu; /* if not, the rest is unused */
    double gyro_bias[3], accel_bias[3], imu_time_offset_s;
} body_estimate;

enum { MAX_FINDINGS = 9, FINDING_TEXT_BYTES = 320 };

typedef struct finding {
    const char *code; /* a string literal */
    char text[FINDING_TEXT_BYTES];
    bool is_corrected; /* where its code alone does not say so */
} finding;

typedef struct pose_estimate {
    bool is_lost;
    double position[3], orientation[4]; /* of the physical left camera; the quaternion is x y z w */
    double covariance[36];              /* of the step from the previous frame */
    uint32_t inliers, segment;
    bool is_keyframe;
    body_estimate body;
    double right_rotation[3], disparity_offset_px; /* the rig's error that is still in the tracks */
    double lens_error[5];                          /* likewise */
    int finding_count;
    finding findings[MAX_FINDINGS];
} pose_estimate;

typedef struct motion_results {
    track_set tracks;
    pose_estimate pose;
    /* For a keyframe. */
    uint64_t keyframe_number;
    double keyframe_covariance[36]; /* of the step from the previous keyframe */
} motion_results;

static inline void motion_copy_all_but_tracks(motion_results *to, const motion_results *from) {
    to->pose = from->pose;
    to->keyframe_number = from->keyframe_number;
    memcpy(to->keyframe_covariance, from->keyframe_covariance, sizeof to->keyframe_covariance);
}
