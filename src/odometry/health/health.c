#include "odometry/health/health.h"

#include "base/maths.h"
#include "odometry/health/findings.h"
#include "odometry/health/repetition.h"

#define LINK_CURE "check the camera's cable, the bus's bandwidth and the driver's buffers"

/* The finding of a changed rig begins at the first, and ends at the second. */
#define RIG_CHANGED_PX 1.5
#define RIG_RESTORED_PX 1.0

/* Frames, counting the first. */
enum { LONGEST_TEARING = 4 };

void health_open(health *health, pose_tracker *tracker, rig_filter *filter, bool self_calibrates) {
    stereo_health *stereo = &health->stereo;
    stereo->left = tracker;
    stereo->rig_filter = filter;
    stereo->self_calibrates = self_calibrates;
    stereo->right = *tracker;
    stereo->right.side = RIGHT;
    health->scene.fixed_pattern.excluded = image_grid_make(tracker->rig);
}

static bool has_depth(const health *health) {
    return health->stereo.left->rig->has_depth;
}

static const char *sides_name(const health *health, const bool is_set[SIDES]) {
    if (has_depth(health))
        return "the image";
    return is_set[LEFT] && is_set[RIGHT] ? "both images"
           : is_set[LEFT]                ? "the left image"
                                         : "the right image";
}

/* Their points are misplaced, and their shift may have passed for the rig's error. */
static void health_disown_earlier_frames(health *health, pose_estimate *pose) {
    health->scene.is_reference_spoilt = true;
    rig_filter_start(health->stereo.rig_filter);
    offset_check_start(&health->scene.offset);
    stereo_health_start(&health->stereo);
    findings_add(
        pose, FINDING_POOR_IMAGE,
        "the frames before this one came shifted, with one edge wrapped round to the other; " LINK_CURE);
}

void health_begin_frame(health *health, const image pair[SIDES], bool is_first, motion_sign motion,
                        double period_s, pose_estimate *pose) {
    if (is_first) {
        stereo_health_start(&health->stereo);
        scene_health_start(&health->scene);
        health->standstill = (standstill){0};
        health->is_rig_changed = health->keeps_reference = false;
    }
    health->pair = pair;
    /* An RGB-D camera's one image stands for both. */
    const image greys[SIDES] = {pair[LEFT], pair[has_depth(health) ? LEFT : RIGHT]};
    pixel_report report = pixel_check_examine(&health->pixels, greys, is_first);
    bool is_depth_usable =
        !has_depth(health) || depth_health_examine(&health->depth, pair, is_first, motion != MOTION_NONE);
    if (health->depth.has_moved)
        motion = MOTION_BY_DEPTH;
    bool is_still = standstill_judge(&health->standstill,
                                     report.is_unchanged && (report.repeats[LEFT] || report.repeats[RIGHT]),
                                     motion, period_s);
    bool is_frozen[SIDES], is_damaged[SIDES], is_blank[SIDES];
    for (int side = 0; side < SIDES; side++) {
        is_frozen[side] = report.repeats[side] && !is_still;
        is_damaged[side] = report.is_torn[side] || report.is_rolled[side];
        /* Where both seem blank, there may be texture that the sample has missed. */
        is_blank[side] = report.is_blank[side] && !report.is_blank[!side];
        health->is_usable[side] = !is_frozen[side] && !is_damaged[side];
    }
    health->is_usable[RIGHT] &= is_depth_usable;
    health->fill_px = report.fill_px;
    health->is_blank = report.is_blank[LEFT] || report.is_blank[RIGHT];
    memcpy(health->is_blank_alone, is_blank, sizeof is_blank);
    if (is_frozen[LEFT] || is_frozen[RIGHT])
        findings_add(pose, FINDING_FROZEN,
                     "%s did not change, though %s; check the camera, its cable and its driver, or how the "
                     "recording was made",
                     sides_name(health, is_frozen),
                     !report.is_unchanged    ? "the other did"
                     : motion != MOTION_NONE ? "the rig was moving"
                                             : "the cameras have noise");
    if (is_damaged[LEFT] || is_damaged[RIGHT])
        findings_add(pose, FINDING_POOR_IMAGE, "%s came %s; " LINK_CURE, sides_name(health, is_damaged),
                     report.is_torn[LEFT] || report.is_torn[RIGHT]
                         ? "torn, with a part of the frame before"
                         : "shifted, with one edge wrapped round to the other");
    health->was_rolled = report.was_rolled;
    if (report.was_rolled)
        health_disown_earlier_frames(health, pose);
    health->tears_expected = report.is_torn[LEFT] ? LONGEST_TEARING
                             : is_first           ? 0
                                                  : int_max(health->tears_expected - 1, 0);
    health->was_damaged = health->keeps_reference;
    health->keeps_reference = !health->is_usable[LEFT] || report.fill_px > 0;
    health->stereo.left->ignores_right = !health->is_usable[RIGHT];
}

/* A shifted image passes for a turn, by about as much as it has been filled up. */
static bool is_shifted(const health *health, const scene_frame *frame) {
    const pose_tracker *tracker = health->stereo.left;
    return health->fill_px > 0 &&
           2 * pose_candidate_shift_px(tracker->best, &tracker->best->fit.motion, &frame->predicted->mean) >
               (float)health->fill_px;
}

bool health_judge_motion(health *health, const scene_frame *frame, const pose *step, double period_s,
                         pose_estimate *pose, error *error) {
    pose_tracker *tracker = health->stereo.left;
    if (health->was_rolled) {
        tracker->best = NULL;
        return true;
    }
    if (is_shifted(health, frame)) {
        findings_add(pose, FINDING_POOR_IMAGE,
                     "the left image came shifted, and filled up at its edge; " LINK_CURE);
        tracker->best = NULL;
        return true;
    }
    scene_verdict verdict = SCENE_BAD;
    if ((health->is_usable[RIGHT] && !has_depth(health) &&
         !stereo_health_judge_matches(&health->stereo, frame, step, period_s, error)) ||
        (tracker->best && !scene_health_judge(&health->scene, tracker, frame, pose, &verdict, error)))
        return false;
    /* After a torn frame, the pixels cannot show a second: its stale part was never delivered. */
    if (verdict == SCENE_PARTIAL && health->was_damaged && health->tears_expected > 0) {
        verdict = SCENE_DOUBTFUL;
        findings_add(pose, FINDING_POOR_IMAGE,
                     "the left image seems torn, as the one before was; " LINK_CURE);
    }
    /* Damage comes in bursts, and the part that does not fit may be more of it. */
    health->keeps_reference = verdict == SCENE_DOUBTFUL || (verdict == SCENE_PARTIAL && health->was_damaged);
    if (verdict == SCENE_DOUBTFUL || verdict == SCENE_BAD)
        tracker->best = NULL;
    if (!tracker->best)
        return true;
    health->has_tracked = true;
    health->stereo.crops.fitted = *tracker->rig_error;
    twist moved = twist_in_pixels(step, tracker->rig,
                                  health->scene.takeover.scene_disparity_px /
                                      (tracker->rig->fx * tracker->rig->baseline_m));
    depth_health_note_step(&health->depth, &moved);
    standstill_learn(&health->standstill, &health->pixels, sqrt(twist_dot(&moved, &moved)));
    return true;
}

bool health_trusts_right_alone(const health *health) {
    const stereo_health *stereo = &health->stereo;
    return health->is_usable[RIGHT] && !has_depth(health) && !scene_health_misleads(&health->scene) &&
           (stereo->fault.code ? stereo->faulty_side == LEFT
                               : !health->is_usable[LEFT] || health->is_blank_alone[LEFT]);
}

static void health_report_rig(health *health, pose_estimate *pose) {
    const rig *rig = health->stereo.left->rig;
    const float *terms = health->stereo.rig_filter->in_force.terms;
    const double *turn = pose->right_rotation, pitch = turn[0] - terms[RIG_ROW_OFFSET] / rig->fx,
                 yaw = turn[1] - terms[RIG_OFFSET] / rig->fx;
    double largest_px = fmax(fmax(fabs(pitch), fabs(yaw)) * rig->fx, fabs(turn[2]) * rig->width / 2);
    health->is_rig_changed = largest_px > (health->is_rig_changed ? RIG_RESTORED_PX : RIG_CHANGED_PX);
    const double degrees = 180 / MATHS_PI;
    bool is_even = 2 * fmaxf(fabsf(terms[RIG_ROW_OFFSET]), fabsf(terms[RIG_OFFSET])) > largest_px;
    if (health->is_rig_changed)
        findings_add(pose, FINDING_RIG_CHANGED,
                     "the right %s by %.2f degrees in pitch, %.2f in yaw and %.2f in roll, or %.1f px. "
                     "This is corrected for the pose; %s",
                     is_even ? "image is shifted evenly, as when the camera has turned" : "camera has turned",
                     pitch * degrees, yaw * degrees, turn[2] * degrees, largest_px,
                     is_even ? "crop both images alike, or give each camera's own principal point in "
                               "camera.calibration"
                             : "fasten the cameras, and calibrate again when you can");
}

static void health_report_stereo(const health *health, pose_estimate *pose) {
    const stereo_health *stereo = &health->stereo;
    const image *left = &health->pair[LEFT];
    bool is_unmatched = strcmp(stereo->fault.code, FINDING_CALIBRATION) == 0 && !stereo->verdict.is_certain;
    if (is_unmatched && repetition_is_along_rows(left, stereo_max_disparity(left->width)))
        findings_add(pose, FINDING_AMBIGUOUS,
                     "the texture repeats along the rows, so each point matches the right image in several "
                     "places; bring something else into view");
    else if (is_unmatched && pixel_check_is_grainy(&health->pixels))
        findings_add(pose, FINDING_POOR_IMAGE,
                     "left and right do not match, and the images seem too noisy; add light, or lengthen the "
                     "exposure and lower the gain. If they are clean, check each side's files and mounting");
    else
        findings_add(pose, stereo->fault.code, "%s", stereo->fault.text);
}

void health_end_frame(health *health, pose_estimate *pose) {
    const finding *fault = &health->stereo.fault;
    bool is_one_blank = health->is_blank_alone[LEFT] || health->is_blank_alone[RIGHT];
    if (is_one_blank && (!health->stereo.left->best || fault->code))
        findings_add(pose, FINDING_POOR_IMAGE,
                     "%s is black or blank; check that camera's lens cap, exposure and cable",
                     sides_name(health, health->is_blank_alone));
    else if (fault->code && health->is_usable[LEFT] && health->is_usable[RIGHT] && !health->is_blank)
        health_report_stereo(health, pose);
    else if (health->stereo.probation.has_restarted && !pose->is_lost)
        findings_add(
            pose, FINDING_OUT_OF_STEP,
            "the cameras were out of step, and only a change of speed can show that this has ended, so "
            "the covariance is widened; " STEP_CURE);
    if (has_depth(health) && !health->is_blank)
        depth_health_report(&health->depth, pose);
    if (pose->is_lost)
        fixed_pattern_note_lost(&health->scene.fixed_pattern);
    scene_health_report(&health->scene, health->stereo.left->rig, pose);
    bool is_explained = pose->finding_count > 0;
    health_report_rig(health, pose);
    if (pose->is_lost && !is_explained)
        findings_add(pose, FINDING_POOR_IMAGE, "%s",
                     health->is_blank && has_depth(health)
                         ? "the image is black or blank; check the light, the exposure and the lens cap"
                     : health->is_blank
                         ? "both images are black or blank; check the light, the exposure and the lens caps"
                         : "too little can be followed from the frames before: the images are dark, blurred "
                           "or without texture, or the view has changed too fast; add light, shorten the "
                           "exposure, or raise the frame rate");
}

const finding *health_setup_fault(const health *health, const pose_estimate *pose) {
    bool is_hopeless = !health->has_tracked && stereo_health_is_hopeless(&health->stereo);
    const char *code = is_hopeless                                ? health->stereo.fault.code
                       : scene_health_is_hopeless(&health->scene) ? FINDING_CALIBRATION
                                                                  : NULL;
    for (int i = 0; code && i < pose->finding_count; i++) {
        if (strcmp(pose->findings[i].code, code) == 0)
            return &pose->findings[i];
    }
    return NULL;
}
