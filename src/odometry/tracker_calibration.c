#include "odometry/fit_analysis.h"
#include "odometry/tracker_state.h"

bool tracker_is_calibration_due(const tracker *tracker) {
    return camera_lag_is_outdated(&tracker->lag) ||
           (tracker->health.scene.offset.found.is_confirmed && tracker_may_calibrate(tracker));
}

static void tracker_update_rig(tracker *tracker, const fit *fit, const rig_evidence *evidence) {
    rig_filter *filter = &tracker->rig_filter;
    found_offset *found = &tracker->health.scene.offset.found;
    if (!found->is_confirmed) {
        rig_filter_update(filter, &tracker->rig, &fit->motion, evidence);
        crop_check_review(&tracker->health.stereo.crops, &tracker->pose_tracker, filter);
        return;
    }
    rig_filter_jump(filter, found->px, found->is_yaw);
    *found = (found_offset){0};
    camera_lag_skip(&tracker->lag);
    rolling_shutter_forget(&tracker->pose_tracker.shutter);
}

rig_revision tracker_calibrate(tracker *tracker, const pose_candidate *candidate, bool is_reference) {
    const fit *fit = &candidate->fit;
    const rig *rig = &tracker->rig;
    rig_filter *filter = &tracker->rig_filter;
    rig_error assumed = filter->in_force;
    rig_evidence evidence =
        fit_rig_evidence(fit, &candidate->observations, &assumed, camera_lag_is_likely(&tracker->lag));
    evidence.more_lens_noise = skew_change_lens_noise(&candidate->skew, rig);
    lag_frame lagging = {rig, velocities_at(&tracker->pose_tracker.history, &fit->motion),
                         fit->mean_disparity};
    bool calibrates = tracker_may_calibrate(tracker) && !tracker->pose_tracker.ignores_right;
    if (calibrates)
        camera_lag_note(&tracker->lag, &lagging, fit, &evidence, &assumed);
    else
        camera_lag_skip(&tracker->lag);
    rig_revision revision = {.offset_doubt = rig_filter_doubt(filter, rig, &fit->motion, &evidence) +
                                             camera_lag_doubt(&tracker->lag, &lagging)};
    if (!is_reference || !calibrates) {
        tracker->knock_px = fit->knock_px;
        return revision;
    }
    tracker_update_rig(tracker, fit, &evidence);
    /* The fit has already allowed for a knock. */
    assumed.terms[RIG_YAW] += fit->knock_px;
    rig_error_change(&assumed, &filter->in_force, revision.change);
    camera_lag_adopt(&tracker->lag, &lagging, filter);
    return revision;
}
