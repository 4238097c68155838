#include "odometry/health/offset_check.h"

#include "odometry/health/rig_fit.h"

enum { MOST_SEARCHES = 6, PROVING_FRAMES = 40, WRONG_CHECKS = 3, STARTS = 6, ROUNDS = 2 };

#define START_STEP_RAD 0.016F

/* An offset is a fault if it is this far from the filter's, and causes this share of the cost. */
#define LEAST_OFFSET_PX 1.0F
#define CLEAR_SHARE 0.3

/* The offset that is left in the disparities, if it is clear; or 0. It is tried as a yaw and as a crop, from
 * several starts. Those on the other side would put the far points behind the cameras, which a survey sees.
 */
static float offset_search_px(const pose_candidate *candidate, refit *refit) {
    double least_cost =
        (1 - CLEAR_SHARE) * refit_cost(refit, candidate, &(refit_error){.holds_offset = true});
    float best_px = 0;
    for (int i = 0; i < 2 * STARTS; i++) {
        refit_error tried = {.offset_px =
                                 (float)(i >> 1) * START_STEP_RAD * (float)candidate->observations.rig->fx};
        for (int round = 0; round < ROUNDS; round++) {
            tried.yaw_px = i % 2 ? 0 : -tried.offset_px / (1 + MEAN_X_SQUARED);
            double cost = refit_cost(refit, candidate, &tried);
            if (cost < least_cost) {
                least_cost = cost;
                best_px = tried.offset_px;
            }
        }
    }
    return best_px;
}

void offset_check_add(offset_check *check, const pose_tracker *tracker, bool has_cause, refit *refit) {
    float largest_px = (float)(RIG_LARGEST_TURN_RAD * tracker->rig->fx),
          yaw_px = rig_error_as_turn(tracker->rig_error).terms[RIG_YAW];
    bool is_at_limit = fabsf(tracker->rig_error->terms[RIG_YAW]) > 0.95F * largest_px;
    check->good_count += check->good_count < PROVING_FRAMES && check->wrong_count == 0;
    /* An offset that is out of reach still sets the filter moving. */
    check->search_count = fabsf(yaw_px) > LEAST_OFFSET_PX ? check->search_count : 0;
    if (!has_cause && check->wrong_count == 0 && !is_at_limit &&
        (fabsf(yaw_px) <= LEAST_OFFSET_PX || check->search_count == MOST_SEARCHES))
        return;
    check->search_count += check->search_count < MOST_SEARCHES;
    float offset_px = offset_search_px(tracker->best, refit);
    yaw_px -= offset_px / (1 + MEAN_X_SQUARED);
    bool is_wrong = (is_at_limit || fabsf(offset_px) > LEAST_OFFSET_PX) && fabsf(yaw_px) > 0.95F * largest_px;
    check->yaw_px = is_wrong ? yaw_px : check->yaw_px;
    check->wrong_count = int_clamp(check->wrong_count + (is_wrong ? 1 : -1), 0, 2 * WRONG_CHECKS);
    if (check->wrong_count == WRONG_CHECKS)
        check->wrong_count = is_wrong ? 2 * WRONG_CHECKS : 0;
}

bool offset_check_fails(const offset_check *check) {
    return check->wrong_count >= WRONG_CHECKS;
}

bool offset_check_has_proved_good(const offset_check *check) {
    return check->good_count == PROVING_FRAMES;
}
