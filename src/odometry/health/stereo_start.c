/* Whether a pair is fit to start tracking from. */
#include "odometry/health/stereo_health.h"

enum { LEAST_CORNERS = 30, CERTAIN_SURVEYS = 3, CLEARING_SURVEYS = 8 };

/* Of the corners of a good pair, 40 to 80% have a match. */
#define GOOD_CORNER_SHARE 0.33
#define GOOD_PART_SHARE 0.45 /* of a third of the image */

/* False if the survey's estimate of the rig changes little. */
static bool survey_adopt(rig_filter *filter, const rig_error *found) {
    float *row_offset = &filter->in_force.terms[RIG_ROW_OFFSET], old_offset = *row_offset;
    *row_offset = found->terms[RIG_ROW_OFFSET];
    return rig_filter_adopt(filter, found) || fabsf(*row_offset - old_offset) > 1;
}

static bool survey_shows_false_turn(stereo_health *health) {
    rig_filter trial = *health->rig_filter;
    return health->verdict.has_turn && survey_adopt(&trial, &health->verdict.turn) &&
           !turn_is_credible(health, &health->verdict.turn);
}

static bool stereo_health_survey(stereo_health *health, bool are_corners_good, error *error) {
    const pose_tracker *left = health->left;
    if (!survey_run(&health->survey, left->compute, left->lane, left->rig, error))
        return false;
    health->verdict = setup_check_judge(&health->survey, left->rig, health->self_calibrates);
    /* Corners that match outweigh a survey that is not sure. */
    if (are_corners_good && !health->verdict.is_certain && !health->verdict.is_behind)
        health->verdict.fault.code = NULL;
    health->certain_surveys = health->verdict.is_certain ? health->certain_surveys + 1 : 0;
    health->surveys_to_clear =
        health->verdict.is_certain ? CLEARING_SURVEYS : int_max(health->surveys_to_clear - 1, 0);
    bool is_being_confirmed = health->verdict.is_certain && !stereo_health_is_hopeless(health);
    health->frames_to_wait =
        ++health->failed_surveys < CERTAIN_SURVEYS || is_being_confirmed ? 0 : SURVEY_PERIOD;
    if (survey_shows_false_turn(health)) {
        health->verdict.has_turn = false;
        health->frames_to_wait = 0;
        return true;
    }
    /* What tracking saw of a camera that is out of step says more than rows that are out of line. */
    if (!health->verdict.fault.code || !fault_is(health, FINDING_OUT_OF_STEP)) {
        health->fault = health->verdict.fault;
        health->faulty_side = fault_is(health, FINDING_SWAPPED) ? SIDES : RIGHT;
    }
    return true;
}

/* The rest may be too near, as the floor is to a drone that has landed. The middle proves less, since a wrong
 * lens leaves its rows in line. */
static bool top_or_bottom_matches(const match_counts *counts) {
    bool matches = false;
    for (int third = 0; third < 3; third += 2)
        matches |= counts->found[third] >= 2 * LEAST_CORNERS &&
                   counts->matched[third] > GOOD_PART_SHARE * counts->found[third];
    return matches;
}

static int thirds_total(const int thirds[3]) {
    return thirds[0] + thirds[1] + thirds[2];
}

static bool matches_exceed(const match_counts *counts, double share) {
    return thirds_total(counts->found) >= LEAST_CORNERS &&
           thirds_total(counts->matched) > share * thirds_total(counts->found);
}

bool stereo_health_judge_corners(stereo_health *health, const corner_counts *counts, bool is_second_try,
                                 corner_verdict *verdict, error *error) {
    *verdict = CORNERS_BAD;
    if (thirds_total(counts->all.found) < LEAST_CORNERS)
        return true;
    /* A turn that was adopted since an unproved start goes with it. These corners were matched under it. */
    probation *probation = &health->probation;
    if (probation->has_restarted && !is_second_try &&
        rig_errors_distance_px(&health->rig_filter->in_force, &probation->sound_rig.in_force) > 1) {
        *health->rig_filter = probation->sound_rig;
        return true;
    }
    bool is_good = matches_exceed(&counts->all, GOOD_CORNER_SHARE);
    /* A pair that is out of step also leaves only the strong corners, and passes a survey now and then. */
    bool is_noisy = health->surveys_to_clear == 0 && matches_exceed(&counts->strong, GOOD_CORNER_SHARE);
    /* The fault may just have ended, which is worth a survey at once. */
    if (!is_second_try && (is_good || is_noisy) && !health->were_corners_good)
        health->frames_to_wait = 0;
    health->were_corners_good = is_good || is_noisy;
    /* Far points match whichever way round the sides are, and may be most of the scene. */
    const pose_tracker *left = health->left;
    bool is_suspect = !is_good || health->fault.code;
    if (!is_second_try && !is_suspect &&
        !survey_look_behind(left->compute, left->lane, left->rig, &is_suspect, error))
        return false;
    is_good |= top_or_bottom_matches(&counts->all) || is_noisy;
    if (!is_second_try && is_suspect && health->frames_to_wait-- <= 0) {
        if (!stereo_health_survey(health, is_good, error))
            return false;
        if (health->verdict.has_turn && health->self_calibrates &&
            survey_adopt(health->rig_filter, &health->verdict.turn)) {
            *verdict = CORNERS_TO_FIND_AGAIN;
            return true;
        }
    }
    bool is_beyond_chance = matches_exceed(&counts->all, CHANCE_MATCH_SHARE) ||
                            matches_exceed(&counts->strong, CHANCE_MATCH_SHARE);
    if (!health->fault.code &&
        (is_good || (health->verdict.has_turn && health->surveys_to_clear == 0 && is_beyond_chance))) {
        *verdict = CORNERS_GOOD;
        probation->has_restarted = probation->frames > 0;
        probation->first_step_px = 0;
        health->failed_surveys = health->frames_to_wait = health->surveys_to_clear = health->sound_frames = 0;
    }
    return true;
}

bool stereo_health_is_hopeless(const stereo_health *health) {
    return health->certain_surveys >= CERTAIN_SURVEYS;
}
