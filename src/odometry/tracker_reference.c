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

static void tracker_set_keyframe(tracker *tracker) {
    tracker->roles = (role_history){.keyframe_points = tracker->tracks.landmarks.count};
    tracker->results.pose.is_keyframe = true;
    tracker->results.keyframe_number = tracker->keyframe_count++;
    path_set_keyframe(&tracker->path, &tracker->rig, tracker->results.keyframe_covariance);
}

/* Adds corners to the renewed points, unless the stereo matches cannot be trusted. Returns how many, or -1 if
 * the device fails. */
static int tracker_add_corners(tracker *tracker, int lane, error *error) {
    landmarks *renewed = &tracker->tracks.renewed;
    corner_verdict verdict = tracker->pose_tracker.ignores_right ? CORNERS_BAD : CORNERS_TO_FIND_AGAIN;
    for (bool is_second_try = false; verdict == CORNERS_TO_FIND_AGAIN; is_second_try = true) {
        corner_counts counts;
        verdict = CORNERS_GOOD;
        if (!tracker->pose_tracker.best)
            corner_detector_plan(tracker->corner_detector, NULL);
        if (!corner_detector_search(tracker->corner_detector, tracker->compute, lane, &counts, error) ||
            (!tracker->pose_tracker.best &&
             !stereo_health_judge_corners(&tracker->health.stereo, counts.found, counts.matched,
                                          is_second_try, &verdict, error)))
            return -1;
    }
    return verdict == CORNERS_GOOD
               ? corner_detector_take(tracker->corner_detector, renewed, tracker->tracks.matches)
               : 0;
}

bool tracker_start_reference(tracker *tracker, const tracker_frame *frame, error *error) {
    tracker->kept_points = NULL;
    if (tracker->pose_tracker.ignores_right)
        return true;
    tracker->kept_points = corner_detector_plan(tracker->corner_detector, tracker->pose_tracker.best);
    return corner_detector_start_reference(tracker->corner_detector, tracker->compute, frame->lane, error);
}

bool tracker_renew_reference(tracker *tracker, const tracker_frame *frame, frame_role role, bool uses_imu,
                             error *error) {
    const pose_candidate *candidate = tracker->pose_tracker.best;
    track_table *tracks = &tracker->tracks;
    const rig_error *rig_error = &tracker->rig_filter.in_force;
    track_table_renew(tracks, candidate, tracker->kept_points, rig_error);
    int added = tracker_add_corners(tracker, frame->lane, error);
    if (added < 0 || (!candidate && !tracker_can_start_again(tracker)))
        return added >= 0;
    /* A good image that shows nothing of the reference is a sign that constant velocity has failed too. */
    if (!candidate && tracks->landmarks.count > 0 && !uses_imu) {
        matrix6 unknown = motion_model_ignorance();
        path_widen(&tracker->path, &unknown);
    }
    track_table_start(tracks, added, rig_error, &tracker->results.tracks);
    track_table_switch(tracks);
    path_set_reference(&tracker->path);
    scene_health_note_reference(&tracker->health.scene);
    tracker->located = tracker->path.motion;
    tracker->lost_s = 0;
    tracker->roles.reference_inliers = 0;
    tracker->has_stale_depths = tracker->pose_tracker.ignores_right;
    if (role == FRAME_KEYFRAME)
        tracker_set_keyframe(tracker);
    return compute_keep_reference(tracker->compute, frame->lane, error);
}
