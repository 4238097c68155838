#include "odometry/health/stereo_health.h"

#include <stdio.h>

#include "base/memory.h"
#include "odometry/health/findings.h"

#define STEP_CURE                                                                                            \
    "trigger both cameras together, and check that neither drops frames or has wrong time stamps"

enum {
    LEAST_CORNERS = 30,
    CERTAIN_SURVEYS = 3,
    SURVEY_PERIOD = 10,
    DRIFT_FRAMES = 3,
    PROVING_FRAMES = 3,
    CLEARING_SURVEYS = 8
};

/* With fewer, as in dim light, the right camera only seems to be out of its place. */
enum { LEAST_PLACING_POINTS = 50 };

/* Of the corners of a good pair, 40 to 80% have a match. */
#define GOOD_CORNER_SHARE 0.33
#define GOOD_PART_SHARE 0.45 /* of a third of the image */

/* Of the usual share of followed points with a match. */
#define SUSPECT_SHARE 0.7
#define RESTORED_SHARE 0.9

#define UNPROVED_SCALE_ERROR 0.6

/* A left camera that is this far from its prediction may be the one at fault. */
#define LEAST_MISS_PX 2.0

void stereo_health_start(stereo_health *health) {
    health->usual_share = 0.8;
    health->were_corners_good = health->was_left_late = false;
    health->crops.judged = (rig_error){0};
    health->verdict = (setup_verdict){.is_certain = false};
    health->fault.code = NULL;
    health->failed_surveys = health->certain_surveys = health->frames_to_wait = health->surveys_to_clear = 0;
}

static double matched_share(const pose_candidate *candidate) {
    int matched = 0;
    for (int i = 0; i < candidate->observations.count; i++)
        matched += candidate->seen[i].disparity_variance > 0;
    return (double)matched / candidate->observations.count;
}

static bool fault_is(const stereo_health *health, const char *code) {
    return health->fault.code && strcmp(health->fault.code, code) == 0;
}

/* Where the rig moves slowly, a camera that is out of step may seem to have turned, but not twice alike. */
static bool turn_is_correctable(stereo_health *health, const rig_error *change) {
    bool is_steady = rig_errors_distance_px(change, &health->last_turn) < 1;
    bool is_correctable = health->self_calibrates && !fault_is(health, FINDING_SWAPPED) &&
                          (is_steady || !fault_is(health, FINDING_OUT_OF_STEP));
    health->last_turn = *change;
    rig_error whole = rig_error_as_turn(&health->rig_filter->in_force);
    for (int i = RIG_PITCH; i <= RIG_YAW; i++)
        is_correctable &=
            fabsf(whole.terms[i] + change->terms[i]) < RIG_LARGEST_TURN_RAD * health->left->rig->fx;
    return is_correctable;
}

static bool turn_correct(stereo_health *health, const rig_error *change, error *error) {
    rig_filter *filter = health->rig_filter;
    rig_error before = filter->in_force;
    health->fault.code = NULL;
    health->sound_frames = 0;
    rig_filter_knock(filter, change);
    if (!pose_tracker_repeat(health->left, error))
        return false;
    return !health->left->best || !crop_check_knock(health->left, &before, filter) ||
           pose_tracker_repeat(health->left, error);
}

/* Which camera has broken away from the prediction, if the two no longer fit. */
typedef struct suspects {
    bool has_left_stalled, has_left_jumped;
} suspects;

static suspects suspects_find(const stereo_health *health, const scene_frame *frame, const pose *step) {
    const pose_candidate *left = health->left->best, *right = health->right.best;
    const rig *rig = health->left->rig;
    if (!right || !frame->is_prediction_measured)
        return (suspects){false, false};
    pose beside = right_from_left(rig, health->left->rig_error),
         predicted = pose_multiply(&beside, &frame->predicted->mean);
    double left_px = pose_candidate_shift_px(left, &left->fit.motion, &frame->predicted->mean),
           right_px = pose_candidate_shift_px(right, &right->fit.motion, &predicted),
           step_px = pose_candidate_shift_px(left, step, &POSE_IDENTITY);
    return (suspects){left_px > fmax(LEAST_MISS_PX, 8 * step_px),
                      left_px > fmax(LEAST_MISS_PX, 2 * right_px)};
}

static void fault_describe(stereo_health *health, const right_verdict *verdict, double period_s) {
    finding *fault = &health->fault;
    if (health->faulty_side == LEFT) {
        fault->code = FINDING_OUT_OF_STEP;
        snprintf(fault->text, sizeof fault->text,
                 "the left image was not taken together with the right, and has broken away from the motion "
                 "so far, so only the right is used; " STEP_CURE);
    } else if (verdict->state == RIGHT_OUT_OF_STEP) {
        fault->code = FINDING_OUT_OF_STEP;
        snprintf(fault->text, sizeof fault->text,
                 "the right image was taken about %.0f ms %s the left, so only the left is used; " STEP_CURE,
                 fabs(verdict->lead) * period_s * 1e3, verdict->lead > 0 ? "after" : "before");
    } else if (verdict->state == RIGHT_TURNED && !fault_is(health, FINDING_OUT_OF_STEP)) {
        fault->code = FINDING_RIG_CHANGED;
        snprintf(fault->text, sizeof fault->text,
                 "the cameras have turned against each other, by %s. This is not corrected, so only the left "
                 "is used; %s",
                 health->self_calibrates ? "over a degree" : "more than stereo allows",
                 health->self_calibrates ? "fasten them, and calibrate again"
                                         : "set camera.self_calibrate to true, or calibrate again");
    } else if (!fault->code) {
        bool is_elsewhere = health->right.best && health->right.best->fit.inliers >= LEAST_PLACING_POINTS;
        fault->code = is_elsewhere ? FINDING_OUT_OF_STEP : FINDING_POOR_IMAGE;
        snprintf(fault->text, sizeof fault->text, "%s",
                 is_elsewhere
                     ? "the right image was not taken from its place beside the left, so only the left is "
                       "used; check that both cameras fire together, and that their mount is firm"
                     : "the right image does not show what the left does, so only the left is used; check "
                       "the light, and that camera's view, focus, exposure and cable");
    }
}

/* After a swap the left image alone tracks well, but it is the other camera's. */
static bool fault_look_for_swap(stereo_health *health, error *error) {
    const pose_tracker *left = health->left;
    if (fault_is(health, FINDING_SWAPPED) || health->faulty_frames++ % SURVEY_PERIOD != 0)
        return true;
    if (!survey_run(&health->survey, left->compute, left->lane, left->rig, error))
        return false;
    setup_verdict verdict = setup_check_judge(&health->survey, left->rig, health->self_calibrates);
    if (verdict.fault.code && strcmp(verdict.fault.code, FINDING_SWAPPED) == 0)
        health->fault = verdict.fault;
    return true;
}

/* Leaves out the side that is at fault. */
static bool fault_contain(stereo_health *health, const right_verdict *verdict, suspects suspects,
                          double period_s, error *error) {
    if (!health->fault.code) {
        bool is_left_behind = verdict->state == RIGHT_OUT_OF_STEP && verdict->lead > 0;
        bool blames_left = suspects.has_left_stalled || (is_left_behind && health->was_left_late) ||
                           (suspects.has_left_jumped && verdict->state != RIGHT_TURNED);
        health->faulty_side = blames_left ? LEFT : RIGHT;
        health->was_left_late = blames_left;
        health->faulty_frames = 0;
    }
    if (!fault_look_for_swap(health, error))
        return false;
    if (fault_is(health, FINDING_SWAPPED))
        health->faulty_side = SIDES;
    else
        fault_describe(health, verdict, period_s);
    if (health->faulty_side != RIGHT) {
        health->left->best = NULL;
        return true;
    }
    health->left->ignores_right = true;
    return pose_tracker_repeat(health->left, error);
}

static void stereo_health_note_sound(stereo_health *health, double share, double gain) {
    health->usual_share += gain * (share - health->usual_share);
    health->sound_frames += health->sound_frames < PROVING_FRAMES;
}

bool stereo_health_judge_matches(stereo_health *health, const scene_frame *frame, const pose *step,
                                 double period_s, error *error) {
    pose_tracker *left = health->left, *right = &health->right;
    double share = matched_share(left->best);
    if (share > SUSPECT_SHARE * health->usual_share && !health->fault.code) {
        stereo_health_note_sound(health, share, 0.05);
        return true;
    }
    pose motion = left->best->fit.motion, back = pose_inverse(step);
    const pose guesses[] = {motion, pose_multiply(&back, &motion), pose_multiply(step, &motion),
                            frame->predicted->mean};
    if (!right_view_search(right, left, guesses, COUNT_OF(guesses), error))
        return false;
    /* An object that passes in front hides the scene from one camera before the other. */
    if (right->best && rests_on_new_points(right) && !rests_on_new_points(left))
        right->best = NULL;
    right_verdict verdict =
        right->best ? right_view_judge(right->best, left, step) : (right_verdict){.state = RIGHT_ELSEWHERE};
    /* Depths that one image has carried for long have drifted, and put a sound right camera out of place. */
    bool has_matches_again = verdict.state != RIGHT_OUT_OF_STEP &&
                             share > RESTORED_SHARE * health->usual_share &&
                             health->faulty_frames > DRIFT_FRAMES;
    if (verdict.state == RIGHT_IN_PLACE || has_matches_again) {
        health->fault.code = NULL;
        stereo_health_note_sound(health, share, 0.2);
        return true;
    }
    suspects suspects = suspects_find(health, frame, step);
    if (verdict.state == RIGHT_TURNED && !suspects.has_left_stalled &&
        turn_is_correctable(health, &verdict.turn))
        return turn_correct(health, &verdict.turn, error);
    return fault_contain(health, &verdict, suspects, period_s, error);
}

double stereo_health_scale_error(const stereo_health *health) {
    return fault_is(health, FINDING_OUT_OF_STEP) && health->sound_frames < PROVING_FRAMES
               ? UNPROVED_SCALE_ERROR
               : 0;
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
    /* What tracking saw of a camera that is out of step says more than rows that are out of line. */
    if (!health->verdict.fault.code || !fault_is(health, FINDING_OUT_OF_STEP)) {
        health->fault = health->verdict.fault;
        health->faulty_side = fault_is(health, FINDING_SWAPPED) ? SIDES : RIGHT;
    }
    return true;
}

/* False if the survey's estimate of the rig changes little. */
static bool survey_adopt(stereo_health *health) {
    rig_filter *filter = health->rig_filter;
    const rig_error *found = &health->verdict.turn;
    float *row_offset = &filter->in_force.terms[RIG_ROW_OFFSET], old_offset = *row_offset;
    *row_offset = found->terms[RIG_ROW_OFFSET];
    return rig_filter_adopt(filter, found) || fabsf(*row_offset - old_offset) > 1;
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
        if (health->verdict.has_turn && health->self_calibrates && survey_adopt(health)) {
            *verdict = CORNERS_TO_FIND_AGAIN;
            return true;
        }
    }
    bool is_beyond_chance = matches_exceed(&counts->all, CHANCE_MATCH_SHARE) ||
                            matches_exceed(&counts->strong, CHANCE_MATCH_SHARE);
    if (!health->fault.code &&
        (is_good || (health->verdict.has_turn && health->surveys_to_clear == 0 && is_beyond_chance))) {
        *verdict = CORNERS_GOOD;
        health->failed_surveys = health->frames_to_wait = health->surveys_to_clear = health->sound_frames = 0;
    }
    return true;
}

bool stereo_health_is_hopeless(const stereo_health *health) {
    return health->certain_surveys >= CERTAIN_SURVEYS;
}
