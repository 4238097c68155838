#include "odometry/health/fixed_pattern.h"

enum { LEARNT_SCORE = 2, MOST_SCORE = 6, COARSE_POINTS = 48, COARSE_LEVEL = 3 };
enum { LEAST_FIXED_POINTS = 16, LEAST_SCENE_POINTS = 40, LEAST_OBJECT_POINTS = 2, PRESUMED_FRAMES = 10 };

/* A corner is fixed if it has moved by less than the first, where the scene would have moved by the second.
 */
#define FIXED_PX 0.2F
#define MOVED_PX 3.0F

/* The scene's motion without the fixed corners would move them by this much, so they have bent it. */
#define BENT_PX 1.0F

/* From beside its place, which an edge would not find again. */
static void probe_add_fixed(probe *probe, point2 at) {
    probe_add(probe, at, (point2){at.x + 0.8F, at.y + 0.6F}, 0, 0);
}

/* Only some of a pattern's cells have a corner that was learnt. The excluded ones cover the gaps, and reach
 * past its edge, so those at their own edge do not count. */
static int grid_inner_percent(const image_grid *grid) {
    int count = 0, cells = grid->rows * grid->columns;
    for (int cell = 0; grid->has_any && cell < cells; cell++) {
        int row = cell / grid->columns, column = cell % grid->columns;
        count += grid->is_set[cell] && (row == 0 || grid->is_set[cell - grid->columns]) &&
                 (row == grid->rows - 1 || grid->is_set[cell + grid->columns]) &&
                 (column == 0 || grid->is_set[cell - 1]) &&
                 (column == grid->columns - 1 || grid->is_set[cell + 1]);
    }
    return divide_up(100 * count, cells);
}

static void fixed_pattern_exclude(fixed_pattern *pattern) {
    image_grid *grid = &pattern->excluded;
    memset(grid->is_set, 0, sizeof grid->is_set);
    pattern->learnt_count = 0;
    grid->has_any = false;
    for (int cell = 0; cell < GRID_CELLS; cell++) {
        if (pattern->scores[cell] < LEARNT_SCORE)
            continue;
        pattern->learnt_count++;
        grid->has_any = true;
        int row = cell / grid->columns, column = cell % grid->columns;
        for (int y = int_max(row - 1, 0); y <= int_min(row + 1, grid->rows - 1); y++) {
            for (int x = int_max(column - 1, 0); x <= int_min(column + 1, grid->columns - 1); x++)
                grid->is_set[y * grid->columns + x] = true;
        }
    }
    pattern->percent = grid_inner_percent(grid);
}

bool fixed_pattern_learn(fixed_pattern *pattern, const pose_tracker *tracker, probe *probe, error *error) {
    const pose_candidate *candidate = tracker->best;
    probe->count = 0;
    for (int cell = 0; cell < GRID_CELLS; cell++) {
        if (pattern->scores[cell])
            probe_add_fixed(probe, pattern->corners[cell]);
    }
    projector predictor = pose_tracker_projector(tracker, &candidate->fit.motion);
    int known_count = probe->count;
    bool is_inlier[MAX_TRACKS];
    pose_candidate_mark_inliers(candidate, is_inlier);
    for (int i = 0; i < tracker->landmarks->count; i++) {
        const anchor *anchor = &tracker->landmarks->at[i].anchor;
        track_request moved;
        if (!is_inlier[i] && !pattern->scores[image_grid_cell(&pattern->excluded, anchor->at)] &&
            (!anchor_predict(anchor, &predictor, &moved) ||
             points_distance(moved.guess, anchor->at) > MOVED_PX))
            probe_add_fixed(probe, anchor->at);
    }
    if (!probe_run(probe, tracker, error))
        return false;
    int new_count = 0, missed_count = 0;
    for (int i = 0; i < probe->count; i++) {
        int cell = image_grid_cell(&pattern->excluded, probe->requests[i].from);
        bool is_fixed = probe->results[i].quality > 0.9F &&
                        points_distance(probe->results[i].at, probe->requests[i].from) < FIXED_PX;
        uint8_t *score = &pattern->scores[cell];
        if (i < known_count) {
            missed_count += !is_fixed && *score >= LEARNT_SCORE;
            *score = (uint8_t)(is_fixed ? int_min(*score + 1, MOST_SCORE) : *score / 2);
        } else if (is_fixed && *score == 0) {
            *score = 1;
            pattern->corners[cell] = probe->requests[i].from;
            new_count++;
        }
    }
    pattern->presumed_frames = 0;
    pattern->is_changing = new_count >= 3 || 2 * missed_count > pattern->learnt_count;
    fixed_pattern_exclude(pattern);
    return true;
}

/* Whether these outliers show an object in front of the point, and within so many pixels of it. */
static bool is_beside_object(const anchor *point, const anchor *outliers, int count, float radius_px) {
    int near = 0;
    for (const anchor *other = outliers; other < outliers + count; other++)
        near += fabsf(other->at.x - point->at.x) < radius_px &&
                fabsf(other->at.y - point->at.y) < radius_px &&
                is_in_front(other->disparity, point->disparity);
    return near >= LEAST_OBJECT_POINTS;
}

bool fixed_pattern_hides_motion(const pose_tracker *tracker, probe *probe, bool *hides_motion, error *error) {
    const pose_candidate *candidate = tracker->best;
    int level = int_min(COARSE_LEVEL, compute_track_levels(tracker->compute) - 1), moved = 0;
    bool is_inlier[MAX_TRACKS];
    pose_candidate_mark_inliers(candidate, is_inlier);
    anchor outliers[MAX_TRACKS];
    int outlier_count = 0;
    for (int i = 0; i < tracker->landmarks->count; i++) {
        outliers[outlier_count] = tracker->landmarks->at[i].anchor;
        outlier_count += !is_inlier[i];
    }
    probe->count = 0;
    for (int i = 0, skipped = 0; i < candidate->observations.count; i++) {
        const anchor *point = &tracker->landmarks->at[candidate->observations.source[i]].anchor;
        /* A coarse patch that takes in a moving object goes with it. */
        if (fit_is_inlier(&candidate->fit, i) &&
            skipped++ % divide_up(candidate->fit.inliers, COARSE_POINTS) == 0 &&
            !is_beside_object(point, outliers, outlier_count, (float)(6 << level)))
            probe_add(probe, point->at, candidate->seen[i].at, level, level);
    }
    if (!probe_run(probe, tracker, error))
        return false;
    for (int i = 0; i < probe->count; i++)
        moved += probe->results[i].quality == 0 ||
                 points_distance(probe->results[i].at, probe->requests[i].guess) > 1.2F;
    *hides_motion = 5 * moved > 2 * int_max(probe->count, LEAST_FIXED_POINTS);
    return true;
}

bool fixed_pattern_remains(const pose_tracker *tracker, probe *probe, bool *remains, error *error) {
    const landmarks *landmarks = tracker->landmarks;
    probe->count = 0;
    for (int i = 0; i < landmarks->count; i += divide_up(landmarks->count, 2 * COARSE_POINTS))
        probe_add_fixed(probe, landmarks->at[i].anchor.at);
    if (!probe_run(probe, tracker, error))
        return false;
    int fixed = 0;
    for (int i = 0; i < probe->count; i++)
        fixed += probe->results[i].quality > 0 &&
                 points_distance(probe->results[i].at, probe->requests[i].from) < 2 * FIXED_PX;
    *remains = 8 * fixed > probe->count;
    return true;
}

static bool observation_stands_still(const pose_tracker *tracker, int index) {
    point2 from = tracker->landmarks->at[tracker->best->observations.source[index]].anchor.at,
           to = tracker->best->seen[index].at;
    return fabsf(to.x - from.x) < FIXED_PX && fabsf(to.y - from.y) < FIXED_PX;
}

bool fixed_pattern_bends_motion(const pose_tracker *tracker, refit *refit) {
    enum { STRIDE = 4 };
    const pose_candidate *candidate = tracker->best;
    const observations *all = &candidate->observations;
    int fixed = 0;
    for (int i = 0; i < all->count; i += STRIDE)
        fixed += STRIDE * (fit_is_inlier(&candidate->fit, i) && observation_stands_still(tracker, i));
    if (fixed < LEAST_FIXED_POINTS || 12 * fixed < candidate->fit.inliers)
        return false;
    observations *rest = &refit->corrected;
    bool has_moved[MAX_TRACKS];
    for (int i = 0; i < all->count; i++)
        has_moved[i] = !observation_stands_still(tracker, i);
    observations_select(all, has_moved, rest);
    pose start = candidate->fit.motion;
    if (fit_consensus(rest, tracker->seed, &start) < LEAST_FIXED_POINTS ||
        !fit_refine(rest, &start, 0, &refit->fit) || refit->fit.inliers < LEAST_SCENE_POINTS ||
        refit->fit.inliers < candidate->fit.inliers - fixed)
        return false;
    projector predictor = pose_tracker_projector(tracker, &refit->fit.motion);
    int balance = 0;
    for (int i = 0; i < all->count; i++) {
        const anchor *anchor = &tracker->landmarks->at[all->source[i]].anchor;
        track_request moved;
        if (fit_is_inlier(&candidate->fit, i) && observation_stands_still(tracker, i) &&
            anchor_predict(anchor, &predictor, &moved))
            balance += points_distance(moved.guess, anchor->at) > BENT_PX ? 1 : -1;
    }
    return balance > 0;
}

/* Whether a good part of the points lie in wide areas that are free of the pattern. In the gaps of a
 * scattered one, such as a projector's, they are only more of it. */
static bool fixed_pattern_leaves_scene(const fixed_pattern *pattern, const landmarks *landmarks) {
    enum { SIDE = 5 };
    const image_grid *grid = &pattern->excluded;
    bool is_marked[SIDE][SIDE] = {0};
    for (int cell = 0; cell < grid->rows * grid->columns; cell++)
        is_marked[cell / grid->columns * SIDE / grid->rows][cell % grid->columns * SIDE / grid->columns] |=
            pattern->scores[cell] > 0;
    int count = 0;
    for (int i = 0; i < landmarks->count; i++) {
        int cell = image_grid_cell(grid, landmarks->at[i].anchor.at);
        count +=
            !is_marked[cell / grid->columns * SIDE / grid->rows][cell % grid->columns * SIDE / grid->columns];
    }
    return count >= LEAST_SCENE_POINTS && 5 * count >= landmarks->count;
}

bool fixed_pattern_presume(fixed_pattern *pattern, const pose_tracker *tracker) {
    const pose_candidate *candidate = tracker->best;
    fixed_pattern wider = *pattern;
    for (int i = 0; i < candidate->observations.count; i++) {
        point2 at = tracker->landmarks->at[candidate->observations.source[i]].anchor.at;
        int cell = image_grid_cell(&wider.excluded, at);
        if (observation_stands_still(tracker, i) && wider.scores[cell] < LEARNT_SCORE) {
            wider.scores[cell] = LEARNT_SCORE;
            wider.corners[cell] = at;
        }
    }
    fixed_pattern_exclude(&wider);
    if (wider.learnt_count < pattern->learnt_count + LEAST_FIXED_POINTS ||
        !fixed_pattern_leaves_scene(&wider, tracker->landmarks))
        return false;
    *pattern = wider;
    pattern->is_changing = true;
    pattern->presumed_frames = PRESUMED_FRAMES;
    return true;
}

void fixed_pattern_note_lost(fixed_pattern *pattern) {
    if (pattern->presumed_frames > 0 && --pattern->presumed_frames == 0) {
        memset(pattern->scores, 0, sizeof pattern->scores);
        fixed_pattern_exclude(pattern);
    }
}
