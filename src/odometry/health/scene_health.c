#include "odometry/health/scene_health.h"

#include "base/maths.h"
#include "odometry/health/findings.h"
#include "odometry/health/repetition.h"

/* The checks that need the device are made once in so many frames, unless there is cause. */
enum { PATTERN_PERIOD = 8, LEARNT_PATTERN_PERIOD = 4, SLOW_PERIOD = 4 };

enum {
    CLEARING_LOOKS = 6,
    LOOKS_AFTER_COVERING = 4,
    LONGEST_HIDDEN_FRAMES = 40,
    MOST_DOUBTED_FRAMES = 3,
    REPORTED_CELLS = GRID_CELLS / 80
};

/* Mean shifts of the points. */
#define STILL_PX 0.5
#define MOVING_PX 2.0
#define SHOWS_LENS_PX 5.0

void scene_health_start(scene_health *health) {
    health->steps = (step_check){0};
    health->takeover = (takeover){0};
    health->rival = (rival_check){0};
    offset_check_start(&health->offset);
    health->has_stood_still = health->may_hide_motion = false;
    health->moving_count = health->slow_count = health->doubted_count = health->looks_to_clear =
        health->looks_due = 0;
    health->hides_motion = health->has_hidden_motion = health->repeats = health->is_reference_spoilt = false;
}

static bool judge_moving(scene_health *health, const pose_tracker *tracker, double shift_px, error *error) {
    const pose_candidate *candidate = tracker->best;
    health->has_stood_still = false;
    if (shift_px > SHOWS_LENS_PX && !tracker->ignores_right && !tracker->doubts_right) {
        /* A large offset passes for a distortion. */
        lens_check *lens = &health->lens;
        if (!tracker->rig->has_depth)
            offset_check_add(&health->offset, tracker, lens->wrong_count > 0 && !lens_check_fails(lens),
                             &health->refit);
        if (health->offset.wrong_count == 0)
            lens_check_add(lens, candidate, &health->refit);
    }
    const fixed_pattern *pattern = &health->fixed_pattern;
    bool has_cause =
        pattern->is_changing || health->looks_due > 0 || 5 * candidate->fit.inliers < 3 * candidate->in_view;
    health->looks_due -= health->looks_due > 0;
    int period = pattern->learnt_count >= REPORTED_CELLS ? LEARNT_PATTERN_PERIOD : PATTERN_PERIOD;
    bool is_due = health->moving_count++ % period == 0 || has_cause;
    /* A first look only marks corners, so it can add nothing to this pose's findings. */
    if (pattern->is_changing || (has_cause && pattern->learnt_count > 0))
        return fixed_pattern_learn(&health->fixed_pattern, tracker, &health->probe, error);
    health->due_look = is_due ? LOOK_FOR_PATTERN : LOOK_NONE;
    return true;
}

bool scene_health_look_again(scene_health *health, const pose_tracker *tracker, error *error) {
    routine_look look = tracker->best ? health->due_look : LOOK_NONE;
    health->due_look = LOOK_NONE;
    if (look == LOOK_FOR_PATTERN)
        return fixed_pattern_learn(&health->fixed_pattern, tracker, &health->probe, error);
    return look == LOOK_NONE ||
           fixed_pattern_hides_motion(tracker, &health->probe, &health->may_hide_motion, error);
}

/* Slow motion takes some frames to show, so one look does not end a suspicion. */
static bool judge_slow(scene_health *health, const pose_tracker *tracker, error *error) {
    bool hides_motion;
    int count = health->slow_count++;
    if (count > 0 && !health->may_hide_motion && !health->has_hidden_motion) {
        health->due_look = count % SLOW_PERIOD == 0 ? LOOK_FOR_HIDDEN_MOTION : LOOK_NONE;
        return true;
    }
    health->may_hide_motion = false;
    if (!fixed_pattern_hides_motion(tracker, &health->probe, &hides_motion, error))
        return false;
    health->looks_to_clear = hides_motion ? CLEARING_LOOKS : int_max(health->looks_to_clear - 1, 0);
    health->hides_motion = health->looks_to_clear > 0;
    return true;
}

/* Whether a pattern that moves with the camera has decided the motion. One that can be left out is. */
static bool judge_hiding(scene_health *health, const pose_tracker *tracker, double shift_px, error *error) {
    if (shift_px < STILL_PX && !health->has_stood_still) {
        health->has_stood_still = true;
        health->slow_count = 0;
    }
    if (health->has_hidden_motion && shift_px > 2 * STILL_PX) {
        if (!fixed_pattern_remains(tracker, &health->probe, &health->has_hidden_motion, error))
            return false;
        health->hides_motion = health->has_hidden_motion;
        health->looks_to_clear = health->hides_motion ? CLEARING_LOOKS : 0;
    } else if (shift_px < MOVING_PX && !judge_slow(health, tracker, error)) {
        return false;
    }
    if (!health->hides_motion && shift_px > STILL_PX && fixed_pattern_bends_motion(tracker, &health->refit)) {
        health->hides_motion = true;
        health->looks_to_clear = CLEARING_LOOKS;
    }
    health->is_reference_spoilt |= health->hides_motion;
    health->has_hidden_motion |= health->hides_motion;
    if (health->hides_motion && fixed_pattern_presume(&health->fixed_pattern, tracker)) {
        health->hides_motion = health->has_hidden_motion = false;
        health->looks_to_clear = 0;
    }
    return true;
}

static bool has_lasting_fault(const scene_health *health) {
    return health->is_reference_spoilt || health->repeats || lens_check_fails(&health->lens) ||
           offset_check_fails(&health->offset);
}

bool scene_health_misleads(const scene_health *health) {
    return has_lasting_fault(health) || health->takeover.is_active;
}

bool scene_health_judge(scene_health *health, pose_tracker *tracker, const scene_frame *frame,
                        pose_estimate *estimate, scene_verdict *verdict, error *error) {
    const pose_candidate *candidate = tracker->best;
    step_verdict step =
        step_check_judge(&health->steps, candidate, tracker->rig, frame->predicted, frame->periods);
    /* While all stood still, nothing told an object from the scene. */
    if (step.is_surprising && step.is_partial && !health->has_stood_still &&
        health->doubted_count++ < MOST_DOUBTED_FRAMES) {
        findings_add(estimate, FINDING_AMBIGUOUS,
                     "a part of the image shows a sudden change of motion that the rest does not: a large "
                     "object is moving in view, or the frame is torn. Mask what is often in the way, or "
                     "check the camera's link");
        *verdict = SCENE_DOUBTFUL;
        return true;
    }
    health->doubted_count = 0;
    double shift_px = pose_candidate_shift_px(candidate, &candidate->fit.motion, &POSE_IDENTITY);
    if (!judge_hiding(health, tracker, shift_px, error))
        return false;
    if (takeover_judge(&health->takeover, tracker, frame, &step) && !health->hides_motion) {
        findings_add(estimate, FINDING_AMBIGUOUS,
                     "the scene has gone, and what is in its place moves otherwise, so a moving object seems "
                     "to fill the view; the pose is predicted until it leaves. An IMU bridges that best");
        *verdict = SCENE_BAD;
        return true;
    }
    if (step.is_partial)
        health->looks_due = LOOKS_AFTER_COVERING;
    if (shift_px > MOVING_PX && !health->is_reference_spoilt &&
        !judge_moving(health, tracker, shift_px, error))
        return false;

    /* A good prediction tells one tile from the next. After a refusal it is worse, though it surprises less.
     */
    float period_px = 0;
    if (shift_px > STILL_PX && (!frame->is_prediction_measured || step.is_surprising || health->repeats) &&
        !repetition_measure(tracker, &health->probe, &period_px, error))
        return false;
    health->repeats = period_px > 0 && !(frame->is_prediction_measured && 4 * step.miss_px < period_px);

    bool is_bad = has_lasting_fault(health);
    *verdict = is_bad ? SCENE_BAD : step.is_partial ? SCENE_PARTIAL : SCENE_GOOD;
    if (health->hides_motion && frame->periods < LONGEST_HIDDEN_FRAMES)
        *verdict = SCENE_DOUBTFUL;
    if (is_bad)
        return true;
    step_check_learn(&health->steps, step.shares, frame->is_prediction_measured ? step.miss_px : 0,
                     frame->periods);
    takeover_learn(&health->takeover, candidate, frame, &step);
    if (!rival_check_measure(&health->rival, tracker, &step, error))
        return false;
    if (health->rival.step_px > 0)
        findings_add(estimate, FINDING_AMBIGUOUS,
                     "two large parts of the view move differently, and either may be the scene, so the "
                     "covariance allows for both; mask what is often in the way, or bring more of the scene "
                     "into view");
    return true;
}

void scene_health_note_reference(scene_health *health) {
    health->is_reference_spoilt = health->hides_motion;
    rival_check_note_reference(&health->rival);
}

bool scene_health_is_hopeless(const scene_health *health) {
    return (lens_check_fails(&health->lens) && !health->lens.has_proved_good) ||
           (offset_check_fails(&health->offset) && !offset_check_has_proved_good(&health->offset));
}

void scene_health_report(const scene_health *health, const rig *rig, pose_estimate *estimate) {
    if (health->hides_motion && estimate->is_lost)
        findings_add(
            estimate, FINDING_FIXED_PATTERN,
            "the corners stand still while the scene behind them moves, so they are a pattern that moves "
            "with the camera; turn off the projector, or clean or mask what is in front of the lenses");
    if (health->fixed_pattern.learnt_count >= REPORTED_CELLS)
        findings_add(
            estimate, FINDING_FIXED_PATTERN,
            "%d%% or more of the image moves with the camera, such as a hood, dirt or an overlay. It is left "
            "out; `slamd check --out PICTURE.png` shows where, and camera.mask leaves it out from the start",
            health->fixed_pattern.percent);
    if (health->repeats && estimate->is_lost)
        findings_add(estimate, FINDING_AMBIGUOUS,
                     "the texture repeats, so several motions fit; stop for a moment, bring something else "
                     "into view, or use an IMU");
    if (offset_check_fails(&health->offset))
        findings_add(
            estimate, FINDING_CALIBRATION,
            "the disparities do not fit the motion, as if the cameras had turned in yaw by %.1f degrees or "
            "more, and only a degree is corrected. If their principal points differ, or one image is "
            "cropped, give each camera's own in camera.calibration; otherwise check that both fire together, "
            "and calibrate again",
            fabsf(health->offset.yaw_px) / rig->fx * 180 / MATHS_PI);
    if (health->offset.found.is_confirmed)
        findings_add(
            estimate, FINDING_CALIBRATION,
            "the motion shows that the disparities are about %.1f px out, so the scale is wrong, and the "
            "covariance is widened; set camera.self_calibrate to true, or calibrate again",
            fabsf(health->offset.found.px));
    if (!lens_check_fails(&health->lens))
        return;
    bool is_barrel = health->lens.distortion < 0;
    findings_add(
        estimate, FINDING_CALIBRATION,
        "the images still have %s distortion, of about %.0f%% at their corners, or the focal length is far "
        "out; %s",
        is_barrel ? "barrel" : "pincushion", 100 * fabs(health->lens.distortion),
        !rig->is_raw ? "if they are raw, give the calibration with its lens distortion as camera.calibration"
        : is_barrel ? "check that the calibration is this rig's, with its distortion and the right lens model"
                    : "if they were already undistorted, set camera.rectified to true, or give camera.fx, "
                      "fy, cx, cy and baseline in place of the calibration");
}
