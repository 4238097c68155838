#include "odometry/pose_tracker.h"

enum { ROUGH_POINTS = 128, LEAST_CONFIRMED = 40, LEAST_CONSENSUS = 10, LEAST_INLIERS = 16, MOST_PASSES = 3 };

/* The mean error of a guess from which one pass finds the points, by the levels that it starts above its
 * last. */
static const float REACH_PX[CLOSE_LEVELS] = {0.7F, 2.5F, 5.0F};

/* A scout that ends this far from its point is elsewhere. On real drives, a few in a hundred are. */
#define SCOUT_APART_PX 2.0F
#define MOST_APART_SHARE 0.15

/* Motions that are nearer than this are the same. */
#define LEAST_TILE_PX 4.0F

#define ROUGH_FLOOR_PX 0.7F

/* An RGB-D camera's image is a colour sensor's, demosaiced and long exposed, and so has this much more. */
#define COLOUR_FLOOR_PX 0.3F

/* The errors of the lens and of the warp grow with the way that a point has moved in the image. */
#define FLOOR_BY_FLOW 0.002F

void pose_tracker_begin(pose_tracker *pose_tracker, int lane, uint64_t seed) {
    pose_tracker->lane = lane;
    pose_tracker->seed = seed;
    pose_tracker->level = 0;
    pose_tracker->best = NULL;
    pose_tracker->had_left_object = pose_tracker->has_left_object;
    pose_tracker->has_left_object = false;
}

static int top_level(const pose_tracker *pose_tracker) {
    return compute_track_levels(pose_tracker->compute) - 1;
}

static int bottom_level(const pose_tracker *pose_tracker) {
    return int_min(pose_tracker->level, top_level(pose_tracker));
}

double pose_tracker_search_radius_px(const pose_tracker *pose_tracker) {
    return 2 << top_level(pose_tracker);
}

projector pose_tracker_projector(const pose_tracker *pose_tracker, const pose *motion) {
    projector made = projector_make(pose_tracker->rig, motion);
    made.radial = radial_map_make(pose_tracker->rig, pose_tracker->rig_error->lens[LENS_RADIAL]);
    return made;
}

/* Lists every `stride`th point as a source, and returns how many that makes. */
static int pose_tracker_choose(pose_tracker *pose_tracker, bool only_confirmed, int stride) {
    const landmarks *landmarks = pose_tracker->landmarks;
    int count = 0;
    for (int i = 0, to_skip = 0; i < landmarks->count; i++) {
        if ((landmarks->at[i].is_confirmed || !only_confirmed) && to_skip-- == 0) {
            pose_tracker->sources[count++] = i;
            to_skip = stride - 1;
        }
    }
    return count;
}

/* Makes the observations from the candidate's first `count` sources, and what was seen of them. */
static void pose_tracker_observe(const pose_tracker *pose_tracker, int count, bool is_rough,
                                 pose_candidate *candidate) {
    anchor anchors[MAX_TRACKS];
    for (int i = 0; i < count; i++)
        anchors[i] = pose_tracker->landmarks->at[candidate->observations.source[i]].anchor;
    observation_input input = {
        anchors, candidate->seen, pose_tracker->rig_error,
        (float)(1 << candidate->level) * (is_rough ? ROUGH_FLOOR_PX : ALIGNMENT_FLOOR_PX), FLOOR_BY_FLOW};
    if (pose_tracker->rig->has_depth)
        input.floor_px += COLOUR_FLOOR_PX;
    observations_make(&candidate->observations, pose_tracker->rig, count, &input);
}

/* A corner whose stereo match was by chance seldom gets a second. Without one, too little checks it, and if
 * it seems near it can decide the translation alone. Where few points have a match, the right image is at
 * fault. */
static bool needs_second_match(const pose_tracker *pose_tracker, const track_result *seen, int count) {
    int found = 0, matched = 0;
    for (int i = 0; i < count; i++) {
        found += seen[i].quality != 0;
        matched += seen[i].disparity_variance > 0;
    }
    return !pose_tracker->ignores_right && !pose_tracker->rig->has_depth && 3 * matched > 2 * found;
}

/* Of those of the chosen points that the motion puts in view. */
static void pose_tracker_request(pose_tracker *pose_tracker, const pose *motion, int chosen, int from_level,
                                 bool is_rough) {
    const track_request pattern = {.top_level = int_min(from_level, top_level(pose_tracker)),
                                   .bottom_level = (uint8_t)bottom_level(pose_tracker),
                                   .is_rough = is_rough,
                                   .is_in_right = pose_tracker->side == RIGHT};
    projector by = pose_tracker_projector(pose_tracker, motion);
    pose_tracker->guess = *motion;
    pose_tracker->scout_count = 0;
    pose_tracker->request_count =
        landmarks_predict(pose_tracker->landmarks, &by, pose_tracker->rig_error, &pattern, chosen,
                          pose_tracker->sources, pose_tracker->requests);
}

static void pose_tracker_request_all(pose_tracker *pose_tracker, const pose *motion, int from_level) {
    pose_tracker_request(pose_tracker, motion, pose_tracker_choose(pose_tracker, false, 1), from_level,
                         false);
}

static int scouted_request(const pose_tracker *pose_tracker, int scout) {
    return scout * pose_tracker->request_count / pose_tracker->scout_count;
}

static void pose_tracker_add_scouts(pose_tracker *pose_tracker) {
    pose_tracker->scout_count = int_min(MOST_SCOUTS, pose_tracker->request_count);
    for (int i = 0, level = top_level(pose_tracker); i < pose_tracker->scout_count; i++) {
        track_request *scout = &pose_tracker->requests[pose_tracker->request_count + i];
        *scout = pose_tracker->requests[scouted_request(pose_tracker, i)];
        scout->top_level = level;
        scout->is_rough = true;
    }
}

/* On a texture that repeats, all points may settle on the next tile. Larger shapes lead the scouts elsewhere.
 */
static bool scouts_disagree(const pose_tracker *pose_tracker, const track_result *seen) {
    int compared = 0, apart = 0;
    for (int i = 0; i < pose_tracker->scout_count; i++) {
        const track_result *scout = &seen[pose_tracker->request_count + i],
                           *own = &seen[scouted_request(pose_tracker, i)];
        bool are_found = scout->quality > 0 && own->quality > 0;
        compared += are_found;
        apart +=
            are_found && fabsf(scout->at.x - own->at.x) + fabsf(scout->at.y - own->at.y) > SCOUT_APART_PX;
    }
    return apart > MOST_APART_SHARE * compared;
}

/* Makes the candidate's observations from the requests, of which it keeps none that the scouts dispute. */
static bool pose_tracker_follow(pose_tracker *pose_tracker, bool is_rough, pose_candidate *candidate,
                                error *error) {
    if (!compute_follow(pose_tracker->compute, pose_tracker->lane, pose_tracker->requests,
                        pose_tracker->request_count + pose_tracker->scout_count, candidate->seen, error))
        return false;
    int count = scouts_disagree(pose_tracker, candidate->seen) ? 0 : pose_tracker->request_count;
    candidate->in_view = count;
    candidate->level = bottom_level(pose_tracker);
    view_cells cells = view_cells_make(pose_tracker->rig);
    bool is_strict = needs_second_match(pose_tracker, candidate->seen, count);
    int found = 0;
    for (int i = 0; i < count; i++) {
        bool is_unchecked = is_strict && candidate->seen[i].disparity_variance == 0 &&
                            !pose_tracker->landmarks->at[pose_tracker->sources[i]].is_confirmed;
        view_cells_count(&cells, pose_tracker->requests[i].guess);
        candidate->observations.source[found] = pose_tracker->sources[i];
        candidate->seen[found] = candidate->seen[i];
        if (pose_tracker->ignores_right)
            candidate->seen[found].disparity_variance = 0;
        found += candidate->seen[i].quality != 0 && !is_unchecked;
    }
    view_cells_bands(&cells, candidate->band_in_view);
    pose_tracker_observe(pose_tracker, found, is_rough, candidate);
    return true;
}

static bool pose_tracker_follow_roughly(pose_tracker *pose_tracker, const pose *motion, int chosen,
                                        pose_candidate *candidate, error *error) {
    pose_tracker_request(pose_tracker, motion, chosen, top_level(pose_tracker), true);
    return pose_tracker_follow(pose_tracker, true, candidate, error);
}

static pose_candidate *pose_tracker_spare(pose_tracker *pose_tracker) {
    return &pose_tracker->candidates[pose_tracker->best == pose_tracker->candidates];
}

void pose_candidate_mark_inliers(const pose_candidate *candidate, bool is_inlier[MAX_TRACKS]) {
    memset(is_inlier, 0, MAX_TRACKS * sizeof *is_inlier);
    for (int i = 0; i < candidate->observations.count; i++)
        is_inlier[candidate->observations.source[i]] = fit_is_inlier(&candidate->fit, i);
}

double pose_candidate_inverse_depth(const pose_candidate *candidate, const rig *rig) {
    return candidate->fit.mean_disparity / (rig->fx * rig->baseline_m);
}

/* From a wrong motion some patches still converge on something similar, but they are few and their residuals
 * are large. Many with large residuals mean blurred images, a rolling shutter or a rough calibration. */
static bool pose_candidate_is_plausible(const pose_candidate *candidate, int side) {
    /* The right camera alone has an ageing reference frame, and its sudden changes are refused anyway. */
    int one_in = side == RIGHT ? 12 : 8;
    return candidate->fit.inliers >= LEAST_INLIERS && one_in * candidate->fit.inliers >= candidate->in_view &&
           (candidate->fit.noise < 3 || 3 * candidate->fit.inliers >= candidate->in_view);
}

/* A point on the next level of the pyramid has four times the variance. */
static double pose_candidate_worth(const pose_candidate *candidate) {
    return (double)candidate->fit.inliers / (1 << 2 * candidate->level);
}

static bool pose_tracker_fit(const pose_tracker *pose_tracker, const pose *start, pose_candidate *candidate) {
    observations *observations = &candidate->observations;
    pose middle = *start;
    candidate->skew = (skew_change){0};
    candidate->from_blend = (twist){0};
    if (rolling_shutter_corrects(&pose_tracker->shutter)) {
        if (!fit_refine(observations, start, 0, &candidate->fit))
            return false;
        middle =
            rolling_shutter_correct(&pose_tracker->shutter, observations, &candidate->fit, &candidate->skew);
    }
    return fit_refine(observations, &middle, pose_tracker->vibration_px, &candidate->fit);
}

/* Follows the requests and fits. A motion that ends too far from their guess is the guess of another pass. */
static bool pose_tracker_converge(pose_tracker *pose_tracker, bool is_preferred, error *error) {
    pose_candidate *candidate = pose_tracker_spare(pose_tracker);
    for (int pass = 1;; pass++) {
        if (!pose_tracker_follow(pose_tracker, false, candidate, error))
            return false;
        if (!pose_tracker_fit(pose_tracker, &pose_tracker->guess, candidate))
            return true;
        float reach_px = REACH_PX[pose_tracker->requests->top_level - candidate->level];
        if (pass == MOST_PASSES ||
            pose_candidate_shift_px(candidate, &pose_tracker->guess, &candidate->fit.motion) < reach_px)
            break;
        pose_tracker_request_all(pose_tracker, &candidate->fit.motion, candidate->level);
    }
    if (pose_candidate_is_plausible(candidate, pose_tracker->side) &&
        (!pose_tracker->best || is_preferred ||
         pose_candidate_worth(candidate) > pose_candidate_worth(pose_tracker->best)))
        pose_tracker->best = candidate;
    return true;
}

/* For a motion that is already good to a few pixels. */
static bool pose_tracker_refine(pose_tracker *pose_tracker, const pose *motion, bool is_preferred,
                                error *error) {
    pose_tracker_request_all(pose_tracker, motion, pose_tracker->level);
    return pose_tracker_converge(pose_tracker, is_preferred, error);
}

bool pose_tracker_start_close(pose_tracker *pose_tracker, const pose *guess, int top_level, error *error) {
    pose_tracker_request_all(pose_tracker, guess, top_level);
    if (top_level > 0)
        pose_tracker_add_scouts(pose_tracker);
    return compute_start_follow(pose_tracker->compute, pose_tracker->lane, pose_tracker->requests,
                                pose_tracker->request_count + pose_tracker->scout_count, error);
}

bool pose_tracker_finish_close(pose_tracker *pose_tracker, error *error) {
    return pose_tracker_converge(pose_tracker, false, error);
}

bool pose_tracker_drop_close(pose_tracker *pose_tracker, error *error) {
    return compute_drop_follow(pose_tracker->compute, pose_tracker->lane, error);
}

bool pose_tracker_repeat(pose_tracker *pose_tracker, error *error) {
    pose motion = pose_tracker->best->fit.motion;
    pose_tracker->level = pose_tracker->best->level;
    pose_tracker->best = NULL;
    return pose_tracker_refine(pose_tracker, &motion, false, error);
}

void pose_tracker_refit(pose_tracker *pose_tracker) {
    pose_candidate *best = pose_tracker->best;
    pose start = best->fit.motion;
    pose_tracker_observe(pose_tracker, best->observations.count, false, best);
    if (!pose_tracker_fit(pose_tracker, &start, best) ||
        !pose_candidate_is_plausible(best, pose_tracker->side))
        pose_tracker->best = NULL;
}

bool pose_tracker_fit_rigidly(const pose_tracker *pose_tracker, pose_candidate *rigid) {
    const pose_candidate *best = pose_tracker->best;
    *rigid = *best;
    pose_tracker_observe(pose_tracker, best->observations.count, false, rigid);
    return fit_refine(&rigid->observations, &best->fit.motion, 0, &rigid->fit);
}

bool pose_tracker_look_behind(pose_tracker *pose_tracker, error *error) {
    pose motion = pose_tracker->best->fit.motion, wider;
    pose_candidate *candidate = pose_tracker_spare(pose_tracker);
    if (!pose_tracker_follow_roughly(pose_tracker, &motion, pose_tracker_choose(pose_tracker, false, 1),
                                     candidate, error))
        return false;
    return scene_behind_consensus(&candidate->observations, pose_tracker->seed, &motion,
                                  &pose_tracker->outliers, &wider) < LEAST_CONFIRMED ||
           pose_tracker_refine(pose_tracker, &wider, true, error);
}

const observations *pose_tracker_follow_others(pose_tracker *pose_tracker, error *error) {
    const pose_candidate *best = pose_tracker->best;
    bool is_inlier[MAX_TRACKS];
    pose_candidate_mark_inliers(best, is_inlier);
    int stride = int_max(divide_up(best->in_view - best->fit.inliers, ROUGH_POINTS), 1), chosen = 0;
    for (int i = 0, skipped = 0; i < pose_tracker->landmarks->count; i++) {
        if (!is_inlier[i] && skipped++ % stride == 0)
            pose_tracker->sources[chosen++] = i;
    }
    pose_candidate *others = pose_tracker_spare(pose_tracker);
    return pose_tracker_follow_roughly(pose_tracker, &best->fit.motion, chosen, others, error)
               ? &others->observations
               : NULL;
}

bool pose_tracker_try_other_tile(pose_tracker *pose_tracker, error *error) {
    pose_candidate *first = pose_tracker->best;
    const observations *others = pose_tracker_follow_others(pose_tracker, error);
    if (!others)
        return false;
    pose motion = first->fit.motion;
    if (fit_consensus(others, pose_tracker->seed, &motion) < LEAST_CONSENSUS ||
        pose_candidate_shift_px(first, &motion, &first->fit.motion) < LEAST_TILE_PX)
        return true;
    if (!pose_tracker_refine(pose_tracker, &motion, false, error))
        return false;
    /* An object's motion has points of its own, not the same ones again. */
    bool is_inlier[MAX_TRACKS];
    pose_candidate_mark_inliers(pose_tracker->best, is_inlier);
    int shared = 0;
    for (int i = 0; i < first->observations.count; i++)
        shared += fit_is_inlier(&first->fit, i) && is_inlier[first->observations.source[i]];
    if (2 * shared < first->fit.inliers)
        pose_tracker->best = first;
    return true;
}

void pose_tracker_leave_object(pose_tracker *pose_tracker, const rig_filter *rig, const pose *predicted,
                               const pose *standing) {
    const pose_candidate *best = pose_tracker->best;
    bool is_scene[MAX_TRACKS];
    pose_tracker->has_left_object = false;
    pose start;
    if (standing && scene_left_standing(&best->fit, &best->observations, standing, is_scene))
        start = *standing;
    else if (!scene_split_from_blend(&pose_tracker->splitter, &best->fit, &best->observations, rig,
                                     pose_tracker->seed, predicted, &start, is_scene))
        return;
    pose_candidate *scene = pose_tracker_spare(pose_tracker);
    *scene = *best;
    int count = 0;
    for (int i = 0; i < best->observations.count; i++) {
        scene->observations.source[count] = best->observations.source[i];
        scene->seen[count] = best->seen[i];
        count += is_scene[i];
    }
    pose_tracker_observe(pose_tracker, count, false, scene);
    if (!pose_tracker_fit(pose_tracker, &start, scene) ||
        !pose_candidate_is_plausible(scene, pose_tracker->side))
        return;
    pose back = pose_inverse(&best->fit.motion), change = pose_multiply(&scene->fit.motion, &back);
    if (!pose_tracker->had_left_object)
        scene->from_blend = pose_log(&change);
    pose_tracker->has_left_object = true;
    pose_tracker->best = scene;
}

bool pose_tracker_try(pose_tracker *pose_tracker, const pose *guess, bool uses_all_points, error *error) {
    /* Points on something that has been moving are not confirmed, so RANSAC does not use them. */
    int confirmed = landmarks_count_confirmed(pose_tracker->landmarks);
    bool only_confirmed = !uses_all_points && confirmed >= LEAST_CONFIRMED;
    int offered = only_confirmed ? confirmed : pose_tracker->landmarks->count;
    int stride = uses_all_points ? 1 : int_max((offered + ROUGH_POINTS / 2) / ROUGH_POINTS, 1);
    pose_candidate *candidate = pose_tracker_spare(pose_tracker);
    if (!pose_tracker_follow_roughly(
            pose_tracker, guess, pose_tracker_choose(pose_tracker, only_confirmed, stride), candidate, error))
        return false;
    pose motion = *guess, wider;
    if (fit_consensus(&candidate->observations, pose_tracker->seed, &motion) < LEAST_CONSENSUS)
        return true;
    if (scene_behind_consensus(&candidate->observations, pose_tracker->seed, &motion, &pose_tracker->outliers,
                               &wider) >= LEAST_CONSENSUS) {
        if (!pose_tracker_refine(pose_tracker, &wider, false, error))
            return false;
        if (pose_tracker->best)
            return true;
    }
    return pose_tracker_refine(pose_tracker, &motion, false, error);
}
