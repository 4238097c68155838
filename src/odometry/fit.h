/* Finds the motion, current_from_reference, that explains a set of observations. */
#pragma once

#include "odometry/observations.h"

/* The usual squared residual, in standard deviations, within which an observation agrees with a motion. */
#define CONSENSUS_SQUARED 4.0F

/* RANSAC from `motion`, the guess, with a refit to the consensus. Returns how many observations then agree; 0
 * leaves the guess. The same seed gives the same samples. */
int fit_consensus(const observations *observations, uint64_t seed, pose *motion);

/* The same for another squared residual, and with at most so many samples. */
int fit_consensus_within(const observations *observations, uint64_t seed, float squared, int most_samples,
                         pose *motion);

typedef struct fit {
    pose motion;
    matrix6 inverse_normal; /* for a twist applied on the left */
    float noise;            /* the inliers' spread, in the standard deviations that the observations claim */
    float knock_px;         /* the change of the rig's yaw that has been taken off the observations */
    float inlier_squared;   /* the residual at which they end */
    int inliers;
    double mean_disparity; /* theirs, in the reference frame */
    residuals residuals;
} fit;

/* The robust fit from a start that is already within a pixel or two. Unless `vibration_px` is 0, it also
 * corrects the observations for a knock to the rig that is beyond that, and beyond what a turn can mimic.
 * False if they do not fix a motion. */
bool fit_refine(observations *observations, const pose *start, float vibration_px, fit *fit);

static inline bool fit_is_inlier(const fit *fit, int observation) {
    return fit->residuals.squared[observation] < fit->inlier_squared;
}

/* Of the rig, since the reference frame: the knock, and what is within vibration. */
float fit_yaw_change_px(const fit *fit);

/* How far apart two motions put the inliers, on average. */
float fit_shift_px(const fit *fit, const observations *observations, const pose *a, const pose *b);

/* Residuals far above the alignment's own estimate are no noise, but an error of the model, which does not
 * average out. This is the share by which that may have changed the translation. */
double fit_model_error(const fit *fit);

/* How far the square of its noise is above that of perfect images. */
double fit_excess_variance(const fit *fit);

/* The sum of the squared residuals as the fit weighs them, and at least that of perfect images. */
double fit_weighted_squares(const fit *fit, const observations *observations);

/* The squared residual at which an observation's weight has fallen to a quarter. */
float fit_weight_scale(const fit *fit);

enum { SAMPLE_SIZE = 4 };

/* RANSAC's samples, a lane each. */
typedef struct sample_batch {
    int picks[SUM_LANES][SAMPLE_SIZE];
    float rotations[9][SUM_LANES],
        shifts[3][SUM_LANES];                  /* the motions that fit them, as a projector has them */
    float costs[SUM_LANES], counts[SUM_LANES]; /* of all observations, and those that agree */
} sample_batch;

/* For each instruction set. The last is a robust regression of the inliers' row errors. */
typedef struct fit_loops {
    void (*samples)(const observations *observations, const projector *guess, float consensus_squared,
                    sample_batch *batch);
    double (*disparity_sum)(const fit *fit, const observations *observations);
    __typeof__(fit_weighted_squares) *weighted_squares;
    float (*shift_px)(const fit *fit, const observations *observations, const projector *a,
                      const projector *b);
    void (*row_equations)(const fit *fit, const observations *observations, const rig_error *assumed,
                          rig_evidence *evidence);
} fit_loops;

extern const fit_loops CPU_VARIANTS(fit_loops);
