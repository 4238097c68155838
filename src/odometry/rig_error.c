#include "odometry/rig_error.h"

#include <math.h>
#include <string.h>

#include "base/maths.h"
#include "odometry/matrix.h"
#include "odometry/rigid.h"

/* One standard deviation of each term: as calibrated, and of its drift from one reference frame to the next.
 */
#define CALIBRATED_ROW_PX 1.0
#define DRIFT_PX 0.003
static const double CALIBRATED_PX[STEADY_TERMS] = {0.5, 0.5, 1.5, 5},
                    STEADY_DRIFT_PX[STEADY_TERMS] = {DRIFT_PX, 0.01, 0.01, 0.03};

/* Of the distance to the image's corner. A lens with more than this has not been calibrated at all. */
#define LARGEST_RADIAL_SHARE 0.025

/* A rig on a car vibrates by a tenth of a pixel, and comes back. One with play may not, so less is let pass.
 */
#define VIBRATION_PX 0.18

/* What the errors that no term holds add to one frame's evidence. They last for many frames, which this
 * allows for.
 */
#define ROW_NOISE_PX 0.5
static const double STEADY_NOISE_PX[STEADY_TERMS] = {0.3, 2, 2, 3};

/* Of any further noise of the lenses' terms. With more, a true yaw would not be learnt in time. */
#define OFFSET_SHARE_OF_NOISE 0.03

/* The share of a turn's image motion that those errors make look like parallax, allowed for likewise. */
#define TURN_NOISE 0.03

/* As RIG_OVERCONFIDENCE, for the rows. */
#define ROW_OVERCONFIDENCE 10.0

/* That noise allows for poor lenses, and for errors that last this many frames. The covariance is published
 * in proportion to the innovations that were really seen, over about twenty frames. */
#define LASTING_FRAMES 7
#define FIRST_ERROR_SHARE 0.6
#define LEAST_ERROR_SHARE 0.1
#define ERROR_SHARE_RATE 0.05

/* Row errors under this may as well be the lenses', and cost no matches. */
#define CLEAR_ROW_PX 0.5

/* Perfect lenses give estimates of up to a third of this, from the patches' own errors. */
static const double CLEAR_STEADY_PX[STEADY_TERMS] = {0.03, 0.05, 0.1, 0.5};

/* The error has jumped if the rig is knocked, or if the evidence is this many standard deviations from the
 * estimate for several frames; a lens's takes more. This share of the jump's square frees the estimate at
 * once. */
#define SURPRISING 1.2
#define SURPRISING_LENS 2.0
#define SURPRISE_FRAMES 3
#define JUMP_SHARE 0.3

/* Of an offset that a search has found. */
#define JUMP_ERROR_SHARE 0.25

/* A rig that has jumped will again. It is then let drift, by up to this a frame, until that fades. */
#define PLAY_SHARE 0.1
#define MOST_PLAY_PX 0.2
#define PLAY_FRAMES 50

/* With this much play, half as much is taken for vibration. */
#define CLEAR_PLAY_PX 0.06

/* What a pixel of yaw does to the disparities, on average over an ordinary view. */
#define OFFSET_BY_YAW (-1 - MEAN_X_SQUARED)

void rig_filter_start(rig_filter *filter) {
    double variance = maths_square(CALIBRATED_ROW_PX);
    *filter = (rig_filter){.row_covariance = {{variance, 0}, {0, variance}},
                           .error_share = FIRST_ERROR_SHARE,
                           .yaw_variance = maths_square(CALIBRATED_PX[STEADY_OFFSET]) / 2};
    for (int i = 0; i < STEADY_TERMS; i++)
        filter->covariance[i][i] = maths_square(CALIBRATED_PX[i]);
}

float rig_filter_vibration_px(const rig_filter *filter) {
    return (float)(VIBRATION_PX / fmin(1 + filter->play_px2 / maths_square(CLEAR_PLAY_PX), 6));
}

float rig_knock_px(float yaw_change_px, float vibration_px) {
    float squared = yaw_change_px * yaw_change_px / (vibration_px * vibration_px);
    return yaw_change_px * squared * squared / (1 + squared * squared);
}

/* Little of an estimate that is under `clear`, and nearly all of one above it. */
static double clear_part(double estimate, double clear) {
    return estimate * maths_square(estimate) / (maths_square(estimate) + maths_square(clear));
}

static double steady_in_force(const rig_filter *filter, int term) {
    return clear_part(filter->steady[term], CLEAR_STEADY_PX[term]);
}

static void rig_filter_apply_rows(rig_filter *filter) {
    for (int i = 0; i < 2; i++)
        filter->in_force.terms[RIG_PITCH + i] = (float)clear_part(filter->rows[i], CLEAR_ROW_PX);
}

void rig_filter_knock(rig_filter *filter, const rig_error *change) {
    for (int i = 0; i < 2; i++) {
        filter->rows[i] = filter->in_force.terms[RIG_PITCH + i] + change->terms[RIG_PITCH + i];
        filter->row_covariance[i][i] += 1;
    }
    rig_filter_apply_rows(filter);
    filter->in_force.terms[RIG_YAW] += change->terms[RIG_YAW];
    filter->play_px2 = maths_square(MOST_PLAY_PX);
}

void rig_filter_jump(rig_filter *filter, float offset_px, bool is_yaw) {
    filter->in_force.terms[is_yaw ? RIG_YAW : RIG_OFFSET] +=
        is_yaw ? offset_px / (float)OFFSET_BY_YAW : offset_px;
    double variance = maths_square(JUMP_ERROR_SHARE * offset_px);
    filter->covariance[STEADY_OFFSET][STEADY_OFFSET] += variance;
    filter->yaw_variance += is_yaw ? variance : 0;
    rig_filter_doubt_lens(filter);
    filter->steady[STEADY_OFFSET] += offset_px;
}

void rig_filter_doubt_lens(rig_filter *filter) {
    for (int i = 0; i < STEADY_TERMS; i++)
        filter->covariance[i][i] += maths_square(filter->steady[i]);
}

static double part_of(double whole, double most) {
    return maths_clamp(whole, fmin(most, 0), fmax(most, 0));
}

void rig_filter_hand_over(rig_filter *filter, const double turn[3]) {
    for (int i = 0; i < 2; i++)
        filter->rows[i] -= part_of(filter->rows[i], turn[RIG_PITCH + i]);
    rig_filter_apply_rows(filter);
    float *terms = filter->in_force.terms;
    double yaw = part_of(terms[RIG_YAW], turn[RIG_YAW]);
    terms[RIG_YAW] -= (float)yaw;
    terms[RIG_OFFSET] -= (float)part_of(terms[RIG_OFFSET], OFFSET_BY_YAW * (turn[RIG_YAW] - yaw));
}

bool rig_filter_adopt(rig_filter *filter, const rig_error *turn) {
    rig_error change = {0};
    for (int i = RIG_PITCH; i <= RIG_YAW; i++)
        change.terms[i] = turn->terms[i] - filter->in_force.terms[i];
    change.terms[RIG_YAW] = turn->terms[RIG_YAW] > 1 ? fmaxf(change.terms[RIG_YAW], 0) : 0;
    if (fabsf(change.terms[RIG_PITCH]) + fabsf(change.terms[RIG_ROLL]) / 2 + change.terms[RIG_YAW] < 1)
        return false;
    rig_filter_knock(filter, &change);
    /* What turned the rig about two axes has not spared the third, which a survey cannot see. */
    filter->covariance[STEADY_OFFSET][STEADY_OFFSET] += 1;
    filter->yaw_variance += 1;
    return true;
}

static void rig_filter_update_rows(rig_filter *filter, const rig_evidence *evidence) {
    float *terms = filter->in_force.terms + RIG_PITCH;
    double noise[2][2] = {{1, 0}, {0, 1}}, innovation[2];
    if (!matrix_solve(evidence->row_information[0], 2, noise[0], 2))
        return;
    matrix_multiply(noise[0], evidence->row_rhs, 2, 2, 1, innovation);
    for (int i = 0; i < 2; i++) {
        innovation[i] += terms[i] - filter->rows[i];
        double jump = fmax(maths_square(innovation[i]) - maths_square(CLEAR_ROW_PX) -
                               9 * ROW_OVERCONFIDENCE * noise[i][i],
                           0);
        filter->row_covariance[i][i] += maths_square(DRIFT_PX) + 0.01 * filter->play_px2 + JUMP_SHARE * jump;
        for (int j = 0; j < 2; j++)
            noise[i][j] = ROW_OVERCONFIDENCE * noise[i][j] + (i == j) * maths_square(ROW_NOISE_PX);
    }
    kalman_update(filter->rows, filter->row_covariance[0], 2, (double[]){1, 0, 0, 1}, innovation, noise[0],
                  2);
    rig_filter_apply_rows(filter);
}

/* How far from the estimate one frame measures the steady terms to be. */
typedef struct measurement {
    double change[STEADY_TERMS], noise[STEADY_TERMS][STEADY_TERMS];
    double offset, offset_noise; /* the offset's alone, with the lenses' terms as well known as they are */
} measurement;

static bool measure(const rig_filter *filter, const rig *rig, const pose *motion,
                    const rig_evidence *evidence, measurement *made) {
    enum { N = STEADY_TERMS };
    twist moved = pose_log(motion);
    double distance_m = sqrt(maths_dot(moved.at, moved.at)),
           turn_rad = sqrt(maths_dot(moved.at + 3, moved.at + 3));
    double information[N][N], spread[N][N], weights[N] = {[STEADY_OFFSET] = 1};
    *made = (measurement){0};
    memcpy(information, evidence->information, sizeof information);
    for (int i = 0; i < N; i++) {
        information[i][i] += 1e-4;
        made->noise[i][i] = 1;
    }
    if (!(distance_m > 0 && evidence->information[STEADY_OFFSET][STEADY_OFFSET] > 0) ||
        !matrix_solve(information[0], N, made->noise[0], N))
        return false;
    matrix_multiply(made->noise[0], evidence->rhs, N, N, 1, made->change);
    for (int i = 0; i < N; i++) {
        made->change[i] -= filter->steady[i] - steady_in_force(filter, i);
        for (int j = 0; j < N; j++) {
            made->noise[i][j] =
                RIG_OVERCONFIDENCE * made->noise[i][j] + (i == j) * maths_square(STEADY_NOISE_PX[i]);
            if (i == STEADY_OFFSET && j == STEADY_OFFSET)
                made->noise[i][j] +=
                    maths_square(TURN_NOISE * turn_rad * rig->fx * rig->baseline_m / distance_m);
            if (i == j)
                made->noise[i][j] *=
                    1 + evidence->more_lens_noise * (i >= STEADY_LENS ? 1 : OFFSET_SHARE_OF_NOISE);
            spread[i][j] =
                made->noise[i][j] + (i >= STEADY_LENS && j >= STEADY_LENS ? filter->covariance[i][j] : 0);
        }
    }
    if (!matrix_solve(spread[0], N, weights, 1))
        return false;
    made->offset_noise = 1 / weights[STEADY_OFFSET];
    for (int i = 0; i < N; i++)
        made->offset += made->offset_noise * weights[i] * made->change[i];
    return true;
}

double rig_filter_doubt(const rig_filter *filter, const rig *rig, const pose *motion,
                        const rig_evidence *evidence) {
    measurement made;
    return measure(filter, rig, motion, evidence, &made)
               ? fmax(maths_square(made.offset) -
                          4 * (made.offset_noise + filter->covariance[STEADY_OFFSET][STEADY_OFFSET]),
                      0)
               : 0;
}

static void rig_filter_apply_lens(rig_filter *filter, const rig *rig) {
    double corner_squared = (maths_square(rig->width / rig->fx) + maths_square(rig->height / rig->fy)) / 4;
    double *lens = filter->steady + STEADY_LENS, largest_px = LARGEST_RADIAL_SHARE * rig->fx / corner_squared;
    lens[LENS_RADIAL] = maths_clamp(lens[LENS_RADIAL], -largest_px, largest_px);
    for (int i = 0; i < LENS_TERMS; i++)
        filter->in_force.lens[i] = (float)steady_in_force(filter, STEADY_LENS + i);
}

static void rig_filter_weigh(rig_filter *filter, const measurement *made) {
    double spread[STEADY_TERMS][STEADY_TERMS], weighed[STEADY_TERMS], squared = 0;
    for (int i = 0; i < STEADY_TERMS; i++) {
        weighed[i] = made->change[i];
        for (int j = 0; j < STEADY_TERMS; j++)
            spread[i][j] = made->noise[i][j] + filter->covariance[i][j];
    }
    if (!matrix_solve(spread[0], STEADY_TERMS, weighed, 1))
        return;
    for (int i = 0; i < STEADY_TERMS; i++)
        squared += weighed[i] * made->change[i] / STEADY_TERMS;
    filter->error_share =
        maths_clamp(filter->error_share + ERROR_SHARE_RATE * (LASTING_FRAMES * squared - filter->error_share),
                    LEAST_ERROR_SHARE, 1);
}

/* A rolling shutter or a moving object gives single frames large innovations of either sign, so only those
 * that last free a term. */
static void rig_filter_free_lens(rig_filter *filter, const measurement *made) {
    for (int i = STEADY_LENS; i < STEADY_TERMS; i++) {
        double variance = made->noise[i][i] + filter->covariance[i][i], *surprise = &filter->surprise[i];
        *surprise += (made->change[i] / sqrt(variance) - *surprise) / filter->surprise_count;
        filter->covariance[i][i] +=
            JUMP_SHARE * variance * fmax(maths_square(*surprise) - maths_square(SURPRISING_LENS), 0);
    }
}

static void rig_filter_update_steady(rig_filter *filter, const rig *rig, const pose *motion,
                                     const rig_evidence *evidence) {
    measurement made;
    if (evidence->is_faint || !measure(filter, rig, motion, evidence, &made))
        return;
    rig_filter_weigh(filter, &made);
    filter->surprise_count = fmin(filter->surprise_count + 1, SURPRISE_FRAMES);
    double *surprise = &filter->surprise[STEADY_OFFSET];
    *surprise += (made.offset / sqrt(made.offset_noise) - *surprise) / filter->surprise_count;
    rig_filter_free_lens(filter, &made);
    double jump = JUMP_SHARE * (fmax(maths_square(*surprise) - maths_square(SURPRISING), 0) +
                                maths_square(evidence->knock_px));
    filter->play_px2 = fmin(filter->play_px2 + PLAY_SHARE * jump, maths_square(MOST_PLAY_PX));
    double *offset_variance = &filter->covariance[STEADY_OFFSET][STEADY_OFFSET],
           identity[STEADY_TERMS][STEADY_TERMS] = {0};
    for (int i = 0; i < STEADY_TERMS; i++) {
        filter->covariance[i][i] += maths_square(STEADY_DRIFT_PX[i]);
        identity[i][i] = 1;
    }
    *offset_variance += filter->play_px2 + jump;
    filter->yaw_variance += filter->play_px2 + jump;

    double yaw_share = filter->yaw_variance / *offset_variance,
           before = steady_in_force(filter, STEADY_OFFSET);
    kalman_update(filter->steady, filter->covariance[0], STEADY_TERMS, identity[0], made.change,
                  made.noise[0], STEADY_TERMS);
    double change = steady_in_force(filter, STEADY_OFFSET) - before;
    *surprise -= change / sqrt(made.offset_noise);
    filter->yaw_variance = yaw_share * *offset_variance;
    filter->in_force.terms[RIG_OFFSET] += (float)(change * (1 - yaw_share));
    filter->in_force.terms[RIG_YAW] += (float)(change * yaw_share / OFFSET_BY_YAW);
    rig_filter_apply_lens(filter, rig);
}

void rig_filter_update(rig_filter *filter, const rig *rig, const pose *motion, const rig_evidence *evidence) {
    filter->play_px2 -= filter->play_px2 / PLAY_FRAMES;
    rig_filter_update_rows(filter, evidence);
    rig_filter_update_steady(filter, rig, motion, evidence);
    float *yaw = &filter->in_force.terms[RIG_YAW], largest_px = (float)(RIG_LARGEST_TURN_RAD * rig->fx);
    *yaw = fmaxf(fminf(*yaw + evidence->knock_px, largest_px), -largest_px);
}
