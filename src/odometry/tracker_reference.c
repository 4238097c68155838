#include "odometry/tracker_state.h"

/* While lost, a frame with far fewer or weaker corners than the reference is more likely a bad image than a
 * new place, for this long. */
#define KEEP_REFERENCE_S 0.7

/* Whether the corners of a lost frame can take the place of the reference frame's points. */
static bool tracker_can_start_again(const tracker *tracker) {
    const track_table *tracks = &tracker->tracks;
    return tracks->renewed.count >= LEAST_REFERENCE_POINTS &&
           (tracker->lost_s >= KEEP_REFERENCE_S || tracker->health.scene.is_reference_spoilt ||
            2 * landmarks_strength(&tracks->renewed) >= landmarks_strength(&tracks->landmarks));
}

void tracker_move_reference(tracker *tracker, frame_role role) {
    path_set_reference(&tracker->path);
    scene_health_note_reference(&tracker->health.scene);
    tracker->located = tracker->path.motion;
    tracker->standing = POSE_IDENTITY;
    tracker->lost_s = 0;
    tracker->roles.reference_inliers = 0;
    tracker->has_stale_depths = tracker->pose_tracker.ignores_right;
    tracker->pose_tracker.doubts_right = tracker->health.stereo.probation.frames > 0;
    if (role != FRAME_KEYFRAME)
        return;
    tracker->results.pose.is_keyframe = true;
    tracker->results.keyframe_number = tracker->keyframe_count++;
    path_set_keyframe(&tracker->path, &tracker->rig, tracker->results.keyframe_covariance);
}

/* The last `added` of the renewed points are new. */
static void tracker_switch_points(tracker *tracker, int added) {
    track_table *tracks = &tracker->tracks;
    track_table_start(tracks, added, &tracker->rig_filter.in_force, &tracker->results.tracks);
    track_table_switch(tracks);
    if (tracker->results.pose.is_keyframe)
        tracker->roles = (role_history){.keyframe_points = tracks->landmarks.count};
}

static bool tracker_keep_image(tracker *tracker, int lane, error *error) {
    return compute_keep_reference(tracker->compute, lane, NULL, 0, NULL, error);
}

bool tracker_start_reference(tracker *tracker, const tracker_frame *frame, error *error) {
    tracker->has_started_reference = true;
    tracker->kept_points = NULL;
    if (tracker->pose_tracker.ignores_right)
        return true;
    tracker->kept_points =
        corner_detector_plan(tracker->corner_detector, tracker->pose_tracker.best, &tracker->fitted_error);
    return corner_detector_start_reference(tracker->corner_detector, tracker->compute, frame->lane, error);
}

bool tracker_renew_points(tracker *tracker, const tracker_frame *frame, error *error) {
    track_table *tracks = &tracker->tracks;
    track_table_renew(tracks, tracker->pose_tracker.best, tracker->kept_points,
                      &tracker->rig_filter.in_force);
    corner_detector *detector = tracker->corner_detector;
    bool adds_corners = !tracker->pose_tracker.ignores_right;
    if (!(adds_corners ? corner_detector_finish_reference(detector, tracker->compute, frame->lane, error)
                       : tracker_keep_image(tracker, frame->lane, error)))
        return false;
    tracker_switch_points(
        tracker, adds_corners ? corner_detector_take(detector, &tracks->renewed, tracks->matches) : 0);
    return true;
}

/* Finds corners all over a lost frame, and judges their stereo matches. */
static bool tracker_judge_corners(tracker *tracker, int lane, corner_verdict *verdict, error *error) {
    *verdict = tracker->pose_tracker.ignores_right ? CORNERS_BAD : CORNERS_TO_FIND_AGAIN;
    for (bool is_second_try = false; *verdict == CORNERS_TO_FIND_AGAIN; is_second_try = true) {
        corner_counts counts;
        corner_detector_plan(tracker->corner_detector, NULL, &tracker->rig_filter.in_force);
        if (!corner_detector_search(tracker->corner_detector, tracker->compute, lane, &counts, error))
            return false;
        if (tracker->rig.has_depth)
            *verdict = CORNERS_GOOD;
        else if (!stereo_health_judge_corners(&tracker->health.stereo, &counts, is_second_try, verdict,
                                              error))
            return false;
        if (*verdict == CORNERS_GOOD && !tracker->rig.has_depth)
            corner_detector_drop_chance_matches(tracker->corner_detector, &counts);
    }
    return true;
}

bool tracker_start_again(tracker *tracker, const tracker_frame *frame, bool uses_imu, error *error) {
    track_table *tracks = &tracker->tracks;
    corner_verdict verdict;
    if (!tracker_judge_corners(tracker, frame->lane, &verdict, error))
        return false;
    tracks->renewed.count = 0;
    int added = verdict == CORNERS_GOOD
                    ? corner_detector_take(tracker->corner_detector, &tracks->renewed, tracks->matches)
                    : 0;
    if (!tracker_can_start_again(tracker))
        return true;
    /* A good image that shows nothing of the reference is a sign that constant velocity has failed too. */
    if (tracks->landmarks.count > 0 && !uses_imu) {
        matrix6 unknown = motion_model_ignorance();
        path_widen(&tracker->path, &unknown);
    }
    velocity_history_clear(&tracker->pose_tracker.history);
    tracker_move_reference(tracker, FRAME_KEYFRAME);
    tracker_switch_points(tracker, added);
    return tracker_keep_image(tracker, frame->lane, error);
}
