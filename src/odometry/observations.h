/* The reference frame's points as seen in the current frame, and their reprojection errors under a motion.
 *
 * A point is its pixel in the reference frame, which defines it and so is exact, and a disparity, which is
 * uncertain. An observation is its pixel in the current left image and its disparity there. Each point's
 * disparity is eliminated from the normal equations, so a fit adjusts the motion and the points together, and
 * a far point constrains the rotation alone. */
#pragma once

#include "camera/rig.h"
#include "compute/motion.h"
#include "device/cpu/variants.h"
#include "odometry/projector.h"
#include "odometry/rig_error.h"
#include "stages/align/maths.h"

/* A point of the reference frame. Its disparity is free of the rig's error, but for the radial term. */
typedef struct anchor {
    point2 at;
    float disparity, variance;
} anchor;

/* The arrays are padded to a multiple of this, with observations that weigh nothing. */
enum { SUM_LANES = 16, OBSERVATION_FIELDS = 12 };
_Static_assert(MAX_TRACKS % SUM_LANES == 0, "there is room for the padding");

typedef struct observations {
    const rig *rig;
    radial_map radial; /* has been applied to all below */
    int count;
    int source[MAX_TRACKS]; /* the caller's number for each */
    union {
        struct {
            /* In the reference frame. */
            float ray_x[MAX_TRACKS], ray_y[MAX_TRACKS], disparity[MAX_TRACKS], disparity_weight[MAX_TRACKS];
            /* In the current one, from the principal point. The right image's row is as it was matched. */
            float x[MAX_TRACKS], y[MAX_TRACKS], seen_disparity[MAX_TRACKS], row[MAX_TRACKS];
            /* Whitening, which scales errors to standard deviations. The last is 0 without a match. */
            float white_xx[MAX_TRACKS], white_yx[MAX_TRACKS], white_yy[MAX_TRACKS], white_d[MAX_TRACKS];
        };
        float fields[OBSERVATION_FIELDS][MAX_TRACKS];
    };
} observations;

typedef struct observation_input {
    const anchor *anchors;
    const track_result *seen; /* as they were matched */
    const rig_error *error;
    /* Noise that the alignment cannot know of, added to its own estimate, and more for each pixel moved. */
    float floor_px, floor_by_flow;
} observation_input;

/* Leaves `source` alone. */
void observations_make(observations *observations, const rig *rig, int count, const observation_input *input);

void observations_copy(observations *to, const observations *from);
void observations_select(const observations *all, const bool *is_taken, observations *some);

/* The image is cut into this many regions, within each of which the errors may be correlated. */
enum { REGIONS_ACROSS = 6, REGIONS_DOWN = 3, REGIONS = REGIONS_ACROSS * REGIONS_DOWN };
void observations_regions(const observations *observations, int places[MAX_TRACKS]);

/* Corrects the seen disparities for a change of the rig's yaw, which is in the units of rig_error.h. */
void observations_turn_rig(observations *observations, float yaw_px);

/* A squared residual that is an outlier at any noise level, and small enough to square again. */
#define OUTLIER_SQUARED 1e12F

/* Each observation's residual under a motion. */
typedef struct residuals {
    float squared[MAX_TRACKS];   /* in standard deviations, with the point's disparity at its best */
    float disparity[MAX_TRACKS]; /* that best, as the current frame would see it */
    float disparity_variance[MAX_TRACKS];
    float weighted[2][MAX_TRACKS]; /* its parts along x and y, times the root of its weight */
    double yaw_rhs, yaw_weight;    /* the normal equation of a change of the rig's yaw */
} residuals;

/* Here and below, an observation's weight falls to a quarter where its squared residual is `squared_scale`.
 */
void observations_residuals(const observations *observations, const pose *current_from_reference,
                            float squared_scale, residuals *residuals);

int residuals_count_below(const residuals *residuals, int count, float squared);

/* The normal equations for a twist applied on the left. */
void observations_normal_equations(const observations *observations, const pose *current_from_reference,
                                   float squared_scale, matrix6 *normal, twist *rhs);

/* Beyond the motion's twist: a change of the rig's yaw since the reference frame, and the steady terms. */
enum { COLUMN_YAW_CHANGE = 6, COLUMN_STEADY, ALL_COLUMNS = COLUMN_STEADY + STEADY_TERMS };

typedef struct full_equations {
    double at[ALL_COLUMNS][ALL_COLUMNS + 1]; /* the last column is the right-hand side */
} full_equations;

/* Solves the first `side` equations for `count` right-hand sides, from that column on. */
bool equations_solve(const full_equations *equations, int side, int column, int count, double *solved);

/* Eliminates the first `side` unknowns. `reduced` gets the next `rows` equations, in the next `columns`
 * columns. */
bool equations_eliminate(const full_equations *equations, int side, int rows, int columns, double *reduced);

/* What the first `side` unknowns take off the squared residuals. `last` is the right-hand side's column. */
double equations_gain(const full_equations *equations, int side, int last);

void observations_full_equations(const observations *observations, const pose *current_from_reference,
                                 float squared_scale, full_equations *equations);

/* Each observation's part of the motion's right-hand side. */
typedef struct gradients {
    float at[6][MAX_TRACKS];
} gradients;

/* The motion's six of those equations, where each point's disparity may have a bias of `bias_variance` in
 * both frames. That changes the weights but not what is an outlier. */
void observations_biased_equations(const observations *observations, const pose *current_from_reference,
                                   float squared_scale, float bias_variance, full_equations *equations,
                                   gradients *gradients);

/* A twist for each focal length down the image, as a rolling shutter gives it, in each of the two frames.
 * Both are in the current frame's axes. */
typedef struct row_twists {
    float current[6], reference[6];
} row_twists;

/* Moves each observation to where it would be if both frames had seen it from the pose of their middle row.
 */
void observations_unskew(observations *observations, const row_twists *skews);

/* Beyond the motion's twist: a turn that is added to the current skew, and the time of the readout. */
enum { COLUMN_SKEW = 6, COLUMN_READOUT = COLUMN_SKEW + 3, SHUTTER_COLUMNS };

/* The equations with those columns. The right-hand side is column SHUTTER_COLUMNS. */
void observations_shutter_equations(const observations *observations, const pose *current_from_reference,
                                    float squared_scale, const row_twists *velocities,
                                    full_equations *equations);

/* The loops behind those functions, for each instruction set. */
typedef struct observation_loops {
    void (*observe)(observations *observations, const observation_input *input);
    int (*count_below)(const residuals *residuals, int count, float squared);
    void (*residuals)(const observations *observations, const projector *by, float squared_scale,
                      residuals *residuals);
    __typeof__(observations_unskew) *unskew;
} observation_loops;

typedef struct equation_loops {
    void (*normal)(const observations *observations, const projector *by, float squared_scale,
                   matrix6 *normal, twist *rhs);
    void (*full)(const observations *observations, const projector *by, float squared_scale,
                 full_equations *equations);
    void (*biased)(const observations *observations, const projector *by, float squared_scale,
                   float bias_variance, full_equations *equations, gradients *gradients);
    void (*shutter)(const observations *observations, const projector *by, float squared_scale,
                    const row_twists *velocities, full_equations *equations);
} equation_loops;

extern const observation_loops CPU_VARIANTS(observation_loops);
extern const equation_loops CPU_VARIANTS(equation_loops);
