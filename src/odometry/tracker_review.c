#include "odometry/tracker_state.h"

/* For this long after standing still, a camera may only seem to have started. */
#define STARTING_S 1.5

/* Past this error of the predicted lag, the right image is searched again. */
#define REALIGNED_PX 0.5F

static void tracker_leave_object(tracker *tracker, const prediction *made) {
    if (tracker->pose_tracker.best)
        pose_tracker_leave_object(&tracker->pose_tracker, &tracker->rig_filter, &made->guesses[0],
                                  tracker->moved_s < STARTING_S ? &tracker->standing : NULL);
}

void tracker_apply_lag(tracker *tracker, const pose *motion) {
    if (tracker->lag.lag_s == 0)
        return;
    velocities velocities = velocities_at(&tracker->pose_tracker.history, motion);
    camera_lag_apply(&tracker->lag, &velocities.at_end, &tracker->rig, &tracker->rig_filter.in_force);
}

/* The search has allowed for the lag at the predicted velocity. */
static bool tracker_correct_lag(tracker *tracker, error *error) {
    pose_tracker *pose_tracker = &tracker->pose_tracker;
    if (tracker->lag.lag_s == 0 || !pose_tracker->best)
        return true;
    rig_error predicted = tracker->rig_filter.in_force;
    tracker_apply_lag(tracker, &pose_tracker->best->fit.motion);
    for (int k = 0; k < 3; k++) {
        if (fabsf(tracker->rig_filter.in_force.lag_turn[k] - predicted.lag_turn[k]) > REALIGNED_PX)
            return pose_tracker_repeat(pose_tracker, error);
    }
    pose_tracker_refit(pose_tracker);
    return true;
}

bool tracker_review(tracker *tracker, const prediction *made, error *error) {
    pose_tracker *pose_tracker = &tracker->pose_tracker;
    if (!tracker_correct_lag(tracker, error))
        return false;
    tracker_leave_object(tracker, made);
    const pose_candidate *best = pose_tracker->best;
    if (!best || !(tracker->self_calibrates || tracker->rig.has_depth) ||
        !rolling_shutter_review(&pose_tracker->shutter, &best->observations, &best->fit, &best->skew))
        return true;
    rig_filter_doubt_lens(&tracker->rig_filter);
    if (!pose_tracker_repeat(pose_tracker, error))
        return false;
    tracker_leave_object(tracker, made);
    return true;
}
