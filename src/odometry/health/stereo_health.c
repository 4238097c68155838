#include "odometry/health/stereo_health.h"

#include <stdio.h>

#include "base/memory.h"

enum { DRIFT_FRAMES = 3, PROVING_FRAMES = 3 };

/* Sound frames before a fault of timing is taken to be over. After a new start, only those count whose step
 * differs from the first by this much, or by half. */
enum { PROBATION_FRAMES = 10 };
#define TELLING_STEP_PX 4.0F
#define RESTING_STEP_PX 0.5F

/* With fewer, as in dim light, the right camera only seems to be out of its place. */
enum { LEAST_PLACING_POINTS = 50 };

/* Of the usual share of followed points with a match. */
#define SUSPECT_SHARE 0.7
#define RESTORED_SHARE 0.9

#define UNPROVED_SCALE_ERROR 0.6

/* In steps. A camera that drops a frame is a whole one out. Less is the change of speed since the depths were
 * measured, so the fault was there then. */
#define LEAST_WHOLE_LEAD 0.7

/* A left camera that is this far from its prediction may be the one at fault. */
#define LEAST_MISS_PX 2.0

/* A camera has stalled if it misses its prediction by this many times its own step. */
#define STALL_FACTOR 8
#define LEAST_STEP_PX 0.05

void stereo_health_start(stereo_health *health) {
    health->usual_share = 0.8;
    health->were_corners_good = health->was_left_late = false;
    health->crops.judged = (rig_error){0};
    health->verdict = (setup_verdict){.is_certain = false};
    health->fault.code = NULL;
    health->probation = (probation){0};
    health->failed_surveys = health->certain_surveys = health->frames_to_wait = health->surveys_to_clear = 0;
}

static double matched_share(const pose_candidate *candidate) {
    int matched = 0;
    for (int i = 0; i < candidate->observations.count; i++)
        matched += candidate->seen[i].disparity_variance > 0;
    return (double)matched / candidate->observations.count;
}

static bool turn_is_correctable(const stereo_health *health, const rig_error *change) {
    bool is_correctable = health->self_calibrates && !fault_is(health, FINDING_SWAPPED);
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

/* `before` is the left camera's motion without this step. */
static suspects suspects_find(const stereo_health *health, const scene_frame *frame, const pose *step,
                              const pose *before) {
    const pose_candidate *left = health->left->best, *right = health->right.best;
    const rig *rig = health->left->rig;
    if (!right || !frame->is_prediction_measured)
        return (suspects){false, false};
    pose beside = right_from_left(rig, health->left->rig_error),
         predicted = pose_multiply(&beside, &frame->predicted->mean);
    double left_px = pose_candidate_shift_px(left, &left->fit.motion, &frame->predicted->mean),
           right_px = pose_candidate_shift_px(right, &right->fit.motion, &predicted),
           step_px = pose_candidate_shift_px(left, step, &POSE_IDENTITY);
    /* Where the rig turns back, a right camera that stalls is nearer to the prediction than a sound left. */
    pose right_before = pose_multiply(&beside, before);
    double right_step_px = pose_candidate_shift_px(right, &right->fit.motion, &right_before);
    bool has_right_stalled = right_px > STALL_FACTOR * fmax(right_step_px, LEAST_STEP_PX);
    return (suspects){left_px > fmax(LEAST_MISS_PX, STALL_FACTOR * step_px),
                      left_px > fmax(LEAST_MISS_PX, 2 * right_px) && !has_right_stalled};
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
    } else if (verdict->state == RIGHT_TURNED && !fault_is(health, FINDING_OUT_OF_STEP) &&
               !health->probation.has_restarted && !turn_is_correctable(health, &verdict->turn)) {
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

/* The first verdicts may be unclear, so the blame can still pass to a left camera that has been suspected.
 * That includes an earlier fault, since one seems to end whenever the rig is slow. */
static void fault_blame(stereo_health *health, const right_verdict *verdict, suspects suspects) {
    if (!health->fault.code) {
        bool blames_left =
            suspects.has_left_stalled || (suspects.has_left_jumped && verdict->state != RIGHT_TURNED);
        health->faulty_side = blames_left ? LEFT : RIGHT;
        health->was_left_late |= suspects.has_left_stalled || suspects.has_left_jumped;
        health->faulty_frames = 0;
    }
    if (verdict->state != RIGHT_OUT_OF_STEP || health->faulty_frames > DRIFT_FRAMES)
        return;
    if (health->was_left_late && verdict->lead > 0)
        health->faulty_side = LEFT;
    health->was_left_late = health->faulty_side == LEFT;
    if (fabs(verdict->lead) < LEAST_WHOLE_LEAD)
        health->sound_frames = 0;
}

/* A wrong lens can pass for cameras that are out of step, but does so from the start, and never makes the
 * left one break away. */
static void probation_renew(stereo_health *health) {
    probation *probation = &health->probation;
    if (probation->frames == 0 && health->sound_frames < PROVING_FRAMES && health->faulty_side != LEFT)
        return;
    if (probation->frames == 0)
        probation->sound_rig = *health->rig_filter;
    probation->frames = PROBATION_FRAMES;
}

/* Leaves out the side that is at fault. */
static bool fault_contain(stereo_health *health, const right_verdict *verdict, suspects suspects,
                          double period_s, error *error) {
    fault_blame(health, verdict, suspects);
    if (!fault_look_for_swap(health, error))
        return false;
    if (fault_is(health, FINDING_SWAPPED))
        health->faulty_side = SIDES;
    else
        fault_describe(health, verdict, period_s);
    if (fault_is(health, FINDING_OUT_OF_STEP) && health->faulty_frames > DRIFT_FRAMES)
        probation_renew(health);
    if (health->faulty_side != RIGHT) {
        health->left->best = NULL;
        return true;
    }
    health->left->ignores_right = true;
    return pose_tracker_repeat(health->left, error);
}

static void stereo_health_note_sound(stereo_health *health, double share, double gain) {
    health->usual_share += gain * (share - health->usual_share);
    health->sound_frames =
        health->probation.frames > 0 ? 0 : int_min(health->sound_frames + 1, PROVING_FRAMES);
}

/* Depths from a pair that is out of step fit every later pair that has the same step, so only another proves
 * them. At rest, they are right. */
static void probation_serve(stereo_health *health, const pose *step) {
    probation *probation = &health->probation;
    const pose_candidate *left = health->left->best;
    if (probation->has_restarted && probation->first_step_px == 0) {
        probation->first_step = *step;
        probation->first_step_px = pose_candidate_shift_px(left, step, &POSE_IDENTITY);
        probation->has_restarted = probation->first_step_px > RESTING_STEP_PX;
    }
    if (probation->frames > 0 && !health->fault.code)
        probation->frames -=
            !probation->has_restarted || pose_candidate_shift_px(left, step, &probation->first_step) >
                                             fminf(TELLING_STEP_PX, probation->first_step_px / 2);
    probation->has_restarted &= probation->frames > 0;
    health->left->doubts_right |= probation->frames > 0;
}

bool stereo_health_judge_matches(stereo_health *health, const scene_frame *frame, const pose *step,
                                 double period_s, error *error) {
    pose_tracker *left = health->left, *right = &health->right;
    double share = matched_share(left->best);
    probation_serve(health, step);
    if (share > SUSPECT_SHARE * health->usual_share && !health->fault.code) {
        stereo_health_note_sound(health, share, 0.05);
        return true;
    }
    pose motion = left->best->fit.motion, back = pose_inverse(step), before = pose_multiply(&back, &motion);
    const pose guesses[] = {motion, before, pose_multiply(step, &motion), frame->predicted->mean};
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
    suspects suspects = suspects_find(health, frame, step, &before);
    if (verdict.state == RIGHT_TURNED && !suspects.has_left_stalled &&
        turn_is_credible(health, &verdict.turn) && turn_is_correctable(health, &verdict.turn))
        return turn_correct(health, &verdict.turn, error);
    return fault_contain(health, &verdict, suspects, period_s, error);
}

double stereo_health_scale_error(const stereo_health *health) {
    bool is_early = fault_is(health, FINDING_OUT_OF_STEP) && health->sound_frames < PROVING_FRAMES;
    return is_early || health->probation.has_restarted ? UNPROVED_SCALE_ERROR : 0;
}
