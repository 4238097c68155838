#include "odometry/health/right_view.h"

#include "odometry/health/rig_fit.h"

/* Less than this is within what the fit and the rig's filter take up by themselves. */
#define LEAST_DEVIATION_PX 0.8

/* A cause explains a deviation if it leaves less than this share of it. */
#define EXPLAINED 0.35

#define MOST_LEAD 5 /* steps */

pose right_from_left(const rig *rig, const rig_error *error) {
    rig_error whole = rig_error_as_turn(error);
    for (int k = 0; k < 3; k++)
        whole.terms[k] += error->lag_turn[k];
    twist angles = {{0, 0, 0, whole.terms[RIG_PITCH], whole.terms[RIG_YAW], whole.terms[RIG_ROLL]}};
    pose turn = pose_exp(&angles, 1 / rig->fx);
    pose beside = {.rotation = ROTATION_IDENTITY};
    for (int k = 0; k < 3; k++)
        beside.translation[k] = rig->baseline_m * (error->lag_shift[k] - (k == 0));
    return pose_multiply(&turn, &beside);
}

bool right_view_search(pose_tracker *right, const pose_tracker *left, const pose *guesses, int guess_count,
                       error *error) {
    pose beside = right_from_left(left->rig, left->rig_error);
    pose_tracker_begin(right, left->lane, left->seed);
    right->shutter = left->shutter;
    right->shutter.history = &right->history;
    right->history = left->history;
    velocity_history_move(&right->history, &beside);
    for (int i = 0; i < guess_count && !(right->best && 2 * right->best->fit.inliers > right->best->in_view);
         i++) {
        pose guess = pose_multiply(&beside, &guesses[i]);
        if (!pose_tracker_try(right, &guess, true, error))
            return false;
    }
    return true;
}

static double deviation_left_px(const pose_candidate *right, const pose *expected, const twist *cause,
                                double factor) {
    pose change = pose_exp(cause, factor), explained = pose_multiply(&change, expected);
    return pose_candidate_shift_px(right, &right->fit.motion, &explained);
}

right_verdict right_view_judge(const pose_candidate *right, const pose_tracker *left, const pose *step) {
    const rig *rig = left->rig;
    double inverse_depth = pose_candidate_inverse_depth(right, rig);
    pose beside = right_from_left(rig, left->rig_error),
         expected = pose_multiply(&beside, &left->best->fit.motion);
    pose back = pose_inverse(&expected), deviation = pose_multiply(&right->fit.motion, &back);
    uncertain_pose own_step = uncertain_pose_in_frame(&beside, &(uncertain_pose){.mean = *step});
    twist off = twist_in_pixels(&deviation, rig, inverse_depth),
          moved = twist_in_pixels(&own_step.mean, rig, inverse_depth);
    double lead = twist_dot(&off, &moved) / (twist_dot(&moved, &moved) + 1e-9);
    double deviation_px = pose_candidate_shift_px(right, &right->fit.motion, &expected);
    if (deviation_px < LEAST_DEVIATION_PX)
        return (right_verdict){.state = RIGHT_IN_PLACE};
    /* The fit cannot well tell a small shift from a turn, so what it took for one is added back. */
    twist way = pose_log(&own_step.mean),
          turn = {{0, 0, 0, off.at[3] - off.at[1], off.at[4] + off.at[0], off.at[5]}};
    double after_turn_px = deviation_left_px(right, &expected, &turn, 1 / rig->fx);
    if (fabs(lead) < MOST_LEAD &&
        deviation_left_px(right, &expected, &way, lead) <
            fmin(EXPLAINED * deviation_px, 2 * after_turn_px + LEAST_DEVIATION_PX / 2))
        return (right_verdict){RIGHT_OUT_OF_STEP, .lead = lead};
    if (after_turn_px > fmax(EXPLAINED * deviation_px, LEAST_DEVIATION_PX / 2))
        return (right_verdict){.state = RIGHT_ELSEWHERE};
    return (right_verdict){
        RIGHT_TURNED,
        .turn.terms = {
            [RIG_PITCH] = (float)turn.at[3], [RIG_YAW] = (float)turn.at[4], [RIG_ROLL] = (float)turn.at[5]}};
}
