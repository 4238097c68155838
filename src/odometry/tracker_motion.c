#include "base/clock.h"
#include "base/maths.h"
#include "odometry/fit_analysis.h"
#include "odometry/health/findings.h"
#include "odometry/matrix.h"
#include "odometry/tracker_state.h"

/* A prediction that moves the points by this much shows that the rig is moving. The IMU's may be trusted for
 * less. */
#define MOVING_PX 2.5
#define IMU_MOVING_PX 1.0

/* A miss is remembered up to this, and halves with each good prediction. */
#define LARGE_MISS_PX 4.0

/* A camera stands still if its step moves the points by less than this. */
#define STANDING_PX 0.05F

/* For this long after a frame was located, constant velocity still rests on a measurement. */
#define FRESH_VELOCITY_S 0.25

/* Under this mean disparity, errors of the rig that nothing can show decide the translation. */
#define LEAST_DISPARITY_PX 0.6

/* With one image, the depths are not measured again, so their errors last from step to step. */
#define ONE_IMAGE_INFLATION 4

/* Under this share of the reference frame's points, as after dropped frames, or under FEW_INLIERS, as in dim
 * light, those that are left are alike in place and depth, and share more of their errors. The variance then
 * grows as their number falls. */
#define FEW_INLIERS_SHARE 0.5

/* Chi-squared's 99.9% for six degrees. Beyond it, the IMU's prediction is not fused with the fit. */
#define CONSISTENT_SQUARED 22.5

/* The errors of the IMU's predictions last from frame to frame, while the fits' errors cancel, so fusing them
 * at face value would add drift. With this, the prediction counts only where the images are weak. */
#define PREDICTION_INFLATION 100

prediction tracker_predict(tracker *tracker, const tracker_frame *frame, const inertial_estimate *imu) {
    /* If the clock stands still or steps back, the last period is used again. */
    if (frame->time_ns > tracker->time_ns)
        tracker->period_s =
            fmax((double)((uint64_t)frame->time_ns - (uint64_t)tracker->time_ns) / NS_PER_S, 1e-4);
    tracker->lost_s += tracker->period_s;
    tracker->moved_s += tracker->period_s;
    uncertain_pose coasted = motion_model_predict(&tracker->motion_model, tracker->period_s);
    prediction made = {{coasted.mean, coasted.mean}, imu && imu->has_step, imu && imu->is_settled, false};
    if (made.has_imu) {
        made.guesses[0] = imu->step.mean;
        /* Before the velocity and gravity are known, the gyroscope alone is of use. */
        if (imu->step.covariance.at[0][0] > coasted.covariance.at[0][0])
            memcpy(made.guesses[0].translation, coasted.mean.translation, sizeof coasted.mean.translation);
    }
    for (int i = 0; i < 2; i++)
        made.guesses[i] = pose_multiply(&made.guesses[i], &tracker->path.motion.mean);
    path_predict(&tracker->path, made.uses_imu ? &imu->step : &coasted);

    pose step = made.uses_imu ? imu->step.mean : pose_exp(&tracker->motion_model.velocity, tracker->period_s);
    twist moved = twist_in_pixels(&step, &tracker->rig, tracker->inverse_depth);
    made.is_moving = sqrt(twist_dot(&moved, &moved)) > (made.uses_imu ? IMU_MOVING_PX : MOVING_PX);
    return made;
}

bool tracker_start_search(tracker *tracker, const prediction *made, error *error) {
    tracker->search = (search){
        .pose_tracker = &tracker->pose_tracker,
        .relocaliser = tracker->relocaliser,
        .inlier_share = tracker->inlier_share,
        .miss_px = tracker->lost_s > tracker->period_s ? INFINITY : tracker->miss_px,
        .prediction = &made->guesses[0],
        .second_prediction = made->has_imu ? &made->guesses[1] : NULL,
        .last_located = &tracker->located.mean,
        .reference_from_keyframe = &tracker->path.reference.mean,
    };
    if (tracker->tracks.landmarks.count == 0)
        return true;
    tracker_apply_lag(tracker, &made->guesses[0]);
    return search_start(&tracker->search, error);
}

/* Leaves the left camera's motion as the pose tracker's best, if there is one that can be trusted. */
static bool tracker_locate(tracker *tracker, const tracker_frame *frame, const prediction *made,
                           error *error) {
    if (!search_run(&tracker->search, frame, error) || !tracker_review(tracker, made, error))
        return false;
    if (!tracker->pose_tracker.best)
        return true;
    const pose_candidate *found = tracker->pose_tracker.best;
    tracker->miss_px = fmax(pose_candidate_shift_px(found, &found->fit.motion, &made->guesses[0]),
                            fmin(tracker->miss_px, LARGE_MISS_PX) / 2);
    if (pose_candidate_shift_px(found, &found->fit.motion, &tracker->located.mean) < STANDING_PX) {
        tracker->standing = found->fit.motion;
        tracker->moved_s = 0;
    }
    const motion_model *model = &tracker->motion_model;
    double periods = fmax(tracker->lost_s / tracker->period_s, 1);
    scene_frame scene = {&tracker->path.motion,
                         made->uses_imu ||
                             (model->velocity_span_s > 0 && model->coasted_s < FRESH_VELOCITY_S),
                         model->coasted_s, periods};
    pose back = pose_inverse(&tracker->located.mean),
         since = pose_multiply(&tracker->pose_tracker.best->fit.motion, &back);
    twist way = pose_log(&since);
    pose step = pose_exp(&way, 1 / periods);
    return health_judge_motion(&tracker->health, &scene, &step, tracker->period_s, &tracker->results.pose,
                               error);
}

/* Returns the cameras' own step from the last frame that was located. */
static uncertain_pose tracker_advance(tracker *tracker, uncertain_pose motion, int inliers, bool uses_imu) {
    uncertain_pose step = uncertain_pose_between(&motion, &tracker->located);
    tracker->located = motion;
    if (uses_imu) {
        uncertain_pose predicted = tracker->path.motion;
        predicted.covariance = matrix6_add(&(matrix6){0}, &predicted.covariance, PREDICTION_INFLATION);
        uncertain_pose_fuse(&motion, &predicted, CONSISTENT_SQUARED);
    }
    path_correct(&tracker->path, &motion);
    step.covariance = matrix6_add(&step.covariance, &tracker->path.rig_step, 1);
    motion_model_correct(&tracker->motion_model, tracker->period_s, &step, tracker->lost_s);
    tracker->lost_s = 0;
    tracker->results.pose.is_lost = false;
    tracker->results.pose.inliers = (uint32_t)inliers;
    return step;
}

/* The translation may be wrong by this share. Depths that are kept keep their error. */
static void tracker_doubt_scale(tracker *tracker, double share, bool keeps_depths, uncertain_pose *motion) {
    share = fmax(share, stereo_health_scale_error(&tracker->health.stereo));
    tracker->model_error = fmax(share, keeps_depths ? tracker->model_error : 0);
    const double *way = motion->mean.translation;
    matrix6 unexplained = matrix6_diagonal(maths_dot(way, way), 0);
    motion->covariance = matrix6_add(&motion->covariance, &unexplained, maths_square(tracker->model_error));
}

/* The left camera's motion from the reference frame. */
static uncertain_pose tracker_accept(tracker *tracker, const pose_candidate *candidate, bool is_reference) {
    const fit *fit = &candidate->fit;
    const rig *rig = &tracker->rig;
    fit_analysis analysis = fit_analyse(fit, &candidate->observations);
    double model_error = fmax(fit_model_error(fit),
                              offset_check_scale_error(&tracker->health.scene.offset, fit->mean_disparity));
    rig_revision revision = tracker_calibrate(tracker, candidate, is_reference);
    uncertain_pose motion = fit_analysis_motion(&analysis, fit, revision.change);
    double enough = fmax(FEW_INLIERS_SHARE * tracker->tracks.landmarks.count, FEW_INLIERS);
    motion.covariance = matrix6_add(&(matrix6){0}, &motion.covariance, fmax(enough / fit->inliers, 1));
    motion.covariance = matrix6_add(&motion.covariance, &candidate->skew.motion_covariance, 1);
    /* The step makes up for the way that the frames before it were drawn along. */
    matrix_add_propagated(candidate->from_blend.at, &(double){1}, 6, 1, motion.covariance.at[0]);
    path_note_rig(&tracker->path, &analysis.by_rig, &tracker->rig_filter, &revision);
    tracker_doubt_scale(tracker, model_error,
                        tracker->has_stale_depths || tracker->pose_tracker.ignores_right, &motion);
    tracker->inlier_share = (double)fit->inliers / candidate->in_view;
    tracker->inverse_depth = pose_candidate_inverse_depth(candidate, rig);
    if (tracker->inverse_depth * rig->fx * rig->baseline_m < LEAST_DISPARITY_PX) {
        matrix6 unknown = matrix6_diagonal(motion_model_ignorance().at[0][0], 0);
        motion.covariance = matrix6_add(&motion.covariance, &unknown, tracker->lost_s * tracker->lost_s);
        findings_add(&tracker->results.pose, FINDING_AMBIGUOUS,
                     "nothing is near enough to have a disparity, so the translation is unknown; bring "
                     "something within %.0f m into view, use a longer baseline, and check that left and "
                     "right are not the same image",
                     rig->fx * rig->baseline_m / 2);
    }
    return motion;
}

/* The points may be so far from where the true motion puts them, by a turn or by a translation. */
static void tracker_doubt_step(tracker *tracker, double error_px) {
    const rig *rig = &tracker->rig;
    double turn_rad = error_px / rig->fx,
           inverse_depth = fmax(tracker->inverse_depth, LEAST_DISPARITY_PX / (rig->fx * rig->baseline_m));
    path_doubt_drift(&tracker->path, turn_rad / inverse_depth, turn_rad);
}

/* The same by the right camera alone, whose candidate is NULL if it is lost too. */
static bool tracker_locate_right(tracker *tracker, const prediction *made, uncertain_pose *motion,
                                 error *error) {
    pose_tracker *right = &tracker->health.stereo.right;
    tracker_apply_lag(tracker, &made->guesses[0]);
    if (!right_view_search(right, &tracker->pose_tracker, made->guesses, 1 + made->has_imu, error))
        return false;
    const rig_filter *filter = &tracker->rig_filter;
    pose beside = right_from_left(&tracker->rig, &filter->in_force);
    uncertain_pose predicted =
        uncertain_pose_multiply(&(uncertain_pose){.mean = beside}, &tracker->path.motion);
    /* No stereo match can confirm a sudden change of motion. */
    if (right->best && step_check_judge(&tracker->health.scene.steps, right->best, &tracker->rig, &predicted,
                                        tracker->lost_s / tracker->period_s)
                           .is_surprising)
        right->best = NULL;
    if (right->best) {
        fit_analysis analysis = fit_analyse(&right->best->fit, &right->best->observations);
        uncertain_pose own = fit_analysis_motion(&analysis, &right->best->fit, (double[STEADY_TERMS]){0});
        matrix6 late = camera_lag_right_covariance(&tracker->lag, &tracker->motion_model.velocity);
        own.covariance = matrix6_add(&own.covariance, &late, 1);
        own.covariance = matrix6_add(&own.covariance, &right->best->skew.motion_covariance, 1);
        path_note_rig(&tracker->path, &analysis.by_rig, filter, &(rig_revision){.offset_doubt = 0});
        *motion = uncertain_pose_multiply(&(uncertain_pose){.mean = pose_inverse(&beside)}, &own);
        tracker_doubt_scale(tracker, 0, true, motion);
    }
    return true;
}

bool tracker_follow(tracker *tracker, const tracker_frame *frame, const prediction *made, frame_role *role,
                    error *error) {
    const health *health = &tracker->health;
    bool has_points = tracker->tracks.landmarks.count > 0;
    if (has_points && !(health->is_usable[LEFT] ? tracker_locate(tracker, frame, made, error)
                                                : search_drop(&tracker->search, error)))
        return false;
    const pose_candidate *candidate = tracker->pose_tracker.best;
    uncertain_pose motion;
    if (!candidate)
        camera_lag_skip(&tracker->lag);
    if (candidate) {
        *role = frame_role_choose(&tracker->roles, candidate, &tracker->rig, &tracker->path.reference.mean,
                                  tracker->lag.lag_s != 0);
        if (*role == FRAME_PLAIN && tracker_is_calibration_due(tracker))
            *role = FRAME_REFERENCE;
        tracker->fitted_error = tracker->rig_filter.in_force;
        bool is_reference = tracker->is_becoming_reference = *role != FRAME_PLAIN && !health->keeps_reference;
        if (is_reference && !frame->is_pose_urgent && health->scene.due_look == LOOK_NONE &&
            !tracker_start_reference(tracker, frame, error))
            return false;
        motion = tracker_accept(tracker, candidate, is_reference);
    } else if (has_points && health_trusts_right_alone(health)) {
        if (!tracker_locate_right(tracker, made, &motion, error))
            return false;
        candidate = health->stereo.right.best;
        if (candidate)
            *role = FRAME_PLAIN;
        velocity_history_clear(&tracker->pose_tracker.history);
    }
    if (candidate && (candidate != tracker->pose_tracker.best || tracker->pose_tracker.ignores_right)) {
        motion.covariance = matrix6_add(&(matrix6){0}, &motion.covariance, ONE_IMAGE_INFLATION);
        tracker->has_stale_depths = true;
    }
    if (candidate)
        tracker->seen_step = tracker_advance(tracker, motion, candidate->fit.inliers, made->uses_imu);
    else
        motion_model_coast(&tracker->motion_model, tracker->period_s);
    if (candidate && health->scene.rival.step_px > 0)
        tracker_doubt_step(tracker, health->scene.rival.step_px);
    return true;
}
