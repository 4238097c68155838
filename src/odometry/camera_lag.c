#include "odometry/camera_lag.h"

#include "base/maths.h"
#include "odometry/health/findings.h"
#include "odometry/matrix.h"

#define MEMORY 0.995

/* Shares of the changes seen that the lag explains. On real rigs with a trigger, a few frames have given over
 * 0.6, and many 0.03. With a lag it is over 0.9, or 0.15 if the rig vibrates. The last two are shares times
 * the number of frames that they rest on, since any one may have been a knock. */
#define LEAST_SHARE 0.1
#define SUGGESTIVE_SHARE_FRAMES 1.3
#define CLEAR_SHARE_FRAMES 3.3

#define LEAST_EXPLAINED_PX2 0.004
#define LEAST_LAG_S 0.0005
#define REPORTED_LAG_S 0.001
#define LONGEST_LAG_S 0.15

/* A lag in force stays while the evidence is this much of what it took. */
#define KEEPING_FACTOR 0.4

void camera_lag_apply(const camera_lag *lag, const twist *velocity, const rig *rig, rig_error *error) {
    for (int k = 0; k < 3; k++)
        error->lag_shift[k] = (float)(lag->lag_s * velocity->at[k] / rig->baseline_m);
    error->lag_turn[RIG_PITCH] = (float)(lag->lag_s * rig->fx * velocity->at[3]);
    error->lag_turn[RIG_YAW] = (float)(lag->lag_s * rig->fx * velocity->at[4]);
    error->lag_turn[RIG_ROLL] = (float)(lag->lag_s * rig->fx * velocity->at[5]);
}

/* What a shift of one baseline passes for. */
static double turn_by_shift(const lag_frame *frame) {
    return frame->disparity_px / (1 + MEAN_X_SQUARED);
}

/* For a second of lag. */
static apparent_turn turn_of_velocity(const twist *velocity, const lag_frame *frame) {
    double by_speed = turn_by_shift(frame) / frame->rig->baseline_m;
    return (apparent_turn){frame->rig->fx * velocity->at[3] - by_speed * velocity->at[1],
                           frame->rig->fx * velocity->at[4] + by_speed * velocity->at[0]};
}

static apparent_turn turn_of_error(const rig_error *error, const lag_frame *frame) {
    const float *terms = error->terms, *turn = error->lag_turn, *shift = error->lag_shift;
    return (apparent_turn){terms[RIG_PITCH] + turn[RIG_PITCH] - terms[RIG_ROW_OFFSET] -
                               turn_by_shift(frame) * shift[1],
                           terms[RIG_YAW] + turn[RIG_YAW] - terms[RIG_OFFSET] / (1 + MEAN_X_SQUARED) +
                               turn_by_shift(frame) * shift[0]};
}

static double turns_dot(apparent_turn a, apparent_turn b) {
    return a.pitch * b.pitch + a.yaw * b.yaw;
}

void camera_lag_skip(camera_lag *lag) {
    lag->frames = 0;
}

static void camera_lag_add_change(camera_lag *lag, const lag_frame *frame) {
    twist change;
    for (int k = 0; k < 6; k++)
        change.at[k] = frame->velocities.at_start.at[k] - lag->velocity_before.at[k];
    apparent_turn expected = turn_of_velocity(&change, frame),
                  seen = {lag->last_turn.pitch - lag->turn_before.pitch,
                          lag->last_turn.yaw - lag->turn_before.yaw};
    lag->expected_squares = MEMORY * lag->expected_squares + turns_dot(expected, expected);
    lag->products = MEMORY * lag->products + turns_dot(expected, seen);
    lag->seen_squares = MEMORY * lag->seen_squares + turns_dot(seen, seen);
    lag->largest_product = fmax(MEMORY * lag->largest_product, fabs(turns_dot(expected, seen)));
}

void camera_lag_note(camera_lag *lag, const lag_frame *frame, const fit *fit, const rig_evidence *evidence,
                     const rig_error *assumed) {
    double rows[2] = {evidence->row_rhs[0], evidence->row_rhs[1]};
    if (!matrix_solve(evidence->row_information[0], 2, rows, 1)) {
        camera_lag_skip(lag);
        return;
    }
    if (lag->frames == 2)
        camera_lag_add_change(lag, frame);
    lag->frames += lag->frames < 2;
    lag->velocity_before = frame->velocities.at_start;
    lag->turn_before = lag->last_turn;
    lag->last_turn = turn_of_error(assumed, frame);
    lag->last_turn.pitch += rows[RIG_PITCH];
    lag->last_turn.yaw += lag->reference_yaw + fit_yaw_change_px(fit);
}

/* The lag that the frames show, if the evidence is that strong, or else 0. */
static double lag_shown_s(const camera_lag *lag, double share_frames) {
    if (!(lag->largest_product > 0 && lag->expected_squares > 0 && lag->seen_squares > 0))
        return 0;
    bool is_in_force = lag->lag_s != 0;
    double lag_s = lag->products / lag->expected_squares, explained_px2 = lag_s * lag->products,
           share = explained_px2 / lag->seen_squares / (is_in_force ? KEEPING_FACTOR : 1),
           frames = fabs(lag->products) / lag->largest_product;
    bool is_explained = share > LEAST_SHARE && share * frames > share_frames &&
                        fabs(lag_s)<LONGEST_LAG_S, is_large = explained_px2> LEAST_EXPLAINED_PX2 &&
                        fabs(lag_s) > LEAST_LAG_S;
    return is_explained && (is_in_force || is_large) ? lag_s : 0;
}

double camera_lag_doubt(const camera_lag *lag, const lag_frame *frame) {
    double missed_s = lag_shown_s(lag, SUGGESTIVE_SHARE_FRAMES) - lag->lag_s;
    return maths_square(missed_s * turn_of_velocity(&frame->velocities.at_end, frame).yaw) +
           maths_square(lag->lag_s * frame->rig->fx) * frame->velocities.rate_variance[1];
}

bool camera_lag_is_outdated(const camera_lag *lag) {
    return fabs(lag_shown_s(lag, CLEAR_SHARE_FRAMES) - lag->lag_s) > fabs(lag->lag_s) / 2;
}

void camera_lag_adopt(camera_lag *lag, const lag_frame *frame, rig_filter *filter) {
    double change_s = lag_shown_s(lag, CLEAR_SHARE_FRAMES) - lag->lag_s;
    if (camera_lag_is_outdated(lag)) {
        rig_filter_doubt_lens(filter);
        camera_lag_skip(lag); /* the rows' fit changes with what is assumed */
    }
    if (change_s != 0) {
        const twist *velocity = &frame->velocities.at_end;
        apparent_turn turn = turn_of_velocity(velocity, frame);
        rig_filter_hand_over(filter, (double[]){[RIG_PITCH] = change_s * turn.pitch,
                                                [RIG_ROLL] = change_s * frame->rig->fx * velocity->at[5],
                                                [RIG_YAW] = change_s * turn.yaw});
        lag->lag_s += change_s;
        camera_lag_apply(lag, velocity, frame->rig, &filter->in_force);
    }
    lag->reference_yaw = lag->last_turn.yaw - turn_of_error(&filter->in_force, frame).yaw;
}

void camera_lag_report(const camera_lag *lag, pose_estimate *pose) {
    if (fabs(lag->lag_s) < REPORTED_LAG_S)
        return;
    finding *added =
        findings_add(pose, FINDING_OUT_OF_STEP,
                     "the right image is taken about %.0f ms %s the left. This is corrected for the pose, "
                     "but not for tracks, stereo points or depth; trigger both cameras together",
                     1e3 * fabs(lag->lag_s), lag->lag_s > 0 ? "after" : "before");
    if (added)
        added->is_corrected = true;
}
