/* The reference frame's points as seen in the current frame, and their reprojection errors under a motion.
 *
 * A point is its pixel in the reference frame, which defines it and so is exact, and a disparity, which is
 * uncertain. An observation is its pixel in the current left image and its disparity there. Each point's
 * disparity is eliminated from the normal equations, so a fit adjusts the motion and the points together, and
 * a far point constrains the rotation alone. Sums use 4-wide SIMD in a fixed order, so every machine gives
 * the same bits. */
#pragma once

#include "camera/rig.h"
#include "compute/motion.h"
#include "odometry/rig_error.h"
#include "odometry/rigid.h"
#include "stages/align/maths.h"

typedef float float4 __attribute__((vector_size(16)));

/* A point of the reference frame. Its disparity is free of the rig's error, but for the radial term. */
typedef struct anchor {
    point2 at;
    float disparity, variance;
} anchor;

typedef struct observation_group {
    float4 ray_x, ray_y, disparity, disparity_weight; /* in the reference frame */
    float4 x, y, seen_disparity;                      /* from the principal point */
    float4 white_xx, white_yx, white_yy, white_d;     /* whitening: scale errors to standard deviations */
    float4 present;                                   /* 1, or 0 for padding */
} observation_group;

enum { OBSERVATION_GROUPS = MAX_TRACKS / 4 };

typedef struct observations {
    const rig *rig;
    radial_map radial; /* has been applied to all below */
    int count;
    int source[MAX_TRACKS]; /* the caller's number for each */
    observation_group groups[OBSERVATION_GROUPS];
} observations;

/* Each observation's residual under a motion. */
typedef struct residuals {
    float4 squared[OBSERVATION_GROUPS];   /* in standard deviations, with the point's disparity at its best */
    float4 disparity[OBSERVATION_GROUPS]; /* that best, as the current frame would see it */
    float4 disparity_variance[OBSERVATION_GROUPS];
    float4 yaw_rhs[OBSERVATION_GROUPS],
        yaw_weight[OBSERVATION_GROUPS]; /* normal equation of a change of the rig's yaw */
} residuals;

static inline float float4_at(const float4 *values, int index) {
    return values[index / 4][index % 4];
}

static inline double float4_sum(float4 values) {
    return ((double)values[0] + values[1]) + ((double)values[2] + values[3]);
}

void observations_clear(observations *observations, const rig *rig, radial_map radial);

/* `seen` is as free of the rig's error as an anchor. `floor_px` is noise that the alignment cannot know of,
 * added to its own estimate. */
void observations_add(observations *observations, int source, const anchor *anchor, const track_result *seen,
                      float floor_px);

/* Corrects the seen disparities for a change of the rig's yaw, which is in the units of rig_error.h. */
void observations_turn_rig(observations *observations, float yaw_px);

/* Lane `lane` of `group` becomes observation `index`. */
void observations_copy(const observations *observations, int index, observation_group *group, int lane);

void observations_residuals(const observations *observations, const pose *current_from_reference,
                            residuals *residuals);

/* The normal equations, lower triangle, for a twist applied on the left. An observation's weight falls to a
 * quarter where its squared residual is `squared_scale`. */
void observations_normal_equations(const rig *rig, const observation_group *groups, int group_count,
                                   const pose *current_from_reference, float squared_scale, matrix6 *normal,
                                   twist *rhs);

/* Beyond the motion's twist: a change of the rig's yaw since the reference frame, and the steady terms. */
enum { COLUMN_YAW_CHANGE = 6, COLUMN_STEADY, ALL_COLUMNS = COLUMN_STEADY + STEADY_TERMS };

typedef struct full_equations {
    double at[ALL_COLUMNS][ALL_COLUMNS + 1]; /* the last column is the right-hand side */
} full_equations;

/* Each observation's part of the motion's right-hand side. */
typedef struct gradients {
    float4 at[OBSERVATION_GROUPS][6];
} gradients;

/* The same equations with all columns. */
void observations_full_equations(const observations *observations, const pose *current_from_reference,
                                 float squared_scale, full_equations *equations, gradients *gradients);
