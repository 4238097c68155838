#include "odometry/pose_tracker.h"

enum { ROUGH_POINTS = 128, LEAST_CONFIRMED = 40, LEAST_CONSENSUS = 10, LEAST_INLIERS = 16, MOST_PASSES = 3 };

#define ROUGH_FLOOR_PX 0.7F

/* The errors of the lens and of the warp grow with the way that a point has moved in the image. */
#define FLOOR_BY_FLOW 0.002F

void pose_tracker_begin(pose_tracker *pose_tracker, int lane, uint64_t seed) {
    pose_tracker->lane = lane;
    pose_tracker->seed = seed;
    pose_tracker->level = 0;
    pose_tracker->best = NULL;
}

static int top_level(const pose_tracker *pose_tracker) {
    return compute_track_levels(pose_tracker->compute) - 1;
}

double pose_tracker_search_radius_px(const pose_tracker *pose_tracker) {
    return 2 << top_level(pose_tracker);
}

anchor_predictor pose_tracker_predictor(const pose_tracker *pose_tracker, const pose *motion) {
    anchor_predictor predictor = anchor_predictor_make(pose_tracker->rig, motion);
    predictor.radial = pose_tracker_radial(pose_tracker);
    return predictor;
}

/* Asks for every `stride`th point that is in view, and returns how many that makes. */
static int pose_tracker_predict(pose_tracker *pose_tracker, const pose *motion, bool only_confirmed,
                                int stride) {
    anchor_predictor predictor = pose_tracker_predictor(pose_tracker, motion);
    int count = 0;
    for (int i = 0, skipped = 0; i < pose_tracker->landmarks->count; i++) {
        const landmark *point = &pose_tracker->landmarks->at[i];
        if ((point->is_confirmed || !only_confirmed) && skipped++ % stride == 0 &&
            anchor_predict(&point->anchor, &predictor, &pose_tracker->requests[count]))
            pose_tracker->sources[count++] = i;
    }
    return count;
}

static bool pose_tracker_follow(pose_tracker *pose_tracker, int count, bool is_rough,
                                pose_candidate *candidate, error *error) {
    const rig *rig = pose_tracker->rig;
    int level = int_min(pose_tracker->level, top_level(pose_tracker));
    memset(candidate->band_in_view, 0, sizeof candidate->band_in_view);
    for (int i = 0, top = is_rough ? top_level(pose_tracker) : level; i < count; i++) {
        track_request *request = &pose_tracker->requests[i];
        point2 shift = is_rough
                           ? (point2){0, 0}
                           : rig_error_at(pose_tracker->rig_error, rig, request->guess, request->disparity);
        request->disparity += shift.x;
        request->row = shift.y;
        request->is_rough = is_rough;
        request->is_in_right = pose_tracker->side == RIGHT;
        if (!is_rough)
            view_bands_count(candidate->band_in_view, rig, request->guess);
        request->top_level = top;
        request->bottom_level = (uint8_t)level;
    }
    if (!compute_follow(pose_tracker->compute, pose_tracker->lane, pose_tracker->requests, count,
                        pose_tracker->results, error))
        return false;
    float floor_px = (float)(1 << level) * (is_rough ? ROUGH_FLOOR_PX : ALIGNMENT_FLOOR_PX);
    candidate->in_view = count;
    candidate->level = level;
    observations_clear(&candidate->observations, pose_tracker->rig, pose_tracker_radial(pose_tracker));
    for (int i = 0; i < count; i++) {
        if (pose_tracker->results[i].quality == 0)
            continue;
        int source = pose_tracker->sources[i];
        if (pose_tracker->ignores_right)
            pose_tracker->results[i].disparity_variance = 0;
        track_result seen = candidate->seen[candidate->observations.count] = pose_tracker->results[i];
        seen.disparity = anchor_from_match(&seen, pose_tracker->rig_error, rig).disparity;
        float x = seen.at.x - pose_tracker->requests[i].from.x,
              y = seen.at.y - pose_tracker->requests[i].from.y;
        observations_add(&candidate->observations, source, &pose_tracker->landmarks->at[source].anchor, &seen,
                         floor_px + FLOOR_BY_FLOW * sqrtf(x * x + y * y));
    }
    return true;
}

static pose_candidate *pose_tracker_spare(pose_tracker *pose_tracker) {
    return &pose_tracker->candidates[pose_tracker->best == pose_tracker->candidates];
}

float pose_candidate_shift_px(const pose_candidate *candidate, const rig *rig, const pose *a, const pose *b) {
    enum { GROUPS = 24 }; /* enough for a mean */
    const anchor_predictor by[2] = {anchor_predictor_make(rig, a), anchor_predictor_make(rig, b)};
    int total = candidate->observations.count, count = 0, stride = divide_up(total, 4 * GROUPS);
    float sum = 0;
    for (int i = 0; i < total; i += 4 * stride) {
        const observation_group *group = &candidate->observations.groups[i / 4];
        float4 at[2][3];
        for (size_t k = 0; k < 6; k++) {
            const float *row = by[k / 3].rotation + 3 * (k % 3);
            at[k / 3][k % 3] = row[0] * group->ray_x + row[1] * group->ray_y + row[2] +
                               by[k / 3].shift[k % 3] * group->disparity;
        }
        float4 x = at[0][0] / at[0][2] - at[1][0] / at[1][2], y = at[0][1] / at[0][2] - at[1][1] / at[1][2];
        for (int lane = 0; lane < int_min(4, total - i); lane++) {
            if (fit_is_inlier(&candidate->fit, i + lane) && at[0][2][lane] > 0.1F && at[1][2][lane] > 0.1F) {
                sum += sqrtf(x[lane] * x[lane] + y[lane] * y[lane]);
                count++;
            }
        }
    }
    return count ? by->fx * sum / (float)count : 0;
}

double pose_candidate_inverse_depth(const pose_candidate *candidate, const rig *rig) {
    return fit_mean_disparity(&candidate->fit, &candidate->observations) / (rig->fx * rig->baseline_m);
}

/* From a wrong motion some patches still converge on something similar, but they are few and their residuals
 * are large. Many with large residuals mean blurred images, a rolling shutter or a rough calibration. */
static bool pose_candidate_is_plausible(const pose_candidate *candidate) {
    return candidate->fit.inliers >= LEAST_INLIERS && 8 * candidate->fit.inliers >= candidate->in_view &&
           (candidate->fit.noise < 3 || 3 * candidate->fit.inliers >= candidate->in_view);
}

/* A point on the next level of the pyramid has four times the variance. */
static double pose_candidate_worth(const pose_candidate *candidate) {
    return (double)candidate->fit.inliers / (1 << 2 * candidate->level);
}

/* For a motion that is already good to a few pixels. */
static bool pose_tracker_refine(pose_tracker *pose_tracker, const pose *motion, bool is_preferred,
                                error *error) {
    pose_candidate *candidate = pose_tracker_spare(pose_tracker);
    pose start = *motion;
    for (int pass = 0; pass < MOST_PASSES; pass++) {
        if (!pose_tracker_follow(pose_tracker, pose_tracker_predict(pose_tracker, &start, false, 1), false,
                                 candidate, error))
            return false;
        if (!fit_refine(&candidate->observations, &start, pose_tracker->vibration_px, &candidate->fit))
            return true;
        if (pose_candidate_shift_px(candidate, pose_tracker->rig, &start, &candidate->fit.motion) < 0.7F)
            break;
        start = candidate->fit.motion;
    }
    if (pose_candidate_is_plausible(candidate) &&
        (!pose_tracker->best || is_preferred ||
         pose_candidate_worth(candidate) > pose_candidate_worth(pose_tracker->best)))
        pose_tracker->best = candidate;
    return true;
}

bool pose_tracker_repeat(pose_tracker *pose_tracker, error *error) {
    pose motion = pose_tracker->best->fit.motion;
    pose_tracker->level = pose_tracker->best->level;
    pose_tracker->best = NULL;
    return pose_tracker_refine(pose_tracker, &motion, false, error);
}

bool pose_tracker_look_behind(pose_tracker *pose_tracker, error *error) {
    pose motion = pose_tracker->best->fit.motion, wider;
    pose_candidate *candidate = pose_tracker_spare(pose_tracker);
    if (!pose_tracker_follow(pose_tracker, pose_tracker_predict(pose_tracker, &motion, false, 1), true,
                             candidate, error))
        return false;
    return fit_wider_consensus(&candidate->observations, pose_tracker->seed, &motion, &pose_tracker->outliers,
                               &wider) < LEAST_CONFIRMED ||
           pose_tracker_refine(pose_tracker, &wider, true, error);
}

bool pose_tracker_try(pose_tracker *pose_tracker, const pose *guess, bool uses_all_points, error *error) {
    /* Points on something that has been moving are not confirmed, so RANSAC does not use them. */
    int confirmed = 0;
    for (int i = 0; i < pose_tracker->landmarks->count; i++)
        confirmed += pose_tracker->landmarks->at[i].is_confirmed;
    bool only_confirmed = !uses_all_points && confirmed >= LEAST_CONFIRMED;
    int offered = only_confirmed ? confirmed : pose_tracker->landmarks->count;
    int stride = uses_all_points ? 1 : int_max((offered + ROUGH_POINTS / 2) / ROUGH_POINTS, 1);
    pose_candidate *candidate = pose_tracker_spare(pose_tracker);
    if (!pose_tracker_follow(pose_tracker, pose_tracker_predict(pose_tracker, guess, only_confirmed, stride),
                             true, candidate, error))
        return false;
    pose motion = *guess, wider;
    if (fit_consensus(&candidate->observations, pose_tracker->seed, &motion) < LEAST_CONSENSUS)
        return true;
    if (fit_wider_consensus(&candidate->observations, pose_tracker->seed, &motion, &pose_tracker->outliers,
                            &wider) >= LEAST_CONSENSUS) {
        if (!pose_tracker_refine(pose_tracker, &wider, false, error))
            return false;
        if (pose_tracker->best)
            return true;
    }
    return pose_tracker_refine(pose_tracker, &motion, false, error);
}
