#include "frontend/steps.h"

#include "base/clock.h"

/* The most that are screened, if none shows whether the sides fit. */
enum { SCREENED_PAIRS = 100 };

bool steps_open(steps *steps, const config *config, const rig *rig, error *error) {
    steps->config = *config;
    steps->config.tracking.enabled = true;
    steps->rig = *rig;
    steps->compute = compute_open(&steps->config, &steps->rig, error);
    if (!steps->compute)
        return false;
    steps->outputs = compute_outputs(steps->compute);
    if (!config->tracking.enabled) {
        steps->outputs &= ~(unsigned)(OUTPUT_TRACKING | OUTPUT_KEYFRAME);
        steps->pairs_to_screen = steps->skips_screening ? 0 : SCREENED_PAIRS;
    }
    steps->tracker = tracker_open(steps->compute, &steps->rig, config->tracking.max_points,
                                  config->camera.self_calibrates, error);
    return steps->tracker != NULL;
}

void steps_close(steps *steps) {
    tracker_close(steps->tracker);
    compute_close(steps->compute);
}

bool steps_start(steps *steps, frame_work *work, error *error) {
    meter_start(&steps->meters[METER_START], clock_now_ns());
    unsigned outputs = work->result.report.outputs | (steps->pairs_to_screen > 0 ? OUTPUT_TRACKING : 0);
    const kept_realignment *kept = &steps->realignments[steps->started_count++ % REALIGNMENT_LAG];
    compute_realign(steps->compute, work->lane,
                    kept->is_set && kept->segment == work->result.frame->segment ? &kept->realignment : NULL);
    bool is_started = compute_start(steps->compute, work->lane, work->result.frame->images, outputs, error);
    meter_stop(&steps->meters[METER_START], clock_now_ns());
    return is_started;
}

static bool steps_finish(steps *steps, frame_work *work, error *error) {
    meter_start(&steps->meters[METER_FINISH], clock_now_ns());
    work->result.report.results = compute_finish(steps->compute, work->lane, error);
    meter_stop(&steps->meters[METER_FINISH], clock_now_ns());
    return work->result.report.results != NULL;
}

bool steps_require(steps *steps, frame_work *work, unsigned outputs, error *error) {
    unsigned present = work->result.report.results->outputs;
    const motion_results *motion = work->result.report.motion;
    if (outputs & OUTPUT_KEYFRAME && motion && motion->pose.is_keyframe)
        outputs |= OUTPUTS_OF_KEYPOINTS;
    outputs = (outputs & steps->outputs & ~(unsigned)OUTPUT_KEYFRAME) | present;
    return outputs == present ||
           (compute_start(steps->compute, work->lane, work->result.frame->images, outputs, error) &&
            steps_finish(steps, work, error));
}

/* Good stereo matches end the screening, but not the first pair's: only a step shows that nothing has a
 * disparity. Nobody has asked for poses, so it is no fault if a pair cannot be followed from the last. */
static void steps_screen(steps *steps, uint64_t index, const motion_results *motion) {
    bool has_matches = tracks_have_stereo(&motion->tracks),
         is_first = steps->pairs_to_screen == SCREENED_PAIRS;
    if (!has_matches || !motion->pose.is_lost)
        finding_log_add(&steps->findings, index, &motion->pose);
    bool is_judged = (has_matches && !is_first) || tracker_setup_fault(steps->tracker);
    steps->pairs_to_screen = is_judged ? 0 : steps->pairs_to_screen - 1;
}

static tracker_frame tracker_frame_of(const steps *steps, const frame_work *work) {
    const frame_set *frame = work->result.frame;
    return (tracker_frame){
        .lane = work->lane,
        .pair = frame->images,
        .index = frame->index,
        .time_ns = frame->time_ns,
        .segment = frame->segment,
        .imu = frame->imu,
        .imu_count = frame->imu_count,
        .is_pose_urgent = steps->is_pose_urgent,
    };
}

bool steps_find_pose(steps *steps, frame_work *work, error *error) {
    frame_report *report = &work->result.report;
    kept_realignment *kept = &steps->realignments[steps->found_count++ % REALIGNMENT_LAG];
    kept->is_set = false;
    steps->motion = NULL;
    if (!(report->outputs & OUTPUT_TRACKING) && steps->pairs_to_screen == 0)
        return true;
    tracker_frame input = tracker_frame_of(steps, work);
    if (report->outputs & OUTPUT_TRACKING)
        meter_start(&steps->meters[METER_ODOMETRY], clock_now_ns());
    const motion_results *motion = steps->motion = tracker_find_pose(steps->tracker, &input, error);
    if (!motion || !(report->outputs & OUTPUT_TRACKING))
        return motion != NULL;
    const finding *fault = steps->stops_on_setup_fault ? tracker_setup_fault(steps->tracker) : NULL;
    if (fault)
        return error_set(error, ERROR_CONFIG, "%s", fault->text);
    kept->is_set = tracker_realignment(steps->tracker, &kept->realignment);
    kept->segment = input.segment;
    motion_copy_all_but_tracks(&work->motion, motion);
    report->motion = &work->motion;
    return true;
}

static bool steps_finish_tracks(steps *steps, frame_work *work, error *error) {
    if (!steps->motion)
        return true;
    tracker_frame input = tracker_frame_of(steps, work);
    if (!tracker_finish_tracks(steps->tracker, &input, error))
        return false;
    if (!work->result.report.motion) {
        steps_screen(steps, input.index, steps->motion);
        return true;
    }
    meter_stop(&steps->meters[METER_ODOMETRY], clock_now_ns());
    tracks_copy(&work->motion.tracks, &steps->motion->tracks);
    if (!steps->hides_findings)
        finding_log_add(&steps->findings, input.index, &steps->motion->pose);
    return true;
}

bool steps_complete(steps *steps, frame_work *work, error *error) {
    const frame_report *report = &work->result.report;
    if (!steps_finish_tracks(steps, work, error) || !steps_finish(steps, work, error) ||
        !steps_require(steps, work, report->outputs, error))
        return false;
    if (report->motion && report->motion->pose.is_keyframe)
        tracker_keep_keyframe(steps->tracker, work->result.frame->images, report->results);
    return true;
}

static bool steps_track(steps *steps, frame_work *work, error *error) {
    return steps_find_pose(steps, work, error) && steps_finish_tracks(steps, work, error);
}

void steps_discard(steps *steps, frame_work *work) {
    if (meter_busy_ns(&steps->meters[METER_ODOMETRY], clock_now_ns()) > 0)
        meter_stop(&steps->meters[METER_ODOMETRY], clock_now_ns());
    compute_finish(steps->compute, work->lane, &(error){0});
}

static const pair_results *steps_run_lane(steps *steps, int lane, const frame_set *frame, unsigned outputs,
                                          error *error) {
    return compute_start(steps->compute, lane, frame->images, outputs, error)
               ? compute_finish(steps->compute, lane, error)
               : NULL;
}

bool steps_describe_keyframe(steps *steps, const frame_work *lender, const frame_set *frame,
                             frame_report *report, frame_visitor *visit, void *context, error *error) {
    int lane = lender ? lender->lane : 0;
    const pair_results *lent = lender ? compute_finish(steps->compute, lane, error) : NULL;
    if (lender && !lent)
        return false;
    unsigned lent_outputs = lent ? lent->outputs : 0;
    report->results = steps_run_lane(steps, lane, frame, OUTPUTS_OF_KEYPOINTS & steps->outputs, error);
    if (!report->results)
        return false;
    visit(context, report);
    return !lender || steps_run_lane(steps, lane, lender->result.frame, lent_outputs, error);
}

bool steps_make_depth(steps *steps, frame_work *work, error *error) {
    meter_start(&steps->meters[METER_DEPTH], clock_now_ns());
    bool is_made = compute_depth(steps->compute, work->lane, error);
    meter_stop(&steps->meters[METER_DEPTH], clock_now_ns());
    return is_made;
}

static bool step_profile(steps *steps, frame_work *work, const char *name,
                         bool (*step)(struct steps *steps, frame_work *work, error *error), profile *profile,
                         error *error) {
    int64_t start_ns = clock_now_ns();
    bool is_done = step(steps, work, error);
    profile_add(profile, name, (double)(clock_now_ns() - start_ns) / NS_PER_MS);
    return is_done;
}

/* The odometry and dense depth are calls, so each is timed as one, by the host's clock. */
bool steps_profile(steps *steps, frame_work *work, profile *profile, error *error) {
    unsigned outputs = work->result.report.outputs;
    if (!compute_profile(steps->compute, work->result.frame->images, outputs, profile, error))
        return false;
    if (!(outputs & (OUTPUT_TRACKING | OUTPUT_DEPTH)))
        return true;
    return steps_start(steps, work, error) && steps_finish(steps, work, error) &&
           (!(outputs & OUTPUT_TRACKING) ||
            step_profile(steps, work, "tracks and pose", steps_track, profile, error)) &&
           (!(outputs & OUTPUT_DEPTH) ||
            step_profile(steps, work, "depth", steps_make_depth, profile, error));
}
