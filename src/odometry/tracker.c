#include "odometry/tracker.h"

#include <stdlib.h>

#include "base/memory.h"
#include "odometry/health/findings.h"
#include "odometry/step_doubt.h"
#include "odometry/tracker_state.h"

tracker *tracker_open(compute *compute, const rig *rig, int max_points, bool self_calibrates, error *error) {
    tracker *tracker = memory_zeroed(1, sizeof *tracker);
    tracker->compute = tracker->pose_tracker.compute = compute;
    tracker->rig = *rig;
    tracker->left_from_rectified = path_left_from_rectified(rig);
    tracker->pose_tracker.rig = tracker->tracks.rig = &tracker->rig;
    tracker->pose_tracker.landmarks = &tracker->tracks.landmarks;
    tracker->pose_tracker.rig_error = &tracker->rig_filter.in_force;
    self_calibrates &= !rig->has_depth; /* a virtual camera cannot turn */
    tracker->self_calibrates = self_calibrates;
    health_open(&tracker->health, &tracker->pose_tracker, &tracker->rig_filter, self_calibrates);
    tracker->corner_detector =
        corner_detector_open(&tracker->rig, max_points, &tracker->health.scene.fixed_pattern.excluded);
    if (rig->imu.is_present)
        tracker->inertial = inertial_open(&tracker->rig, &tracker->left_from_rectified, error);
    if ((tracker->inertial || !rig->imu.is_present) &&
        relocaliser_open(compute, &tracker->relocaliser, error))
        return tracker;
    tracker_close(tracker);
    return NULL;
}

void tracker_close(tracker *tracker) {
    if (!tracker)
        return;
    inertial_close(tracker->inertial);
    relocaliser_close(tracker->relocaliser);
    corner_detector_close(tracker->corner_detector);
    free(tracker);
}

static void tracker_start_segment(tracker *tracker) {
    path_start(&tracker->path);
    rig_filter_start(&tracker->rig_filter);
    tracker->lag = (camera_lag){0};
    body_start(&tracker->body, &tracker->rig, &tracker->left_from_rectified);
    tracker->pose_tracker.history = (velocity_history){0};
    /* RGB-D cameras take their images with a colour sensor, which nearly always rolls. */
    tracker->pose_tracker.shutter =
        (rolling_shutter){&tracker->pose_tracker.history, .is_expected = tracker->rig.has_depth};
    motion_splitter_start(&tracker->pose_tracker.splitter);
    tracker->motion_model = (motion_model){0};
    tracker->period_s = 0.05;
    tracker->located = tracker->path.motion;
    tracker->lost_s = 0;
    tracker->inlier_share = 1;
    tracker->miss_px = tracker->moved_s = INFINITY;
    tracker->inverse_depth = tracker->model_error = 0;
    tracker->tracks.landmarks.count = 0;
}

static void tracker_publish(tracker *tracker, const inertial_estimate *imu, bool is_first) {
    pose_estimate *pose = &tracker->results.pose;
    path_publish(&tracker->path, &tracker->rig, pose);
    body_update(&tracker->body, is_first ? NULL : &tracker->path.step, tracker->period_s, imu, &pose->body);
    const float *terms = tracker->rig_filter.in_force.terms;
    pose->right_rotation[0] = terms[RIG_PITCH] / tracker->rig.fx;
    pose->right_rotation[1] = (terms[RIG_YAW] + tracker->knock_px) / tracker->rig.fx;
    pose->right_rotation[2] = terms[RIG_ROLL] / tracker->rig.fx;
    pose->disparity_offset_px = terms[RIG_OFFSET];
    lens_error_publish(tracker->rig_filter.in_force.lens, &tracker->rig, pose->lens_error);
    /* The first frame is the origin, so its pose is no prediction. */
    if (is_first && pose->is_keyframe) {
        pose->is_lost = false;
        pose->inliers = tracker->results.tracks.count;
    }
    health_end_frame(&tracker->health, pose);
    camera_lag_report(&tracker->lag, pose);
    if (imu && imu->finding[0])
        findings_add(pose, FINDING_IMU, "%s", imu->finding);
}

static void tracker_doubt_shared_errors(tracker *tracker, const inertial_estimate *imu) {
    const pose_candidate *best = tracker->pose_tracker.best;
    if (imu)
        path_doubt_scale(&tracker->path, imu->scale_error);
    if (tracker->rig.has_depth)
        step_doubt_rgbd(&tracker->path, &best->fit, tracker->inverse_depth,
                        tracker->health.depth.registration.verdict.fails);
    if (best && (tracker->rig.has_depth || best->fit.inliers < FEW_INLIERS))
        step_doubt_narrow_view(&tracker->path, &best->fit, &best->observations, tracker->inverse_depth);
}

const motion_results *tracker_find_pose(tracker *tracker, const tracker_frame *frame, error *error) {
    motion_results *results = &tracker->results;
    bool is_first = tracker->tracks.frame_count++ == 0 || frame->segment != results->pose.segment;
    const inertial_estimate *imu =
        tracker->inertial ? inertial_begin_frame(tracker->inertial, frame, is_first) : NULL;
    results->pose = (pose_estimate){.segment = frame->segment, .is_lost = true};
    results->tracks.count = 0;
    tracker->knock_px = 0;
    tracker->is_becoming_reference = tracker->has_started_reference = false;
    prediction made = {.has_imu = false};
    if (is_first)
        tracker_start_segment(tracker);
    else
        made = tracker_predict(tracker, frame, imu);
    tracker->time_ns = frame->time_ns;
    velocity_history_begin_frame(&tracker->pose_tracker.history, &tracker->located.mean, tracker->lost_s,
                                 tracker->motion_model.period_s);
    pose_tracker_begin(&tracker->pose_tracker, frame->lane, frame->index);
    tracker->pose_tracker.vibration_px =
        tracker_may_calibrate(tracker) ? rig_filter_vibration_px(&tracker->rig_filter) : 0;
    if (!is_first && !tracker_start_search(tracker, &made, error))
        return NULL;
    motion_sign motion = !made.is_moving ? MOTION_NONE : made.uses_imu ? MOTION_BY_IMU : MOTION_BY_SPEED;
    health_begin_frame(&tracker->health, frame->pair, is_first, motion, tracker->period_s, &results->pose);

    frame_role role = FRAME_KEYFRAME;
    if (!is_first && !tracker_follow(tracker, frame, &made, &role, error))
        return NULL;
    if (!results->pose.is_lost)
        tracker_doubt_shared_errors(tracker, imu);
    if (tracker->is_becoming_reference)
        tracker_move_reference(tracker, role);
    else if (role != FRAME_PLAIN && !tracker->health.keeps_reference &&
             !tracker_start_again(tracker, frame, made.uses_imu, error))
        return NULL;
    tracker->is_located = !results->pose.is_lost;
    tracker_publish(tracker, imu, is_first);
    return results;
}

bool tracker_finish_tracks(tracker *tracker, const tracker_frame *frame, error *error) {
    motion_results *results = &tracker->results;
    if (!scene_health_look_again(&tracker->health.scene, &tracker->pose_tracker, error))
        return false;
    if (tracker->is_becoming_reference && !tracker->has_started_reference &&
        !tracker_start_reference(tracker, frame, error))
        return false;
    if (tracker->inertial)
        inertial_end_frame(tracker->inertial, tracker->is_located || results->pose.is_keyframe,
                           tracker->is_located ? &tracker->seen_step : NULL);
    if (tracker->pose_tracker.best) {
        velocity_history_add(&tracker->pose_tracker.history, &tracker->pose_tracker.best->fit.motion,
                             tracker->is_becoming_reference);
        track_table_accept(&tracker->tracks, tracker->pose_tracker.best, &results->tracks);
    }
    return !tracker->is_becoming_reference || tracker_renew_points(tracker, frame, error);
}

void tracker_keep_keyframe(tracker *tracker, const image pair[SIDES], const pair_results *results) {
    relocaliser_set_keyframe(tracker->relocaliser, pair, results);
}

const finding *tracker_setup_fault(const tracker *tracker) {
    return health_setup_fault(&tracker->health, &tracker->results.pose);
}

const survey *tracker_survey(const tracker *tracker) {
    return &tracker->health.stereo.survey;
}

const image_grid *tracker_fixed_pattern(const tracker *tracker) {
    return &tracker->health.scene.fixed_pattern.excluded;
}
