#include "odometry/health/survey.h"

#include <math.h>

#include "stages/stereo/maths.h"

enum {
    LEAST_CELL_SIDE = 6,
    NEIGHBOURS = 8,
    NEIGHBOURS_AGREEING = 3,
    ROW_STEP = 2,
    MOST_ROW_STEPS = 40,
    NEAR_END_PX = 4
};

/* How far the cameras may have turned against each other. */
#define REACH_RAD 0.025

/* Raw images that are taken as rectified can be out by this share of their height. */
#define REACH_SHARE 0.07

/* A corner that fits in two places this far apart, with variances within this factor, shows nothing. */
#define RIVAL_PX 3.0F
#define RIVAL_VARIANCE 2.0F

typedef struct candidate {
    track_result best;    /* its variance is 0 while there is none */
    float rival_variance; /* of the best elsewhere, or 0 */
} candidate;

/* Fills `cells` with one for each corner that it finds, holding only that pixel. */
static bool survey_find_corners(survey *survey, compute *compute, int lane, const rig *rig,
                                corner_cell *cells, error *error) {
    int width = divide_up(rig->width, 2) - 2 * CORNER_MARGIN,
        height = divide_up(rig->height, 2) - 2 * CORNER_MARGIN;
    if (width < 1 || height < 1)
        return true;
    /* Corners whose patches overlap would confirm each other. */
    int wanted = int_clamp(width * height / (LEAST_CELL_SIDE * LEAST_CELL_SIDE), 1, SURVEY_CORNERS);
    int rows = int_clamp((int)sqrt((double)wanted * height / width), 1, int_min(height, wanted));
    int columns = int_min(wanted / rows, width);
    for (int i = 0; i < rows * columns; i++) {
        int row = i / columns, column = i % columns;
        cells[i] = (corner_cell){(int16_t)(CORNER_MARGIN + column * width / columns),
                                 (int16_t)(CORNER_MARGIN + row * height / rows),
                                 (int16_t)(CORNER_MARGIN + (column + 1) * width / columns),
                                 (int16_t)(CORNER_MARGIN + (row + 1) * height / rows), .shift = {0, 0}};
    }
    track_result found[SURVEY_CORNERS];
    if (!compute_find_corners(compute, lane, cells, rows * columns, found, error))
        return false;
    for (int i = 0; i < rows * columns; i++) {
        int16_t x = (int16_t)(found[i].at.x / 2), y = (int16_t)(found[i].at.y / 2);
        if (found[i].quality > 0)
            cells[survey->corner_count++] =
                (corner_cell){x, y, (int16_t)(x + 1), (int16_t)(y + 1), .shift = {0, 0}};
    }
    return true;
}

static void candidate_consider(candidate *candidate, const track_result *found) {
    track_result *best = &candidate->best;
    if (best->disparity_variance == 0) {
        *best = *found;
        return;
    }
    float worse = fmaxf(found->disparity_variance, best->disparity_variance);
    if (fabsf(found->disparity - best->disparity) + fabsf(found->row - best->row) > RIVAL_PX &&
        (candidate->rival_variance == 0 || worse < candidate->rival_variance))
        candidate->rival_variance = worse;
    if (found->disparity_variance < best->disparity_variance)
        *best = *found;
}

static bool survey_search(const survey *survey, compute *compute, int lane, corner_cell *cells, int column,
                          int row, candidate *candidates, error *error) {
    track_result found[SURVEY_CORNERS];
    for (int i = 0; i < survey->corner_count; i++)
        cells[i].shift = (stereo_shift){(int16_t)column, (int16_t)row};
    if (!compute_find_corners(compute, lane, cells, survey->corner_count, found, error))
        return false;
    for (int i = 0; i < survey->corner_count; i++) {
        if (found[i].disparity_variance > 0)
            candidate_consider(&candidates[i], &found[i]);
    }
    return true;
}

static float matches_squared_distance(const stereo_match *a, const stereo_match *b) {
    float dx = a->x[LEFT] - b->x[LEFT], dy = a->y[LEFT] - b->y[LEFT];
    return dx * dx + dy * dy;
}

/* However wrong the rig, the row offset changes slowly across the image. Disparity changes as fast as the
 * ground does when seen from a height of three baselines. */
static bool matches_agree(const stereo_match *a, const stereo_match *b) {
    float distance = sqrtf(matches_squared_distance(a, b));
    return fabsf(match_row_offset(a) - match_row_offset(b)) <= 1 + distance / 25 &&
           fabsf(match_disparity(a) - match_disparity(b)) <= 2 + distance / 3;
}

/* A match to the wrong brick of a wall aligns as well as a right one, but its neighbours went elsewhere. */
static bool match_is_supported(const stereo_match *matches, int count, int index) {
    int nearest[NEIGHBOURS + 1], known = 0;
    float squares[NEIGHBOURS + 1];
    /* The matches are in the order of their rows, so going outward from this one finds the nearest early. */
    for (int step = 1; step < count; step++) {
        int other = step % 2 ? index + (step + 1) / 2 : index - step / 2, place = known;
        other += other < 0 ? count : other >= count ? -count : 0;
        float squared = matches_squared_distance(&matches[index], &matches[other]);
        for (; place > 0 && squared < squares[place - 1]; place--) {
            squares[place] = squares[place - 1];
            nearest[place] = nearest[place - 1];
        }
        squares[place] = squared;
        nearest[place] = other;
        known += known < NEIGHBOURS;
    }
    int agreeing = 0;
    for (int rank = 0; rank < known; rank++)
        agreeing += matches_agree(&matches[index], &matches[nearest[rank]]);
    return agreeing >= NEIGHBOURS_AGREEING;
}

static void survey_keep_matches(survey *survey, const candidate *candidates) {
    stereo_match all[SURVEY_CORNERS];
    int count = 0;
    for (int i = 0; i < survey->corner_count; i++) {
        const track_result *at = &candidates[i].best;
        float rival = candidates[i].rival_variance;
        if (at->disparity_variance > 0 && (rival == 0 || rival > RIVAL_VARIANCE * at->disparity_variance))
            all[count++] =
                (stereo_match){{at->at.x, at->at.x - at->disparity}, {at->at.y, at->at.y + at->row}};
    }
    for (int i = 0; i < count; i++) {
        if (match_is_supported(all, count, i))
            survey->matches[survey->count++] = all[i];
    }
}

/* Searches whose columns are this far apart overlap a little. */
static int search_reach_px(const rig *rig) {
    return stereo_max_disparity(rig->width) - 8;
}

/* A search refuses a corner that fits twice within its range, but the image's edge can cut a range down to
 * one tile of a wall. So each match must be found again, by a search that ends `beyond_px` to its right. */
static bool survey_confirm(const survey *survey, compute *compute, int lane, corner_cell *cells,
                           int beyond_px, candidate *candidates, error *error) {
    track_result found[SURVEY_CORNERS];
    for (int i = 0; i < survey->corner_count; i++) {
        const track_result *best = &candidates[i].best;
        cells[i].shift = (stereo_shift){(int16_t)(beyond_px - round_to_int(best->disparity)),
                                        (int16_t)round_to_int(best->row)};
    }
    if (!compute_find_corners(compute, lane, cells, survey->corner_count, found, error))
        return false;
    for (int i = 0; i < survey->corner_count; i++) {
        if (found[i].disparity_variance == 0 ||
            fabsf(found[i].disparity - candidates[i].best.disparity) > RIVAL_PX)
            candidates[i].best.disparity_variance = 0;
    }
    return true;
}

bool survey_run(survey *survey, compute *compute, int lane, const rig *rig, error *error) {
    corner_cell cells[SURVEY_CORNERS];
    candidate candidates[SURVEY_CORNERS] = {0};
    survey->corner_count = survey->count = 0;
    if (!survey_find_corners(survey, compute, lane, rig, cells, error))
        return false;
    int turn_px = (int)fmin(REACH_RAD * rig->fx, 32), reach_px = search_reach_px(rig);
    int steps = (int)fmin(fmax(REACH_RAD * rig->fy, REACH_SHARE * rig->height) / ROW_STEP, MOST_ROW_STEPS);
    /* The usual disparities and negative ones on every row, and then those of things that are too near. */
    for (int row = -steps * ROW_STEP; row <= steps * ROW_STEP; row += ROW_STEP) {
        if (!survey_search(survey, compute, lane, cells, turn_px, row, candidates, error) ||
            !survey_search(survey, compute, lane, cells, turn_px + reach_px, row, candidates, error))
            return false;
    }
    for (int i = 1; i <= 2; i++) {
        if (!survey_search(survey, compute, lane, cells, turn_px - i * reach_px, 0, candidates, error))
            return false;
    }
    if (!survey_confirm(survey, compute, lane, cells, NEAR_END_PX, candidates, error) ||
        !survey_confirm(survey, compute, lane, cells, reach_px, candidates, error))
        return false;
    survey_keep_matches(survey, candidates);
    return true;
}

bool survey_look_behind(compute *compute, int lane, const rig *rig, bool *has_points, error *error) {
    corner_cell cells[SURVEY_CORNERS];
    candidate candidates[SURVEY_CORNERS] = {0};
    survey survey = {0};
    if (!survey_find_corners(&survey, compute, lane, rig, cells, error) ||
        !survey_search(&survey, compute, lane, cells, search_reach_px(rig), 0, candidates, error))
        return false;
    survey_keep_matches(&survey, candidates);
    int count = 0;
    for (int i = 0; i < survey.count; i++)
        count += match_disparity(&survey.matches[i]) < -BEHIND_TOLERANCE_PX;
    *has_points = count > NEIGHBOURS && 10 * count >= survey.corner_count;
    return true;
}
