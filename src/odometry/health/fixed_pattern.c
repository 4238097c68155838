#include "odometry/health/fixed_pattern.h"

enum { LEARNT_SCORE = 2, MOST_SCORE = 6, COARSE_POINTS = 48, COARSE_LEVEL = 3 };

/* A corner is fixed if it has moved by less than the first, where the scene would have moved by the second.
 */
#define FIXED_PX 0.2F
#define MOVED_PX 3.0F

/* From beside its place, which an edge would not find again. */
static void probe_add_fixed(probe *probe, point2 at) {
    probe_add(probe, at, (point2){at.x + 0.8F, at.y + 0.6F}, 0, 0);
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
    bool is_inlier[MAX_TRACKS] = {false};
    for (int i = 0; i < candidate->observations.count; i++)
        is_inlier[candidate->observations.source[i]] = fit_is_inlier(&candidate->fit, i);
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
    int new_count = 0;
    for (int i = 0; i < probe->count; i++) {
        int cell = image_grid_cell(&pattern->excluded, probe->requests[i].from);
        bool is_fixed = probe->results[i].quality > 0.9F &&
                        points_distance(probe->results[i].at, probe->requests[i].from) < FIXED_PX;
        uint8_t *score = &pattern->scores[cell];
        if (i < known_count) {
            *score = (uint8_t)(is_fixed ? int_min(*score + 1, MOST_SCORE) : *score / 2);
        } else if (is_fixed && *score == 0) {
            *score = 1;
            pattern->corners[cell] = probe->requests[i].from;
            new_count++;
        }
    }
    pattern->is_learning = new_count >= 3;
    fixed_pattern_exclude(pattern);
    return true;
}

bool fixed_pattern_hides_motion(const pose_tracker *tracker, probe *probe, bool *hides_motion, error *error) {
    const pose_candidate *candidate = tracker->best;
    int level = int_min(COARSE_LEVEL, compute_track_levels(tracker->compute) - 1), moved = 0;
    probe->count = 0;
    for (int i = 0, skipped = 0; i < candidate->observations.count; i++) {
        point2 at = tracker->landmarks->at[candidate->observations.source[i]].anchor.at;
        if (fit_is_inlier(&candidate->fit, i) &&
            skipped++ % divide_up(candidate->fit.inliers, COARSE_POINTS) == 0)
            probe_add(probe, at, candidate->seen[i].at, level, level);
    }
    if (!probe_run(probe, tracker, error))
        return false;
    for (int i = 0; i < probe->count; i++)
        moved += probe->results[i].quality == 0 ||
                 points_distance(probe->results[i].at, probe->requests[i].guess) > 1.2F;
    *hides_motion = 5 * moved > 2 * probe->count;
    return true;
}
