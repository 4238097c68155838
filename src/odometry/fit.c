#include "odometry/fit.h"

#include "base/maths.h"
#include "base/random.h"
#include "odometry/rig_error.h"

enum { SAMPLE_SIZE = 4, LEAST_SAMPLES = 12, MOST_SAMPLES = 300 };

#define CONSENSUS_SQUARED 4.0F

/* Squared residuals, in units of the noise: where a weight has fallen to a quarter, and where an inlier ends.
 */
#define WEIGHT_SQUARED 40.0F
#define INLIER_SQUARED 40.0F

/* Real noise is never far below the alignment's own estimate, and residuals far above it are not noise. */
#define LEAST_NOISE 0.3F
#define MOST_NOISE 4.0F

/* The lenses' errors make about this share of a turn's image motion look like a change of the rig's yaw. */
#define YAW_BY_TURN 0.008F

/* One Gauss-Newton step. Returns its squared length in standard deviations, or -1 if there is none. */
static double fit_step(const rig *rig, const observation_group *groups, int group_count, float squared_scale,
                       pose *motion, matrix6 *normal) {
    twist rhs, step;
    observations_normal_equations(rig, groups, group_count, motion, squared_scale, normal, &rhs);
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

/* A sample with a repeated observation still has three, or fails to solve. */
static bool fit_sample(const observations *observations, uint64_t *state, pose *motion) {
    observation_group sample;
    matrix6 normal;
    for (int lane = 0; lane < SAMPLE_SIZE; lane++)
        observations_copy(observations, random_below(state, observations->count), &sample, lane);
    double length = 1e9;
    for (int step = 0; step < 6 && length > 25; step++)
        length = fit_step(observations->rig, &sample, 1, 1e9F, motion, &normal);
    return length >= 0;
}

typedef struct consensus {
    pose motion;
    int count;
    float cost;
} consensus;

static consensus consensus_of(const observations *observations, const pose *motion) {
    residuals residuals;
    consensus result = {.motion = *motion};
    observations_residuals(observations, motion, &residuals);
    for (int i = 0; i < observations->count; i++) {
        float squared = float4_at(residuals.squared, i);
        result.count += squared < CONSENSUS_SQUARED;
        result.cost += squared < CONSENSUS_SQUARED ? squared : CONSENSUS_SQUARED;
    }
    return result;
}

/* Whether the chance that every sample so far held an outlier is below 0.5%. */
static bool is_enough(int samples, double share) {
    double miss = 1;
    for (int i = 0; i < samples; i++)
        miss *= 1 - share * share * share * share;
    return samples >= LEAST_SAMPLES && miss < 0.005;
}

int fit_consensus(const observations *observations, uint64_t seed, pose *motion) {
    if (observations->count < 2 * SAMPLE_SIZE)
        return 0;
    consensus best = consensus_of(observations, motion);
    for (int i = 0; i < MOST_SAMPLES && !is_enough(i, (double)best.count / observations->count); i++) {
        pose tried = *motion;
        if (!fit_sample(observations, &seed, &tried))
            continue;
        consensus found = consensus_of(observations, &tried);
        best = found.cost < best.cost ? found : best;
    }
    matrix6 normal;
    for (int step = 0; step < 3; step++) {
        if (fit_step(observations->rig, observations->groups, divide_up(observations->count, 4),
                     CONSENSUS_SQUARED, &best.motion, &normal) < 0)
            return 0;
    }
    *motion = best.motion;
    return consensus_of(observations, motion).count;
}

typedef struct extent {
    double scatter; /* the sum of squared distances from their middle, in the image */
    double mean_disparity;
} extent;

/* Of the observations that agree with a motion, or of the rest. */
static extent extent_of(const observations *observations, const residuals *residuals, bool agrees) {
    double count = 0, x = 0, y = 0, squares = 0, disparity = 0;
    for (int i = 0; i < observations->count; i++) {
        if ((float4_at(residuals->squared, i) < CONSENSUS_SQUARED) != agrees)
            continue;
        const observation_group *group = &observations->groups[i / 4];
        double at_x = group->x[i % 4], at_y = group->y[i % 4];
        count++;
        x += at_x;
        y += at_y;
        squares += at_x * at_x + at_y * at_y;
        disparity += group->disparity[i % 4];
    }
    return count > 0 ? (extent){squares - (x * x + y * y) / count, disparity / count} : (extent){0};
}

/* Whether most of the observations that agree with a motion are where they were. */
static bool is_standing_still(const observations *observations, const residuals *residuals) {
    float fx = (float)observations->rig->fx, fy = (float)observations->rig->fy;
    int balance = 0;
    for (int i = 0; i < observations->count; i++) {
        const observation_group *group = &observations->groups[i / 4];
        float x = group->x[i % 4] - fx * group->ray_x[i % 4], y = group->y[i % 4] - fy * group->ray_y[i % 4];
        if (float4_at(residuals->squared, i) < CONSENSUS_SQUARED)
            balance += x * x + y * y < 0.3F * 0.3F ? 1 : -1;
    }
    return balance > 0;
}

int fit_wider_consensus(const observations *all, uint64_t seed, const pose *motion, observations *rest,
                        pose *wider) {
    residuals residuals;
    observations_residuals(all, motion, &residuals);
    extent first = extent_of(all, &residuals, true);
    /* What stands still in the image may well move with the camera, so it counts for less. */
    bool is_still = is_standing_still(all, &residuals);
    first.scatter /= is_still ? 3 : 1;
    first.mean_disparity *= is_still ? 0.8 : 1;
    if (2 * extent_of(all, &residuals, false).scatter < first.scatter)
        return 0;
    observations_clear(rest, all->rig, all->radial);
    for (int i = 0; i < all->count; i++) {
        if (float4_at(residuals.squared, i) < CONSENSUS_SQUARED)
            continue;
        if (rest->count % 4 == 0)
            rest->groups[rest->count / 4] = (observation_group){.disparity_weight = {1, 1, 1, 1}};
        observations_copy(all, i, &rest->groups[rest->count / 4], rest->count % 4);
        rest->count++;
    }
    *wider = *motion;
    int count = fit_consensus(rest, seed, wider);
    observations_residuals(all, wider, &residuals);
    extent second = extent_of(all, &residuals, true);
    return second.scatter > first.scatter && second.mean_disparity < first.mean_disparity ? count : 0;
}

/* From the median of the residuals that are inliers at the noise so far. It is found to an eighth of a power
 * of two: floats order as their bits do. */
static float noise_of(const observations *observations, const fit *fit) {
    enum { SHIFT = 20, LOWEST = (127 - 8) << 3, BINS = 256 };
    uint16_t counts[BINS] = {0};
    int count = 0;
    for (int i = 0; i < observations->count; i++) {
        if (!fit_is_inlier(fit, i))
            continue;
        count++;
        float squared = float4_at(fit->residuals.squared, i);
        int32_t bits;
        memcpy(&bits, &squared, sizeof bits);
        counts[int_clamp((bits >> SHIFT) - LOWEST, 0, BINS - 1)]++;
    }
    int bin = 0;
    for (int below = counts[0]; 2 * below < count; below += counts[bin])
        bin++;
    int32_t bits = (bin + LOWEST) << SHIFT | 1 << (SHIFT - 1);
    float median;
    memcpy(&median, &bits, sizeof median);
    const float chi_square_median = 2.366F; /* of three degrees of freedom */
    return count == 0 ? MOST_NOISE : float_clamp(sqrtf(median / chi_square_median), LEAST_NOISE, MOST_NOISE);
}

static void fit_set_noise(fit *fit, float noise) {
    fit->noise = noise;
    /* However clean the images are, a residual of three estimated standard deviations is not an outlier. */
    fit->inlier_squared = fmaxf(INLIER_SQUARED * noise * noise, 9);
}

double fit_mean_disparity(const fit *fit, const observations *observations) {
    double sum = 0;
    for (int i = 0; i < observations->count; i++)
        sum += fit_is_inlier(fit, i) ? observations->groups[i / 4].disparity[i % 4] : 0;
    return sum / int_max(fit->inliers, 1);
}

float fit_weight_scale(const fit *fit) {
    return WEIGHT_SQUARED * fit->noise * fit->noise;
}

/* What is left in the residuals of a change of the rig's yaw, which is taken to be under a pixel or so. */
static float yaw_change_of(const observations *observations, const fit *fit, float squared_scale) {
    float4 rhs = {-fit->knock_px}, weight = {1};
    for (int i = 0; i < divide_up(observations->count, 4); i++) {
        float4 root_weight = squared_scale / (squared_scale + fit->residuals.squared[i]);
        rhs += root_weight * root_weight * fit->residuals.yaw_rhs[i];
        weight += root_weight * root_weight * fit->residuals.yaw_weight[i];
    }
    return (float)(float4_sum(rhs) / float4_sum(weight));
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
        double length = fit_step(observations->rig, observations->groups, divide_up(observations->count, 4),
                                 squared_scale, &fit->motion, &normal);
        if (length < 0)
            return false;
        observations_residuals(observations, &fit->motion, &fit->residuals);
        fit_set_noise(fit, noise_of(observations, fit));
        if (step > 0 && length < squared_noise)
            break;
        if (vibration_px == 0)
            continue;
        twist moved = pose_log(&fit->motion);
        float turn_px = (float)(observations->rig->fx * sqrt(maths_dot(moved.at + 3, moved.at + 3)));
        float knock_px = rig_knock_px(fit->knock_px + yaw_change_of(observations, fit, squared_scale),
                                      vibration_px + YAW_BY_TURN * turn_px);
        observations_turn_rig(observations, knock_px - fit->knock_px);
        fit->knock_px = knock_px;
    }
    if (!matrix6_invert(&normal, &fit->inverse_normal))
        return false;
    for (int i = 0; i < observations->count; i++)
        fit->inliers += fit_is_inlier(fit, i);
    return true;
}
