#include "odometry/fit.h"

#include "base/maths.h"
#include "base/random.h"

enum { MOST_SAMPLES = 300 };

/* Squared residuals, in units of the noise: where a weight has fallen to a quarter, and where an inlier ends.
 */
#define WEIGHT_SQUARED 40.0F
#define INLIER_SQUARED 40.0F

/* Real noise is never far below the alignment's own estimate, and residuals far above it are not noise. */
#define LEAST_NOISE 0.3F
#define DOUBTFUL_NOISE 3.0F
#define MOST_NOISE 4.0F
#define MOST_MODEL_ERROR 0.6

/* The lenses' errors make about this share of a turn's image motion look like a change of the rig's yaw. */
#define YAW_BY_TURN 0.008F

/* One Gauss-Newton step. Returns its squared length in standard deviations, or -1 if there is none. */
static double fit_step(const observations *observations, float squared_scale, pose *motion, matrix6 *normal) {
    twist rhs, step;
    observations_normal_equations(observations, motion, squared_scale, normal, &rhs);
    if (!matrix6_solve(normal, &rhs, &step))
        return -1;
    double length = 0, turn = 0;
    for (int i = 0; i < 6; i++) {
        length += step.at[i] * rhs.at[i];
        turn += i < 3 ? 0 : step.at[i] * step.at[i];
    }
    if (!(turn < 1 && length < 1e20))
        return -1;
    pose change = pose_exp(&step, 1);
    *motion = pose_multiply(&change, motion);
    return length;
}

typedef struct consensus {
    pose motion;
    int count;
    float cost;
} consensus;

static consensus consensus_of(const observations *observations, float squared, const pose *motion) {
    residuals residuals;
    observations_residuals(observations, motion, squared, &residuals);
    consensus result = {*motion, residuals_count_below(&residuals, observations->count, squared), 0};
    for (int i = 0; i < observations->count; i++)
        result.cost += residuals.squared[i] < squared ? residuals.squared[i] : squared;
    return result;
}

/* Draws a batch of samples, and keeps the best if it is better. */
static void consensus_improve(consensus *best, const observations *observations, const projector *guess,
                              float squared, uint64_t *state) {
    sample_batch batch;
    for (int lane = 0; lane < SUM_LANES; lane++) {
        for (int k = 0; k < SAMPLE_SIZE; k++)
            batch.picks[lane][k] = random_below(state, observations->count);
    }
    CPU_BEST(fit_loops)->samples(observations, guess, squared, &batch);
    int lane = 0;
    for (int other = 1; other < SUM_LANES; other++)
        lane = batch.costs[other] < batch.costs[lane] ? other : lane;
    if (batch.costs[lane] >= best->cost || batch.counts[lane] == 0)
        return;
    pose motion;
    for (int i = 0; i < 9; i++)
        motion.rotation[i] = batch.rotations[i][lane];
    for (int i = 0; i < 3; i++)
        motion.translation[i] = (double)batch.shifts[i][lane] / guess->per_disparity;
    *best = (consensus){pose_normalise(&motion), (int)batch.counts[lane], batch.costs[lane]};
}

/* Whether the chance that every sample so far held an outlier is below 0.5%. */
static bool is_enough(int samples, double share) {
    double miss = 1;
    for (int i = 0; i < samples; i++)
        miss *= 1 - share * share * share * share;
    return miss < 0.005;
}

int fit_consensus_within(const observations *observations, uint64_t seed, float squared, int most_samples,
                         pose *motion) {
    if (observations->count < 2 * SAMPLE_SIZE)
        return 0;
    consensus best = consensus_of(observations, squared, motion);
    projector guess = projector_make(observations->rig, motion);
    for (int i = 0; i < most_samples && !is_enough(i, (double)best.count / observations->count);
         i += SUM_LANES)
        consensus_improve(&best, observations, &guess, squared, &seed);
    matrix6 normal;
    for (int step = 0; step < 3; step++) {
        if (fit_step(observations, squared, &best.motion, &normal) < 0)
            return 0;
    }
    *motion = best.motion;
    return consensus_of(observations, squared, motion).count;
}

int fit_consensus(const observations *observations, uint64_t seed, pose *motion) {
    return fit_consensus_within(observations, seed, CONSENSUS_SQUARED, MOST_SAMPLES, motion);
}

/* From the median of the residuals that are inliers at the noise so far. It is found to an eighth of a power
 * of two, by bisection: floats order as their bits do. */
static float noise_of(const observations *observations, const fit *fit) {
    enum { SHIFT = 20, LOWEST = (127 - 8) << 3, BINS = 256 };
    int count = residuals_count_below(&fit->residuals, observations->count, fit->inlier_squared),
        bin = LOWEST;
    for (int step = BINS / 2; step > 0; step /= 2) {
        float edge = float_from_bits((bin + step) << SHIFT);
        bin += edge < fit->inlier_squared &&
                       2 * residuals_count_below(&fit->residuals, observations->count, edge) < count
                   ? step
                   : 0;
    }
    float median = float_from_bits(bin << SHIFT | 1 << (SHIFT - 1));
    const float chi_square_median = 2.366F; /* of three degrees of freedom */
    return count == 0 ? MOST_NOISE : float_clamp(sqrtf(median / chi_square_median), LEAST_NOISE, MOST_NOISE);
}

static void fit_set_noise(fit *fit, float noise) {
    fit->noise = noise;
    /* However clean the images are, a residual of three estimated standard deviations is not an outlier. */
    fit->inlier_squared = fmaxf(INLIER_SQUARED * noise * noise, 9);
}

float fit_shift_px(const fit *fit, const observations *observations, const pose *a, const pose *b) {
    const projector by[2] = {projector_make(observations->rig, a), projector_make(observations->rig, b)};
    return CPU_BEST(fit_loops)->shift_px(fit, observations, &by[0], &by[1]);
}

double fit_model_error(const fit *fit) {
    return MOST_MODEL_ERROR * fmax(fit->noise - DOUBTFUL_NOISE, 0) / (MOST_NOISE - DOUBTFUL_NOISE);
}

double fit_excess_variance(const fit *fit) {
    return maths_square(fit->noise) - maths_square(LEAST_NOISE);
}

float fit_weight_scale(const fit *fit) {
    return WEIGHT_SQUARED * fit->noise * fit->noise;
}

double fit_weighted_squares(const fit *fit, const observations *observations) {
    return fmax(CPU_BEST(fit_loops)->weighted_squares(fit, observations),
                observations->count * maths_square(LEAST_NOISE) / 4);
}

/* What is left in the residuals of a change of the rig's yaw, which is taken to be under a pixel or so. */
static float yaw_change_of(const fit *fit) {
    return (float)((fit->residuals.yaw_rhs - fit->knock_px) / (fit->residuals.yaw_weight + 1));
}

float fit_yaw_change_px(const fit *fit) {
    return fit->knock_px + yaw_change_of(fit);
}

bool fit_refine(observations *observations, const pose *start, float vibration_px, fit *fit) {
    matrix6 normal;
    fit->motion = *start;
    fit_set_noise(fit, MOST_NOISE);
    fit->inliers = 0;
    fit->knock_px = 0;
    if (observations->count < 2 * SAMPLE_SIZE)
        return false;
    for (int step = 0; step < 8; step++) {
        float squared_noise = fit->noise * fit->noise, squared_scale = fit_weight_scale(fit);
        double length = fit_step(observations, squared_scale, &fit->motion, &normal);
        if (length < 0)
            return false;
        observations_residuals(observations, &fit->motion, squared_scale, &fit->residuals);
        fit_set_noise(fit, noise_of(observations, fit));
        if (step > 0 && length < squared_noise)
            break;
        if (vibration_px == 0)
            continue;
        twist moved = pose_log(&fit->motion);
        float turn_px = (float)(observations->rig->fx * sqrt(maths_dot(moved.at + 3, moved.at + 3)));
        float knock_px = rig_knock_px(fit_yaw_change_px(fit), vibration_px + YAW_BY_TURN * turn_px);
        observations_turn_rig(observations, knock_px - fit->knock_px);
        fit->knock_px = knock_px;
    }
    if (!matrix6_invert(&normal, &fit->inverse_normal))
        return false;
    fit->inliers = residuals_count_below(&fit->residuals, observations->count, fit->inlier_squared);
    fit->mean_disparity = CPU_BEST(fit_loops)->disparity_sum(fit, observations) / int_max(fit->inliers, 1);
    return true;
}
