#include "odometry/health/setup_check.h"

#include <math.h>
#include <stdio.h>

#include "base/maths.h"
#include "base/median.h"
#include "odometry/health/crop_check.h"
#include "odometry/health/findings.h"
#include "stages/stereo/maths.h"

#define SWAP_CURE "exchange the two cameras' folders, or source.left and source.right"

/* With fewer, a lack of matches may be a lack of texture. */
enum { LEAST_CORNERS = 60 };

typedef struct summary {
    float row_error_px, row_offset_px; /* medians, without and with sign */
    rig_error turn;
    float yaw_px, yaw_sigma_px; /* as the rows alone show it */
    float least_yaw_px;         /* that leaves a tenth of the points behind the cameras */
    float left_over_px;         /* the median row error under that turn */
    float low_disparity_px, median_disparity_px, high_disparity_px; /* a tenth are beyond each end */
} summary;

static point2 match_ray(const stereo_match *match, const rig *rig) {
    return (point2){(float)((match->x[RIGHT] - rig->cx) / rig->fx),
                    (float)((match->y[LEFT] - rig->cy) / rig->fy)};
}

static float match_row_miss(const stereo_match *match, const rig *rig, const rig_error *turn) {
    point2 ray = match_ray(match, rig);
    return match_row_offset(match) - rig_error_of_row(turn, ray.x, ray.y);
}

/* The yaw is left at zero. */
static void summary_fit_turn(summary *summary, const stereo_match *matches, int count, const rig *rig) {
    rig_samples samples = {.count = int_min(count, RIG_FIT_SAMPLES)};
    for (int i = 0; i < samples.count; i++)
        samples.at[i] = (rig_sample){match_ray(&matches[i], rig), .row = match_row_offset(&matches[i])};
    rig_error start = {.terms[RIG_PITCH] = -summary->row_offset_px};
    rig_fit turned = rig_fit_solve(&samples, &start, RIG_ROW_TERMS & ~(1U << RIG_ROW_OFFSET), 16);
    rig_fit any = rig_fit_solve(&samples, &turned.mean, RIG_ROW_TERMS, 2);
    summary->yaw_px = any.mean.terms[RIG_YAW];
    summary->yaw_sigma_px = any.sigma.terms[RIG_YAW];
    summary->turn = crop_check_rows(&samples, &turned.mean);
    summary->turn.terms[RIG_YAW] = 0;
    float yaws[RIG_FIT_SAMPLES];
    for (int i = 0; i < samples.count; i++) {
        point2 ray = samples.at[i].ray;
        yaws[i] = (rig_error_of_disparity(&summary->turn, ray.x, ray.y) - match_disparity(&matches[i])) /
                  (1 + ray.x * ray.x);
    }
    floats_sort(yaws, (size_t)samples.count);
    summary->least_yaw_px = yaws[samples.count - 1 - samples.count / 10];
}

static summary matches_summarise(const stereo_match *matches, int count, const rig *rig) {
    summary summary;
    float rows[SURVEY_CORNERS], sizes[SURVEY_CORNERS], disparities[SURVEY_CORNERS];
    for (int i = 0; i < count; i++) {
        rows[i] = match_row_offset(&matches[i]);
        sizes[i] = fabsf(rows[i]);
        disparities[i] = match_disparity(&matches[i]);
    }
    summary.row_offset_px = floats_median(rows, count);
    summary.row_error_px = floats_median(sizes, count);
    summary.median_disparity_px = floats_median(disparities, count);
    summary.low_disparity_px = disparities[count / 10];
    summary.high_disparity_px = disparities[count - 1 - count / 10];
    summary_fit_turn(&summary, matches, count, rig);
    for (int i = 0; i < count; i++)
        sizes[i] = fabsf(match_row_miss(&matches[i], rig, &summary.turn));
    summary.left_over_px = floats_median(sizes, count);
    return summary;
}

/* Yaw can put far points behind the cameras too, but leaves near ones in front. */
static bool summary_is_reversed(const summary *summary) {
    return summary->high_disparity_px < BEHIND_TOLERANCE_PX &&
           summary->low_disparity_px < -BEHIND_TOLERANCE_PX;
}

/* With nothing near, it puts them all there. Then only the rows tell it from a swap, since it tilts them. */
typedef enum reversal { REVERSED_BY_SWAP, REVERSED_BY_YAW, REVERSED_BY_EITHER } reversal;

static reversal summary_reversal(const summary *summary, const rig *rig) {
    float clear_px = 3 * summary->yaw_sigma_px;
    if (summary->least_yaw_px > RIG_LARGEST_TURN_RAD * rig->fx)
        return summary->yaw_px > fmaxf(clear_px, 0.7F * summary->least_yaw_px) ? REVERSED_BY_YAW
                                                                               : REVERSED_BY_SWAP;
    if (2 * summary->yaw_px < summary->least_yaw_px)
        return summary->least_yaw_px - summary->yaw_px > clear_px ? REVERSED_BY_SWAP : REVERSED_BY_EITHER;
    return summary->yaw_px > clear_px ? REVERSED_BY_YAW : REVERSED_BY_EITHER;
}

/* Inverts rig_raw_position by Newton's method, starting from `position`. */
static bool rectified_position(const rig *rig, int side, const double raw[2], double position[2]) {
    for (int step = 0; step < 20; step++) {
        double here[2], across[2], down[2];
        if (!rig_raw_position(rig, side, position[0], position[1], here) ||
            !rig_raw_position(rig, side, position[0] + 1, position[1], across) ||
            !rig_raw_position(rig, side, position[0], position[1] + 1, down))
            return false;
        double miss_x = raw[0] - here[0], miss_y = raw[1] - here[1];
        if (hypot(miss_x, miss_y) < 0.01)
            return true;
        double a = across[0] - here[0], b = down[0] - here[0], c = across[1] - here[1], d = down[1] - here[1];
        if (a * d - b * c <= 0)
            return false;
        position[0] += (d * miss_x - b * miss_y) / (a * d - b * c);
        position[1] += (a * miss_y - c * miss_x) / (a * d - b * c);
    }
    return false;
}

/* Mistakes that a raw rig hides, because each image has gone through a lens that did not take it. */
typedef enum suspicion { SUSPECT_SWAPPED, SUSPECT_RECTIFIED_TWICE } suspicion;

static bool match_undo_mistake(const stereo_match *seen, const rig *rig, suspicion suspicion,
                               stereo_match *undone) {
    for (int side = 0; side < SIDES; side++) {
        double raw[2], rectified[2] = {seen->x[side], seen->y[side]};
        bool swapped = suspicion == SUSPECT_SWAPPED;
        int true_side = swapped ? !side : side;
        if (!rig_raw_position(rig, side, seen->x[side], seen->y[side], raw) ||
            (swapped && !rectified_position(rig, true_side, raw, rectified)))
            return false;
        undone->x[true_side] = (float)(swapped ? rectified : raw)[0];
        undone->y[true_side] = (float)(swapped ? rectified : raw)[1];
    }
    return true;
}

/* Whether the matches would be right without that mistake. */
static bool suspicion_holds(suspicion suspicion, const rig *rig, const survey *survey) {
    stereo_match undone[SURVEY_CORNERS];
    int count = 0;
    for (int i = 0; rig->is_raw && i < survey->count; i++)
        count += match_undo_mistake(&survey->matches[i], rig, suspicion, &undone[count]);
    if (2 * count <= survey->count)
        return false;
    summary summary = matches_summarise(undone, count, rig);
    return summary.row_error_px <= ROW_TOLERANCE_PX && !summary_is_reversed(&summary);
}

/* Between cameras that are one above the other, points move up or down by their disparity, and not sideways.
 */
static bool summary_is_vertical(const summary *summary) {
    return fmaxf(-summary->low_disparity_px, summary->high_disparity_px) < ROW_TOLERANCE_PX;
}

static const char *rows_cause(const summary *summary, const rig *rig, bool is_turn, bool may_correct) {
    if (summary_is_vertical(summary))
        return "Nothing moves sideways between the images, so one camera may be above the other: name a "
               "file that says so in camera.calibration. Otherwise crop both alike, or calibrate again";
    if (is_turn && !may_correct)
        return "A camera has turned, or one image is cropped. Set camera.self_calibrate to true, which "
               "corrects up to a degree, or crop both alike, or calibrate again";
    if (rig->is_raw)
        return "The calibration does not fit these images: check that it is this rig's, with the left camera "
               "first, and that both cameras fire together; otherwise calibrate again";
    if (is_turn)
        return "One image may be cropped or shifted, or a camera has turned by over a degree: crop both "
               "alike, or calibrate again. If the images are raw, give their calibration as "
               "camera.calibration";
    return "The images are probably raw, while the rig is a rectified one: give the calibration with its "
           "lens distortion as camera.calibration. If they are rectified, check that both cameras fire "
           "together, or calibrate again";
}

/* Near the left edge, a point's true match may lie outside the right image. On a repeating texture, the next
 * tile then has no rival, and seems to be behind the cameras. */
static bool survey_is_one_sided(const survey *survey, const rig *rig) {
    int reach_px = int_min(stereo_max_disparity(rig->width), rig->width / 4), at_edge = 0;
    for (const stereo_match *match = survey->matches; match < survey->matches + survey->count; match++)
        at_edge += match_disparity(match) < 0 && match->x[LEFT] < 1.25F * (float)reach_px;
    return 3 * at_edge > 2 * survey->count;
}

#define FAULT(finding_code, certain, ...)                                                                    \
    (verdict.fault.code = (finding_code), verdict.is_certain = (certain),                                    \
     snprintf(verdict.fault.text, sizeof verdict.fault.text, __VA_ARGS__), verdict)

setup_verdict setup_check_judge(const survey *survey, const rig *rig, bool may_correct) {
    setup_verdict verdict = {.is_certain = false};
    if (!survey_is_conclusive(survey) || survey_is_one_sided(survey, rig))
        return survey->corner_count < LEAST_CORNERS
                   ? verdict
                   : FAULT(FINDING_CALIBRATION, false,
                           "left and right do not match. Something may be close in front of a camera, the "
                           "texture may repeat, or the images are dark, noisy or blurred. If this lasts, a "
                           "camera "
                           "may be upside down, mirrored, cropped or above the other, or the sides are from "
                           "different recordings or times; check each side's files and mounting");
    summary summary = matches_summarise(survey->matches, survey->count, rig);
    rig_error whole = rig_error_as_turn(&summary.turn);
    const float *turn = whole.terms;
    bool rows_agree = summary.row_error_px <= ROW_TOLERANCE_PX,
         is_turn = summary.left_over_px <= ROW_TOLERANCE_PX / 2;
    bool is_small = fmaxf(fabsf(turn[RIG_PITCH]), fabsf(turn[RIG_ROLL])) < RIG_LARGEST_TURN_RAD * rig->fx;
    if (!rows_agree && suspicion_holds(SUSPECT_SWAPPED, rig, survey))
        return FAULT(FINDING_SWAPPED, true,
                     "left and right are swapped: the row error is %.2f px, and goes away when each image is "
                     "rectified as the other camera's; " SWAP_CURE,
                     summary.row_error_px);
    if (!rows_agree && suspicion_holds(SUSPECT_RECTIFIED_TWICE, rig, survey))
        return FAULT(FINDING_CALIBRATION, true,
                     "the row error is %.2f px, because the images are already rectified, but the "
                     "calibration is for raw ones; give camera.fx, fy, cx, cy and baseline in its place or, "
                     "if it also holds the rectified projection, set camera.rectified to true",
                     summary.row_error_px);
    if (!rows_agree && !(is_turn && is_small && may_correct))
        return FAULT(FINDING_CALIBRATION, true,
                     "the row error is %.2f px, and stereo needs %g or less; %s. %s", summary.row_error_px,
                     ROW_TOLERANCE_PX,
                     !is_turn || fabsf(turn[RIG_ROLL]) > fabsf(turn[RIG_PITCH]) ? "it varies across the image"
                     : summary.row_offset_px > 0                                ? "the right image is too low"
                                                 : "the right image is too high",
                     rows_cause(&summary, rig, is_turn, may_correct));
    verdict.is_behind = summary_is_reversed(&summary);
    reversal reversal = summary_reversal(&summary, rig);
    if (verdict.is_behind && reversal != REVERSED_BY_YAW)
        return FAULT(
            FINDING_SWAPPED, reversal == REVERSED_BY_SWAP,
            "left and right are swapped, or both images are mirrored: points lie further right in "
            "the right image, which puts them behind the cameras; " SWAP_CURE ", or flip both images back%s",
            reversal == REVERSED_BY_EITHER ? ". Or a camera has turned: bring something near into view"
            : summary.least_yaw_px < RIG_LARGEST_TURN_RAD * rig->fx ? ". If nothing is near, crop both alike"
                                                                    : "");
    if (verdict.is_behind && (!may_correct || summary.least_yaw_px > RIG_LARGEST_TURN_RAD * rig->fx))
        return FAULT(
            FINDING_CALIBRATION, true,
            "the right camera has turned by %.2f degrees or more in yaw, which puts the scene behind "
            "the cameras; %s",
            summary.least_yaw_px / rig->fx * 180 / MATHS_PI,
            may_correct
                ? "fasten them, and calibrate again"
                : "set camera.self_calibrate to true, which corrects up to a degree, or calibrate again");
    if (summary.median_disparity_px > (float)stereo_max_disparity(rig->width) - 2)
        return FAULT(FINDING_POOR_IMAGE, false,
                     "the scene is too near: it is %.2g m away, and this rig needs %.2g; move the cameras "
                     "back, or use a shorter baseline",
                     rig->fx * rig->baseline_m / summary.median_disparity_px,
                     rig->fx * rig->baseline_m / stereo_max_disparity(rig->width));
    verdict.has_turn = true;
    verdict.turn = summary.turn;
    verdict.turn.terms[RIG_YAW] =
        float_clamp(summary.least_yaw_px, 0, (float)(RIG_LARGEST_TURN_RAD * rig->fx));
    return verdict;
}
