#include "odometry/camera_lag.h"

#include "base/maths.h"
#include "odometry/health/findings.h"
#include "odometry/matrix.h"

#define LASTING_MEMORY 0.995
#define RECENT_MEMORY 0.85

/* Of the frames that were fitted with a lag that was far out. Their velocities were wrong. */
#define UNCORRECTED_WEIGHT 0.4

/* The lag has changed if the recent frames' own leaves under this share of what the lasting one does. */
#define CHANGED_SHARE 0.3

/* The share of the changes seen that a lag explains is over 0.9, or 0.15 if the rig vibrates. On real rigs
 * with a trigger it is 0.03 over many frames, but has been over 0.6 for a few, since any one may be a knock.
 * So the evidence is that share times the number of frames that it rests on. */
#define LEAST_SHARE 0.1
#define SUGGESTIVE_SHARE_FRAMES 1.3
#define CLEAR_SHARE_FRAMES 3.3

#define LEAST_EXPLAINED_PX2 0.004
#define LEAST_LAG_S 0.0005
#define REPORTED_LAG_S 0.001
#define LONGEST_LAG_S 0.15

/* A lag in force stays while the evidence is this much of what it took. */
#define KEEPING_FACTOR 0.4

#define PREDICTED_VELOCITY_ERROR 0.25 /* as a share of it */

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

static void sums_fade(lag_sums *sums, double memory) {
    sums->expected_squares *= memory;
    sums->products *= memory;
    sums->seen_squares *= memory;
    sums->largest_product *= memory;
}

static void sums_add(lag_sums *sums, double memory, apparent_turn expected, apparent_turn seen) {
    sums_fade(sums, memory);
    sums->expected_squares += turns_dot(expected, expected);
    sums->products += turns_dot(expected, seen);
    sums->seen_squares += turns_dot(seen, seen);
    sums->largest_product = fmax(sums->largest_product, fabs(turns_dot(expected, seen)));
}

static double sums_lag_s(const lag_sums *sums) {
    return sums->expected_squares > 0 ? sums->products / sums->expected_squares : 0;
}

/* Free-running cameras drift in phase, and slip by whole frames. */
static bool sums_differ(const lag_sums *recent, const lag_sums *lasting) {
    double left_px2 = recent->seen_squares - sums_lag_s(recent) * recent->products,
           more_px2 = recent->expected_squares * maths_square(sums_lag_s(recent) - sums_lag_s(lasting));
    return more_px2 > LEAST_EXPLAINED_PX2 && left_px2 < CHANGED_SHARE * (left_px2 + more_px2);
}

static void camera_lag_add_change(camera_lag *lag, const lag_frame *frame) {
    twist change;
    for (int k = 0; k < 6; k++)
        change.at[k] = frame->velocities.at_start.at[k] - lag->velocity_before.at[k];
    apparent_turn expected = turn_of_velocity(&change, frame),
                  seen = {lag->last_turn.pitch - lag->turn_before.pitch,
                          lag->last_turn.yaw - lag->turn_before.yaw};
    sums_add(&lag->lasting, LASTING_MEMORY, expected, seen);
    sums_add(&lag->recent, RECENT_MEMORY, expected, seen);
    if (lag->lag_s != 0 && sums_differ(&lag->recent, &lag->lasting))
        lag->lasting = lag->recent;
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
    const lag_sums *sums = &lag->lasting;
    if (!(sums->largest_product > 0 && sums->seen_squares > 0))
        return 0;
    bool is_in_force = lag->lag_s != 0;
    double lag_s = sums_lag_s(sums), explained_px2 = lag_s * sums->products,
           share = explained_px2 / sums->seen_squares / (is_in_force ? KEEPING_FACTOR : 1),
           frames = fabs(sums->products) / sums->largest_product;
    bool is_explained = share > LEAST_SHARE && share * frames > share_frames && fabs(lag_s) < LONGEST_LAG_S;
    bool is_large = explained_px2 > LEAST_EXPLAINED_PX2 && fabs(lag_s) > LEAST_LAG_S;
    return is_explained && (is_in_force || is_large) ? lag_s : 0;
}

double camera_lag_doubt(const camera_lag *lag, const lag_frame *frame) {
    double missed_s = fabs(lag_shown_s(lag, SUGGESTIVE_SHARE_FRAMES) - lag->lag_s);
    if (lag->lag_s != 0 && lag->recent.expected_squares * maths_square(lag->lag_s) > LEAST_EXPLAINED_PX2)
        missed_s = fmax(missed_s, fabs(sums_lag_s(&lag->recent) - lag->lag_s));
    return maths_square(missed_s * turn_of_velocity(&frame->velocities.at_end, frame).yaw) +
           maths_square(lag->lag_s * frame->rig->fx) * frame->velocities.rate_variance[1];
}

matrix6 camera_lag_right_covariance(const camera_lag *lag, const twist *velocity) {
    double share = maths_square(PREDICTED_VELOCITY_ERROR * lag->lag_s);
    return matrix6_diagonal(share * maths_dot(velocity->at, velocity->at),
                            share * maths_dot(velocity->at + 3, velocity->at + 3));
}

bool camera_lag_is_likely(const camera_lag *lag) {
    return lag->lag_s != 0 || lag_shown_s(lag, SUGGESTIVE_SHARE_FRAMES) != 0;
}

bool camera_lag_is_outdated(const camera_lag *lag) {
    return fabs(lag_shown_s(lag, CLEAR_SHARE_FRAMES) - lag->lag_s) > fabs(lag->lag_s) / 2;
}

void camera_lag_adopt(camera_lag *lag, const lag_frame *frame, rig_filter *filter) {
    double change_s = lag_shown_s(lag, CLEAR_SHARE_FRAMES) - lag->lag_s;
    if (camera_lag_is_outdated(lag)) {
        rig_filter_doubt_lens(filter);
        camera_lag_skip(lag); /* the rows' fit changes with what is assumed */
        sums_fade(&lag->lasting, UNCORRECTED_WEIGHT);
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
