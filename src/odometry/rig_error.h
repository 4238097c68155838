/* The error of the rig's calibration: how the right camera has turned, an offset of all disparities, and the
 * lenses' errors.
 *
 * It is estimated on line, and held still. Pitch and roll show in the rows. The offset shows only under
 * translation, where depth from motion and depth from disparity must agree. The lenses' errors show there
 * too, so they and the offset are estimated together. They hide the difference between a steady yaw and an
 * offset, so one measurement serves both, and what is large is put down to yaw. A change of yaw from one
 * frame to the next is measured far better, and a knock is followed at once. */
#pragma once

#include "odometry/lens_error.h"

/* A degree is corrected, and this leaves room to measure one. */
#define RIG_LARGEST_TURN_RAD 0.022

/* Normal equations take the points' errors to be independent, and so overstate what they know by about this.
 */
#define RIG_OVERCONFIDENCE 20.0

/* All in pixels: the angles are times fx. The last is a crop's, which only the health checks set. */
enum { RIG_PITCH, RIG_ROLL, RIG_YAW, RIG_OFFSET, RIG_ROW_OFFSET, RIG_TERMS };

typedef struct rig_error {
    float terms[RIG_TERMS];
    float lens[LENS_TERMS];
    /* What the motion adds if the right image is taken late: to pitch, roll and yaw, and to x, y and z in
     * baselines. */
    float lag_turn[3], lag_shift[3];
} rig_error;

/* What the error adds to the disparity, and to the row in the right image, of a point at (x, y) there. Both
 * coordinates are from the principal point, over the focal length. The radial term is not among it. */
static inline float rig_error_of_disparity(const rig_error *error, float x, float y) {
    const float *e = error->terms, *lag = error->lag_turn;
    return e[RIG_OFFSET] - (e[RIG_YAW] + lag[RIG_YAW]) * (1 + x * x) +
           ((e[RIG_PITCH] + lag[RIG_PITCH]) * x + (e[RIG_ROLL] + lag[RIG_ROLL])) * y +
           error->lens[LENS_SLOPE] * x + error->lens[LENS_CURVE] * (x * x - MEAN_X_SQUARED);
}

static inline float rig_error_of_row(const rig_error *error, float x, float y) {
    const float *e = error->terms, *lag = error->lag_turn;
    return ((e[RIG_YAW] + lag[RIG_YAW]) * y + (e[RIG_ROLL] + lag[RIG_ROLL])) * x -
           (e[RIG_PITCH] + lag[RIG_PITCH]) * (1 + y * y) + e[RIG_ROW_OFFSET];
}

/* Before those two are added: what a true disparity is multiplied by, and what each pixel of it adds to the
 * row. */
static inline float rig_disparity_factor(const rig_error *error, float x) {
    return 1 - error->lag_shift[0] + x * error->lag_shift[2];
}

static inline float rig_row_by_disparity(const rig_error *error, float y) {
    return error->lag_shift[1] - y * error->lag_shift[2];
}

/* The true disparity of a match. */
static inline float rig_error_remove(const rig_error *error, float x, float y, float disparity) {
    return (disparity - rig_error_of_disparity(error, x, y)) / rig_disparity_factor(error, x);
}

/* What shows only in motion: the offset, and then the lenses' terms. */
enum { STEADY_OFFSET, STEADY_LENS, STEADY_TERMS = STEADY_LENS + LENS_TERMS };

/* How a motion's twist would change with a pixel more of each. */
typedef struct rig_jacobian {
    double at[6][STEADY_TERMS];
} rig_jacobian;

/* What one frame says of the change from the error that it assumed, as normal equations. */
typedef struct rig_evidence {
    double row_information[2][2], row_rhs[2];                          /* pitch and roll */
    double information[STEADY_TERMS][STEADY_TERMS], rhs[STEADY_TERMS]; /* zeros if it says nothing */
    double more_lens_noise; /* of the lenses' terms, as a multiple of the usual variance */
    float knock_px;         /* the change of yaw since the reference frame, if it is beyond vibration */
    bool is_faint;          /* of the offset: enough to doubt it or to guide a search, but not to revise it */
} rig_evidence;

typedef struct rig_filter {
    double rows[2], row_covariance[2][2];
    /* This offset is the uniform one and the steady yaw together. */
    double steady[STEADY_TERMS], covariance[STEADY_TERMS][STEADY_TERMS];
    double yaw_variance;           /* the yaw's part of the offset's */
    double error_share;            /* of that covariance, which the errors seen so far bear out */
    double surprise[STEADY_TERMS]; /* the recent innovations, in standard deviations */
    double surprise_count;
    double play_px2; /* grows with each knock or surprise, and fades: a rig that has moved will move again */
    rig_error in_force; /* the estimate, less what is not yet clear */
} rig_filter;

/* What a frame has made of the steady terms under which it was fitted. */
typedef struct rig_revision {
    double change[STEADY_TERMS];
    double offset_doubt; /* the variance that it gives reason to fear, beyond the filter's */
} rig_revision;

void rig_filter_start(rig_filter *filter);

/* The evidence is from a frame that was fitted under `in_force`, at this motion from its reference. */
void rig_filter_update(rig_filter *filter, const rig *rig, const pose *motion, const rig_evidence *evidence);

/* The variance of the offset that this evidence, before it is used, gives reason to fear. */
double rig_filter_doubt(const rig_filter *filter, const rig *rig, const pose *motion,
                        const rig_evidence *evidence);

/* Takes `assumed` to `now`, as a change of the steady terms. A change of yaw is an offset and a curve. */
static inline void rig_error_change(const rig_error *assumed, const rig_error *now,
                                    double change[STEADY_TERMS]) {
    double yaw = now->terms[RIG_YAW] - assumed->terms[RIG_YAW];
    change[STEADY_OFFSET] = now->terms[RIG_OFFSET] - assumed->terms[RIG_OFFSET] - yaw * (1 + MEAN_X_SQUARED);
    for (int i = 0; i < LENS_TERMS; i++)
        change[STEADY_LENS + i] = now->lens[i] - assumed->lens[i] - (i == LENS_CURVE ? yaw : 0);
}

/* A search has found this much more of a mean offset in the disparities, as a yaw or as an even shift. */
void rig_filter_jump(rig_filter *filter, float offset_px, bool is_yaw);

/* What has been learnt of the offset and the lenses may have had another cause. */
void rig_filter_doubt_lens(rig_filter *filter);

/* Another term now explains this much pitch, roll and yaw. What the filter has taken up of that goes. */
void rig_filter_hand_over(rig_filter *filter, const double turn[3]);

/* The angles have changed by this much, which is more than the matches could follow. */
void rig_filter_knock(rig_filter *filter, const rig_error *change);

/* Takes a survey's pitch and roll, and its yaw as the least that there is. False if that changes little. */
bool rig_filter_adopt(rig_filter *filter, const rig_error *turn);

/* The size of a change of yaw that is taken for vibration, and the part of a measured change that is beyond
 * it. */
float rig_filter_vibration_px(const rig_filter *filter);
float rig_knock_px(float yaw_change_px, float vibration_px);
