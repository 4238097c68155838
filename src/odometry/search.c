#include "odometry/search.h"

#include "base/memory.h"

enum { COARSEST_LEVEL = 2 };

/* While predictions miss by no more than this, the rough search is left out, and the points are aligned from
 * that level. The result must then have this share of the usual inliers, so that no other motion can have
 * many. */
static const double CLOSE_MISS_PX[CLOSE_LEVELS] = {0.4, 1.5, 8};
#define CLOSE_INLIER_SHARE 0.9
#define LEAST_CLOSE_SHARE 0.6

/* Whether looking further could not be expected to find much more. */
static bool search_is_done(const search *search) {
    const pose_candidate *best = search->pose_tracker->best;
    return best && best->fit.inliers >= 0.5 * search->inlier_share * best->in_view;
}

static bool search_has_lost_points(const search *search) {
    const pose_candidate *best = search->pose_tracker->best;
    return best && best->fit.inliers < CLOSE_INLIER_SHARE * search->inlier_share * best->in_view;
}

bool search_start(search *search, error *error) {
    int level = 0;
    while (level < CLOSE_LEVELS && search->miss_px > CLOSE_MISS_PX[level])
        level++;
    search->is_close = level < CLOSE_LEVELS && search->inlier_share >= LEAST_CLOSE_SHARE;
    return !search->is_close ||
           pose_tracker_start_close(search->pose_tracker, search->prediction, level, error);
}

bool search_drop(const search *search, error *error) {
    return !search->is_close || pose_tracker_drop_close(search->pose_tracker, error);
}

static bool search_closely(const search *search, error *error) {
    pose_tracker *pose_tracker = search->pose_tracker;
    if (!search->is_close)
        return true;
    if (!pose_tracker_finish_close(pose_tracker, error))
        return false;
    if (search_has_lost_points(search))
        pose_tracker->best = NULL;
    return true;
}

static bool search_from(const search *search, const pose *guess, bool uses_all_points, error *error) {
    return !guess || search_is_done(search) ||
           pose_tracker_try(search->pose_tracker, guess, uses_all_points, error);
}

/* Tries turns to each side of the prediction, nearest first. */
static bool search_rotations(const search *search, error *error) {
    static const int8_t turns[][2] = {{1, 0}, {-1, 0}, {0, 1},  {0, -1},  {1, 1}, {-1, 1}, {1, -1}, {-1, -1},
                                      {2, 0}, {-2, 0}, {0, 2},  {0, -2},  {2, 1}, {-2, 1}, {2, -1}, {-2, -1},
                                      {1, 2}, {-1, 2}, {1, -2}, {-1, -2}, {3, 0}, {-3, 0}};
    pose_tracker *pose_tracker = search->pose_tracker;
    double step_rad = 1.5 * pose_tracker_search_radius_px(pose_tracker) / pose_tracker->rig->fx;
    for (size_t i = 0; i < COUNT_OF(turns) && !pose_tracker->best; i++) {
        pose turn = pose_exp(&(twist){{0, 0, 0, turns[i][1], turns[i][0], 0}}, step_rad),
             turned = pose_multiply(&turn, search->prediction);
        if (!pose_tracker_try(pose_tracker, &turned, false, error))
            return false;
    }
    return true;
}

/* From a far guess, the few points that are found may agree on a wrong motion, which is still a better guess.
 */
static bool search_from_best(const search *search, error *error) {
    const pose_candidate *best = search->pose_tracker->best;
    return !best || (search_is_done(search) && 4 * best->fit.inliers >= best->in_view) ||
           pose_tracker_try(search->pose_tracker, &best->fit.motion, true, error);
}

/* Where one image is more blurred than the other, their patches are alike only on a coarser level. */
static bool search_coarser_levels(const search *search, error *error) {
    pose_tracker *pose_tracker = search->pose_tracker;
    while (!search_is_done(search) && pose_tracker->level < COARSEST_LEVEL) {
        pose_tracker->level++;
        if (!pose_tracker_try(pose_tracker,
                              pose_tracker->best ? &pose_tracker->best->fit.motion : search->prediction, true,
                              error))
            return false;
    }
    return true;
}

/* The points that have gone may be all that does not repeat. */
static bool search_other_tile(const search *search, error *error) {
    return !search_has_lost_points(search) || pose_tracker_try_other_tile(search->pose_tracker, error);
}

/* What moves with the camera holds its points while the scene's creep away, a few at each frame. */
static bool search_behind(const search *search, error *error) {
    const pose_tracker *pose_tracker = search->pose_tracker;
    const pose_candidate *best = pose_tracker->best;
    return !best || pose_tracker->seed % 2 || best->fit.inliers > 0.85 * best->in_view ||
           pose_candidate_shift_px(best, &best->fit.motion, &POSE_IDENTITY) > 0.5F ||
           pose_tracker_look_behind(search->pose_tracker, error);
}

bool search_run(const search *search, const tracker_frame *frame, error *error) {
    pose_tracker *pose_tracker = search->pose_tracker;
    return search_closely(search, error) && search_from(search, search->prediction, false, error) &&
           search_from(search, pose_tracker->best ? &pose_tracker->best->fit.motion : search->prediction,
                       true, error) &&
           search_from(search, search->second_prediction, true, error) &&
           search_from(search, search->last_located, true, error) &&
           (search_is_done(search) ||
            relocaliser_try(search->relocaliser, frame, pose_tracker, search->reference_from_keyframe,
                            search->prediction, error)) &&
           search_rotations(search, error) && search_from_best(search, error) &&
           search_coarser_levels(search, error) && search_other_tile(search, error) &&
           search_behind(search, error);
}
