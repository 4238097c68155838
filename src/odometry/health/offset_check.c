#include "odometry/health/offset_check.h"

#include "odometry/health/rig_fit.h"

enum { FIRST_SEARCHES = 4, MOST_SEARCHES = 6, PROVING_FRAMES = 40, WRONG_CHECKS = 3, STARTS = 6, ROUNDS = 2 };

/* With fewer, as in noise, a search often misses the offset, so the first ones go on for longer. */
enum { ENOUGH_INLIERS = 200 };

#define START_STEP_RAD 0.016F

/* An offset is a fault if it is this far from the filter's, and causes this share of the cost. */
#define LEAST_OFFSET_PX 1.0F
#define CLEAR_SHARE 0.3

/* Less is left to the filter. A rolling shutter with a lag has passed for 1.5 px. */
#define LEAST_FOUND_PX 2.5F

/* Two searches agree if they differ by less than this share. */
#define AGREEING_SHARE 0.25F

/* Outliers count, since a large offset leaves few others. */
static double cost_of(const fit *fit, int count, double scale) {
    double cost = 0;
    for (int i = 0; i < count; i++)
        cost += fit->residuals.squared[i] / (fit->residuals.squared[i] + scale);
    return cost;
}

/* The offset that is left in the disparities, if it is clear; or 0. It is tried as a yaw and as a crop, from
 * several starts. Those on the other side would put the far points behind the cameras, which a survey sees.
 * A large one passes for a rolling shutter and for knocks, so it is tried without their corrections, and must
 * do better than they have. */
static found_offset offset_search(const pose_tracker *tracker, pose_candidate *rigid, refit *refit) {
    found_offset best = {0};
    if (!pose_tracker_fit_rigidly(tracker, rigid))
        return best;
    int count = rigid->observations.count;
    double scale = fit_weight_scale(&rigid->fit),
           least_cost = fmin((1 - CLEAR_SHARE) * cost_of(&rigid->fit, count, scale),
                             cost_of(&tracker->best->fit, count, scale));
    for (int i = 0; i < 2 * STARTS; i++) {
        bool is_yaw = i % 2 == 0;
        refit_error tried = {.offset_px = (float)(i >> 1) * START_STEP_RAD * (float)tracker->rig->fx};
        for (int round = 0; round < ROUNDS; round++) {
            /* In sideways motion, a yaw shows by its bending alone. */
            float bent_px = is_yaw ? tried.offset_px : 0;
            tried.yaw_px = -bent_px / (1 + MEAN_X_SQUARED);
            if (!refit_run(refit, rigid, &tried))
                break;
            double cost = cost_of(&refit->fit, count, scale);
            if (cost < least_cost) {
                least_cost = cost;
                best = (found_offset){tried.offset_px, bent_px, is_yaw, false};
            }
        }
    }
    return best;
}

void offset_check_start(offset_check *check) {
    check->found = (found_offset){0};
    if (check->has_ever_found)
        check->frame_count = 0;
}

void offset_check_add(offset_check *check, const pose_tracker *tracker, bool has_cause, refit *refit) {
    if (check->found.is_confirmed)
        return;
    float largest_px = (float)(RIG_LARGEST_TURN_RAD * tracker->rig->fx),
          yaw_px = rig_error_as_turn(tracker->rig_error).terms[RIG_YAW];
    const found_offset last = check->found;
    bool is_at_limit = fabsf(tracker->rig_error->terms[RIG_YAW]) > 0.95F * largest_px;
    check->good_count += check->good_count < PROVING_FRAMES && check->wrong_count == 0;
    check->frame_count += check->frame_count < PROVING_FRAMES;
    check->found = (found_offset){0};
    /* An offset that is out of reach may still set the filter moving. */
    check->search_count = fabsf(yaw_px) > LEAST_OFFSET_PX ? check->search_count : 0;
    int first_searches = tracker->best->fit.inliers < ENOUGH_INLIERS ? PROVING_FRAMES - 1 : FIRST_SEARCHES;
    if (!has_cause && check->frame_count > first_searches && last.px == 0 && check->wrong_count == 0 &&
        !is_at_limit && (fabsf(yaw_px) <= LEAST_OFFSET_PX || check->search_count == MOST_SEARCHES))
        return;
    check->search_count += check->search_count < MOST_SEARCHES;
    found_offset found = offset_search(tracker, &check->rigid, refit);
    float most_px = found.is_yaw ? fmaxf(found.px, found.bent_px) : found.px;
    yaw_px -= most_px / (1 + MEAN_X_SQUARED);
    bool is_clear = fabsf(most_px) > LEAST_OFFSET_PX,
         is_wrong = (is_at_limit || is_clear) && fabsf(yaw_px) > 0.95F * largest_px;
    if (fabsf(found.px) > LEAST_FOUND_PX && !is_wrong && check->frame_count < PROVING_FRAMES) {
        check->has_ever_found = true;
        check->found = found;
        check->found.is_confirmed =
            found.is_yaw == last.is_yaw && fabsf(found.px - last.px) < AGREEING_SHARE * fabsf(found.px);
    }
    check->yaw_px = is_wrong ? yaw_px : check->yaw_px;
    check->wrong_count = int_clamp(check->wrong_count + (is_wrong ? 1 : -1), 0, 2 * WRONG_CHECKS);
    if (check->wrong_count == WRONG_CHECKS)
        check->wrong_count = is_wrong ? 2 * WRONG_CHECKS : 0;
}

double offset_check_scale_error(const offset_check *check, double disparity_px) {
    return fabsf(check->found.px) / fmax(disparity_px - check->found.px, disparity_px / 8 + 1);
}

bool offset_check_fails(const offset_check *check) {
    return check->wrong_count >= WRONG_CHECKS;
}

bool offset_check_has_proved_good(const offset_check *check) {
    return check->good_count == PROVING_FRAMES;
}
