#include "odometry/rolling_shutter.h"

#include "base/maths.h"
#include "odometry/fit_analysis.h"
#include "odometry/matrix.h"

enum { STEPS = 3 };

/* These times are of the whole image. Other errors give a real global shutter a readout of up to
 * LEAST_READOUT_S. */
#define USUAL_READOUT_S 0.025
#define LONGEST_READOUT_S 0.07
#define LEAST_READOUT_S 0.005

/* One frame's measurement of the readout has this much from the errors that no term holds. Its equations take
 * the points' errors to be independent, and overstate what they know by the second. */
#define READOUT_NOISE_S 0.01
#define OVERCONFIDENCE 10.0
#define LEAST_NOISE 1.0 /* those errors do not shrink with the images' noise */

/* With real global shutters, a skew explains 0.02 of the squared residuals, and under 0.2 in any frame. With
 * rolling ones in motion, 0.25 to 0.9. These are enough in one frame, and over about ten. */
#define CLEAR_SHARE 0.3
#define LASTING_SHARE 0.12
#define SHARE_GAIN 0.1
#define LEAST_TURN_PX 1.5 /* in a step */

/* Once the motion would have shown a readout, so many frames go by between looks. */
enum { SKIPPED_FRAMES = 3 };

/* Steps average a vibration out, so they understate its rate. */
#define RATE_VARIANCE_FACTOR 2.0
#define LEAST_RATE_SIGMA 0.02

/* Where the velocities miss the skew's change, they miss the reference frame's own skew too, and the skew is
 * not even down the image. The motion is then wrong by this share of that miss over the image's height. */
#define UNEVEN_SHARE 0.07
#define TURN_GAIN 0.3

/* With this much doubt of the roll, a frame says half as much of the lenses. */
#define HARMLESS_ROLL_PX 0.03

/* In focal lengths. */
static double image_height(const rig *rig) {
    return rig->height / rig->fy;
}

double skew_change_lens_noise(const skew_change *change, const rig *rig) {
    return change->motion_covariance.at[5][5] * maths_square(rig->fx / HARMLESS_ROLL_PX);
}

bool rolling_shutter_corrects(const rolling_shutter *shutter) {
    return shutter->is_expected || shutter->is_readout_clear || shutter->recent_share > LASTING_SHARE;
}

void rolling_shutter_forget(rolling_shutter *shutter) {
    *shutter = (rolling_shutter){shutter->history, .is_expected = shutter->is_expected};
}

static double readout_variance(const rolling_shutter *shutter, const rig *rig) {
    return 1 / (shutter->weight + maths_square(image_height(rig) / USUAL_READOUT_S));
}

/* The skews at a motion, for a readout. */
static row_twists skews_at(const rolling_shutter *shutter, const pose *motion, double readout_s) {
    velocities velocities = velocities_at(shutter->history, motion);
    twist reference = twist_move(motion, &velocities.at_reference);
    row_twists made;
    for (int k = 0; k < 6; k++) {
        made.current[k] = (float)(readout_s * velocities.at_end.at[k]);
        made.reference[k] = (float)(readout_s * reference.at[k]);
    }
    return made;
}

static full_equations equations_at(const rolling_shutter *shutter, const observations *observations,
                                   const fit *fit, const pose *motion) {
    row_twists velocities = skews_at(shutter, motion, 1);
    full_equations equations;
    observations_shutter_equations(observations, motion, fit_weight_scale(fit), &velocities, &equations);
    return equations;
}

/* What the velocities leave unknown of the skew's change, of which `turn` has been taken out. */
static void equations_add_prior(full_equations *equations, const rolling_shutter *shutter, const rig *rig,
                                const fit *fit, const pose *motion, const double turn[3]) {
    velocities velocities = velocities_at(shutter->history, motion);
    for (int k = 0; k < 3; k++) {
        double rate_variance =
                   RATE_VARIANCE_FACTOR * velocities.rate_variance[k] + maths_square(LEAST_RATE_SIGMA),
               rate_change = velocities.at_end.at[3 + k] - velocities.at_reference.at[3 + k];
        double variance = maths_square(USUAL_READOUT_S / image_height(rig)) * rate_variance +
                          readout_variance(shutter, rig) * maths_square(rate_change);
        double prior = maths_square(fit->noise) / variance;
        equations->at[COLUMN_SKEW + k][COLUMN_SKEW + k] += prior;
        equations->at[COLUMN_SKEW + k][SHUTTER_COLUMNS] -= prior * turn[k];
    }
}

/* Of the squared residuals, by a change of the skew. An error of the rig or a moving object can look like
 * one, so it is 0 if the rig's terms explain as much, or if the camera hardly turns. */
static double explained_share(const rolling_shutter *shutter, const full_equations *equations,
                              const observations *observations, const fit *fit) {
    double gain = equations_gain(equations, COLUMN_READOUT, SHUTTER_COLUMNS),
           share = fmin(gain / fit_weighted_squares(fit, observations), 1);
    if (share < LASTING_SHARE)
        return share;
    velocities velocities = velocities_at(shutter->history, &fit->motion);
    const double *rate = velocities.mean.at + 3, *last_rate = shutter->history->last.mean.at + 3;
    double turn_px = observations->rig->fx * shutter->history->step_s *
                     sqrt(fmax(maths_dot(rate, rate), maths_dot(last_rate, last_rate)));
    if (turn_px < LEAST_TURN_PX)
        return 0;
    return gain > fit_rig_gain(fit, observations, NULL) ? share : 0;
}

/* Adds the motion's covariance with the skew's change free, less that with it known. */
static void covariance_add_freedom(matrix6 *sum, const full_equations *equations, double variance) {
    double by_skew[6][3], information[3][3], covariance[3][3] = {{variance}, {0, variance}, {0, 0, variance}};
    if (equations_solve(equations, 6, COLUMN_SKEW, 3, by_skew[0]) &&
        equations_eliminate(equations, 6, 3, 3, information[0]) &&
        matrix_solve(information[0], 3, covariance[0], 3))
        matrix_add_propagated(by_skew[0], covariance[0], 6, 3, sum->at[0]);
}

static matrix6 uneven_covariance(const rolling_shutter *shutter, const observations *observations,
                                 const fit *fit, const double turn[3]) {
    const rig *rig = observations->rig;
    double variance = maths_square(UNEVEN_SHARE * image_height(rig)) *
                      fmax(shutter->turn_squared, maths_dot(turn, turn)),
           depth_m = rig->fx * rig->baseline_m / fmax(fit->mean_disparity, 1);
    return matrix6_diagonal(variance * depth_m * depth_m, variance);
}

/* Leaves the observations with the skews at this motion taken out, in place of `taken`. */
static void skews_take(const rolling_shutter *shutter, const pose *motion, const double turn[3],
                       row_twists *taken, observations *observations) {
    row_twists skews = skews_at(shutter, motion, shutter->readout_s), more;
    for (int k = 0; k < 6; k++) {
        skews.current[k] += k < 3 ? 0 : (float)turn[k - 3];
        more.current[k] = skews.current[k] - taken->current[k];
        more.reference[k] = skews.reference[k] - taken->reference[k];
    }
    observations_unskew(observations, &more);
    *taken = skews;
}

pose rolling_shutter_correct(const rolling_shutter *shutter, observations *observations, const fit *fit,
                             skew_change *change) {
    pose motion = fit->motion;
    full_equations equations = equations_at(shutter, observations, fit, &motion);
    *change = (skew_change){.share = explained_share(shutter, &equations, observations, fit)};
    row_twists taken = {0};
    skews_take(shutter, &motion, change->turn, &taken, observations);
    for (int step = 0; step < STEPS; step++) {
        equations = equations_at(shutter, observations, fit, &motion);
        equations_add_prior(&equations, shutter, observations->rig, fit, &motion, change->turn);
        double solved[COLUMN_READOUT];
        if (!equations_solve(&equations, COLUMN_READOUT, SHUTTER_COLUMNS, 1, solved))
            break;
        twist moved;
        memcpy(moved.at, solved, sizeof moved.at);
        pose turned = pose_exp(&moved, 1);
        motion = pose_multiply(&turned, &motion);
        for (int k = 0; k < 3; k++)
            change->turn[k] += solved[COLUMN_SKEW + k];
        skews_take(shutter, &motion, change->turn, &taken, observations);
    }
    if (!shutter->has_shown)
        return motion;
    change->motion_covariance = uneven_covariance(shutter, observations, fit, change->turn);
    covariance_add_freedom(&change->motion_covariance, &equations, maths_square(fit->noise));
    return motion;
}

/* From equations that assume a readout, with the motion and the skew's change eliminated. */
static void readout_learn(rolling_shutter *shutter, const full_equations *equations, const rig *rig,
                          const fit *fit, double assumed_s) {
    double reduced[2], height = image_height(rig);
    if (shutter->history->steps == 0 || !equations_eliminate(equations, COLUMN_READOUT, 1, 2, reduced))
        return;
    double information = reduced[0], rhs = reduced[1];
    if (!(information > 0))
        return;
    double measured_s = assumed_s + rhs / information,
           weight = 1 / (OVERCONFIDENCE * maths_square(fmax(fit->noise, LEAST_NOISE)) / information +
                         maths_square(READOUT_NOISE_S / height));
    shutter->weight += weight;
    shutter->weighted_s += weight * measured_s;
    double variance = readout_variance(shutter, rig), longest_s = LONGEST_READOUT_S / height;
    shutter->readout_s = maths_clamp(shutter->weighted_s * variance, -longest_s, longest_s);
    shutter->is_readout_clear =
        shutter->has_shown && fabs(shutter->readout_s) > LEAST_READOUT_S / height + 3 * sqrt(variance);
}

static void rolling_shutter_note_share(rolling_shutter *shutter, const rig *rig, double share) {
    shutter->recent_share += SHARE_GAIN * (share - shutter->recent_share);
    if (share > CLEAR_SHARE)
        shutter->recent_share = fmax(shutter->recent_share, share / 2);
    shutter->has_shown |= shutter->recent_share > LASTING_SHARE;
    bool is_global = !shutter->is_expected && !shutter->has_shown && share < LASTING_SHARE &&
                     readout_variance(shutter, rig) < maths_square(LEAST_READOUT_S / image_height(rig));
    shutter->frames_to_skip = is_global ? SKIPPED_FRAMES : 0;
}

bool rolling_shutter_review(rolling_shutter *shutter, const observations *observations, const fit *fit,
                            const skew_change *change) {
    if (shutter->frames_to_skip > 0) {
        shutter->frames_to_skip--;
        return false;
    }
    const rig *rig = observations->rig;
    bool was_corrected = rolling_shutter_corrects(shutter);
    full_equations equations = equations_at(shutter, observations, fit, &fit->motion);
    rolling_shutter_note_share(shutter, rig,
                               was_corrected ? change->share
                                             : explained_share(shutter, &equations, observations, fit));
    shutter->turn_squared += TURN_GAIN * (maths_dot(change->turn, change->turn) - shutter->turn_squared);
    equations_add_prior(&equations, shutter, rig, fit, &fit->motion, change->turn);
    readout_learn(shutter, &equations, rig, fit, was_corrected ? shutter->readout_s : 0);
    return !was_corrected && rolling_shutter_corrects(shutter);
}
