#include "odometry/moving_objects.h"

#include "base/maths.h"
#include "odometry/extent.h"
#include "odometry/fit_analysis.h"

enum { LEAST_POINTS = 16, WATCHED_FRAMES = 20, SPLIT_ROUNDS = 2, SPLIT_SAMPLES = 64 };

/* A squared residual that only one of two close motions can be within. */
#define SPLIT_SQUARED 0.7F

/* The share of the squared residuals that neighbours have in common is a quarter on real drives, and a
 * thirtieth on rendered ones. A split is tried above CLEAR_COHERENT_SHARE, or above twice the usual share
 * plus COHERENT_MARGIN. */
#define CLEAR_COHERENT_SHARE 0.42
#define COHERENT_MARGIN 0.06
#define FIRST_USUAL_SHARE 0.15
enum { USUAL_FRAMES = 20 };

/* A split takes as long as a pose does on a GPU. So after a vain one, the next needs a higher share, for this
 * long or until the share has all but gone. */
enum { VAIN_FRAMES = 12 };

/* What two motions may leave of the squared residuals: against the blend, and against the blend with the
 * rig's terms free. A rigid scene gives about 0.75 and 0.85. They must also do better than a rolling
 * shutter's skew. */
#define MOST_OF_BLEND 0.55
#define MOST_OF_FREE_RIG 0.65

/* The scene is the part that is more widely spread. One that is behind the other counts BEHIND_FACTOR times.
 * Without a CLEAR_LEAD, the prediction decides. */
#define BEHIND_FACTOR 3.0
#define CLEAR_LEAD 1.5

/* A part that spans this many times the area of the other is the scene beyond doubt. */
#define CERTAIN_AREA_RATIO 2.3

/* Of the points left out. Where blur has lost them, under half agree on any motion. */
#define LEAST_RIVAL_SHARE 0.6

/* Times the fit's noise. Closer motions may be one, as blur or a rolling shutter bends it. */
#define LEAST_RIVAL_PX 2.3F

/* Of the observations that agree with a motion, or of the rest. */
static extent extent_of(const observations *observations, const residuals *residuals, bool agrees) {
    bool is_taken[MAX_TRACKS] = {0};
    for (int i = 0; i < observations->count; i++)
        is_taken[i] = (residuals->squared[i] < CONSENSUS_SQUARED) == agrees;
    return extent_of_some(observations, is_taken);
}

/* Whether most of the observations that agree with a motion are where they were. */
static bool is_standing_still(const observations *observations, const residuals *residuals) {
    float fx = (float)observations->rig->fx, fy = (float)observations->rig->fy;
    int balance = 0;
    for (int i = 0; i < observations->count; i++) {
        float x = observations->x[i] - fx * observations->ray_x[i],
              y = observations->y[i] - fy * observations->ray_y[i];
        if (residuals->squared[i] < CONSENSUS_SQUARED)
            balance += x * x + y * y < 0.3F * 0.3F ? 1 : -1;
    }
    return balance > 0;
}

int scene_behind_consensus(const observations *all, uint64_t seed, const pose *motion, observations *rest,
                           pose *wider) {
    residuals residuals;
    observations_residuals(all, motion, CONSENSUS_SQUARED, &residuals);
    extent first = extent_of(all, &residuals, true);
    /* What stands still in the image may well move with the camera, so it counts for less. */
    bool is_still = is_standing_still(all, &residuals);
    first.scatter /= is_still ? 3 : 1;
    first.mean_disparity *= is_still ? 0.8 : 1;
    if (2 * extent_of(all, &residuals, false).scatter < first.scatter)
        return 0;
    bool is_left_out[MAX_TRACKS];
    for (int i = 0; i < all->count; i++)
        is_left_out[i] = residuals.squared[i] >= CONSENSUS_SQUARED;
    observations_select(all, is_left_out, rest);
    *wider = *motion;
    int count = fit_consensus(rest, seed, wider);
    observations_residuals(all, wider, CONSENSUS_SQUARED, &residuals);
    extent second = extent_of(all, &residuals, true);
    return second.scatter > first.scatter && second.mean_disparity < first.mean_disparity ? count : 0;
}

bool scene_left_standing(const fit *fit, const observations *observations, const pose *standing,
                         bool is_scene[MAX_TRACKS]) {
    residuals residuals;
    observations_residuals(observations, standing, CONSENSUS_SQUARED, &residuals);
    float clear = fmaxf(fit->inlier_squared / 4, CONSENSUS_SQUARED);
    bool has_stayed[MAX_TRACKS], has_moved[MAX_TRACKS];
    for (int i = 0; i < observations->count; i++) {
        float gain = residuals.squared[i] - fit->residuals.squared[i];
        has_moved[i] = gain > clear && fit_is_inlier(fit, i);
        is_scene[i] = gain <= clear && residuals.squared[i] < fit->inlier_squared;
        has_stayed[i] = gain < -clear && is_scene[i];
    }
    extent stayed = extent_of_some(observations, has_stayed), moved = extent_of_some(observations, has_moved);
    return stayed.count >= LEAST_POINTS && is_in_front(moved.mean_disparity, stayed.mean_disparity) &&
           2 * stayed.scatter / stayed.count > moved.scatter / moved.count;
}

float scene_rival_px(const fit *fit, const observations *observations, const struct observations *others,
                     uint64_t seed) {
    struct fit rival = {.motion = fit->motion, .inlier_squared = CONSENSUS_SQUARED};
    rival.inliers = fit_consensus(others, seed, &rival.motion);
    if (rival.inliers < fmax(LEAST_POINTS, LEAST_RIVAL_SHARE * others->count))
        return 0;
    observations_residuals(others, &rival.motion, CONSENSUS_SQUARED, &rival.residuals);
    extent own = extent_of_inliers(fit, observations), other = extent_of_inliers(&rival, others);
    float apart_px = fit_shift_px(&rival, others, &rival.motion, &fit->motion);
    bool is_beaten = is_in_front(other.mean_disparity, fit->mean_disparity) ||
                     own.view_share > CERTAIN_AREA_RATIO * other.view_share;
    /* What stands still in the image is a matter for the check of fixed patterns. */
    return is_beaten || apart_px < LEAST_RIVAL_PX * fit->noise || is_standing_still(others, &rival.residuals)
               ? 0
               : apart_px;
}

/* Of the squared residuals in the left image, by the means of its regions. */
static double coherent_share(const fit *fit, const observations *observations) {
    int places[MAX_TRACKS];
    observations_regions(observations, places);
    float sums[REGIONS][3] = {0}, total = 0, coherent = 0;
    for (int i = 0; i < observations->count; i++) {
        float x = fit->residuals.weighted[0][i], y = fit->residuals.weighted[1][i], *sum = sums[places[i]];
        sum[0] += x;
        sum[1] += y;
        sum[2]++;
        total += x * x + y * y;
    }
    for (int i = 0; i < REGIONS; i++)
        coherent += (sums[i][0] * sums[i][0] + sums[i][1] * sums[i][1]) / fmaxf(sums[i][2], 1);
    return total > 0 ? coherent / total : 0;
}

static bool splitter_has_cause(motion_splitter *splitter, const fit *blend,
                               const observations *observations) {
    if (splitter->watched_frames > 0) {
        splitter->watched_frames--;
        return true;
    }
    double share = coherent_share(blend, observations), usual = splitter->usual_share;
    splitter->frames = int_min(splitter->frames + 1, USUAL_FRAMES);
    splitter->usual_share += (share - usual) / (splitter->frames + 1);
    splitter->vain_frames = 4 * share < splitter->tried_share ? 0 : int_max(splitter->vain_frames - 1, 0);
    if (share <= fmin(CLEAR_COHERENT_SHARE, 2 * usual + COHERENT_MARGIN) ||
        (splitter->vain_frames > 0 && share < splitter->tried_share + COHERENT_MARGIN))
        return false;
    splitter->tried_share = share;
    splitter->vain_frames = VAIN_FRAMES;
    return true;
}

void motion_splitter_start(motion_splitter *splitter) {
    splitter->watched_frames = splitter->frames = splitter->vain_frames = 0;
    splitter->usual_share = FIRST_USUAL_SHARE;
}

/* Of the observations that miss the first motion, and whose residual in the blend is under `most_squared`. */
static bool split_find_second(motion_splitter *splitter, const fit *blend, const observations *all,
                              const residuals *misses, float most_squared, uint64_t seed, pose *motion) {
    bool is_taken[MAX_TRACKS];
    for (int i = 0; i < all->count; i++)
        is_taken[i] = misses->squared[i] >= SPLIT_SQUARED && blend->residuals.squared[i] < most_squared;
    observations_select(all, is_taken, &splitter->part);
    *motion = blend->motion;
    return 12 * splitter->part.count >= blend->inliers &&
           fit_consensus_within(&splitter->part, seed, SPLIT_SQUARED, SPLIT_SAMPLES, motion) >= LEAST_POINTS;
}

/* The largest consensus and that of the rest, each fitted to those that are nearer to it. `misses` gets the
 * residuals of all. */
static bool split_fit(motion_splitter *splitter, const fit *blend, const observations *all, uint64_t seed,
                      pose motions[2], residuals misses[2]) {
    bool is_taken[MAX_TRACKS];
    motions[0] = blend->motion;
    if (fit_consensus_within(all, seed, SPLIT_SQUARED, SPLIT_SAMPLES, &motions[0]) < LEAST_POINTS)
        return false;
    observations_residuals(all, &motions[0], SPLIT_SQUARED, &misses[0]);
    float most_squared = blend->inlier_squared;
    if (!split_find_second(splitter, blend, all, &misses[0], most_squared, seed, &motions[1])) {
        /* Many outliers may be an object. They still pull the fit where a turn and a translation look alike.
         */
        most_squared = OUTLIER_SQUARED;
        if (8 * blend->inliers >= 7 * all->count ||
            !split_find_second(splitter, blend, all, &misses[0], most_squared, seed, &motions[1]))
            return false;
    }
    observations_residuals(all, &motions[1], SPLIT_SQUARED, &misses[1]);
    for (int round = 0; round < SPLIT_ROUNDS; round++) {
        for (int k = 0; k < 2; k++) {
            for (int i = 0; i < all->count; i++)
                is_taken[i] = blend->residuals.squared[i] < most_squared &&
                              misses[k].squared[i] < misses[!k].squared[i];
            observations_select(all, is_taken, &splitter->part);
            if (!fit_refine(&splitter->part, &motions[k], 0, &splitter->fits[k]))
                return false;
            motions[k] = splitter->fits[k].motion;
        }
        for (int k = 0; k < 2; k++)
            observations_residuals(all, &motions[k], SPLIT_SQUARED, &misses[k]);
    }
    return true;
}

static bool split_is_far_better(const fit *blend, const observations *all, const residuals misses[2],
                                const rig_filter *rig) {
    double scale = fit_weight_scale(blend), of_blend = 0, of_split = 0;
    for (int i = 0; i < all->count; i++) {
        double squared = blend->residuals.squared[i], weight = maths_square(scale / (scale + squared));
        of_blend += weight * squared;
        of_split += weight * fmin(fminf(misses[0].squared[i], misses[1].squared[i]), fmax(squared, 9));
    }
    if (!(of_split < MOST_OF_BLEND * of_blend))
        return false;
    full_equations by_skew;
    observations_shutter_equations(all, &blend->motion, (float)scale, &(row_twists){0}, &by_skew);
    return of_split < MOST_OF_FREE_RIG * (of_blend - fit_rig_gain(blend, all, rig)) &&
           of_split < of_blend - equations_gain(&by_skew, COLUMN_READOUT, SHUTTER_COLUMNS);
}

bool scene_split_from_blend(motion_splitter *splitter, const fit *blend, const observations *observations,
                            const rig_filter *rig, uint64_t seed, const pose *predicted, pose *scene,
                            bool is_scene[MAX_TRACKS]) {
    if (!splitter_has_cause(splitter, blend, observations))
        return false;
    pose motions[2];
    residuals misses[2];
    if (!split_fit(splitter, blend, observations, seed, motions, misses) ||
        !split_is_far_better(blend, observations, misses, rig))
        return false;
    extent parts[2];
    for (int k = 0; k < 2; k++) {
        bool is_own[MAX_TRACKS];
        for (int i = 0; i < observations->count; i++)
            is_own[i] = misses[k].squared[i] <
                        fminf(splitter->fits[k].inlier_squared, misses[!k].squared[i] - SPLIT_SQUARED);
        parts[k] = extent_of_some(observations, is_own);
        if (parts[k].count < LEAST_POINTS)
            return false;
    }
    for (int k = 0; k < 2; k++)
        parts[k].scatter *=
            is_in_front(parts[!k].mean_disparity, parts[k].mean_disparity) ? BEHIND_FACTOR : 1;
    int chosen = parts[1].scatter > parts[0].scatter;
    if (parts[chosen].scatter < CLEAR_LEAD * parts[!chosen].scatter)
        chosen = fit_shift_px(blend, observations, &motions[1], predicted) <
                 fit_shift_px(blend, observations, &motions[0], predicted);
    for (int i = 0; i < observations->count; i++)
        is_scene[i] = misses[chosen].squared[i] < misses[!chosen].squared[i] + SPLIT_SQUARED;
    *scene = motions[chosen];
    splitter->watched_frames = WATCHED_FRAMES;
    splitter->vain_frames = 0;
    return true;
}
