#include "odometry/health/crop_check.h"

/* So many reference frames are reviewed after a change, and then one in so many. */
enum { FIRST_REVIEWS = 3, REVIEW_PERIOD = 32 };

/* Smaller shifts of the rows and of the columns bend nothing that matters. */
#define LEAST_ROW_SHIFT_PX 1.0F
#define LEAST_COLUMN_SHIFT_PX 2.0F

#define CLEAR_SIGMAS 3
#define CLEAR_COST_SHARE 0.9

/* Whether a term that was measured so is clearly not the one value, and is more likely the other. */
static bool term_favours(const rig_fit *fit, int term, float other, float one) {
    float miss = fabsf(fit->mean.terms[term] - one);
    return miss > CLEAR_SIGMAS * fit->sigma.terms[term] && miss > 2 * fabsf(fit->mean.terms[term] - other);
}

/* What a pixel of yaw shifts the samples' columns by on average, and a pixel of pitch their rows. */
static point2 samples_mean_shift(const rig_samples *samples) {
    point2 sum = {0, 0};
    for (const rig_sample *sample = samples->at; sample < samples->at + samples->count; sample++)
        sum = (point2){sum.x + sample->ray.x * sample->ray.x, sum.y + sample->ray.y * sample->ray.y};
    float count = (float)int_max(samples->count, 1);
    return (point2){1 + sum.x / count, 1 + sum.y / count};
}

/* The error with all of one shift put down to a turn, or to a crop. */
static rig_error error_with_cause(const rig_error *error, int angle, int offset, float mean_shift,
                                  bool is_turn) {
    rig_error other = *error;
    float whole = error->terms[angle] * mean_shift - error->terms[offset];
    other.terms[angle] = is_turn ? whole / mean_shift : 0;
    other.terms[offset] = is_turn ? 0 : -whole;
    return other;
}

static void filter_replace(rig_filter *filter, const rig_error *error) {
    filter->rows[0] += error->terms[RIG_PITCH] - filter->in_force.terms[RIG_PITCH];
    filter->in_force = *error;
}

rig_error crop_check_rows(const rig_samples *samples, const rig_error *error) {
    bool is_crop = fabsf(error->terms[RIG_ROW_OFFSET]) > fabsf(error->terms[RIG_PITCH]);
    rig_error other =
        error_with_cause(error, RIG_PITCH, RIG_ROW_OFFSET, samples_mean_shift(samples).y, is_crop);
    if (fabsf(other.terms[RIG_PITCH] - error->terms[RIG_PITCH]) < LEAST_ROW_SHIFT_PX)
        return *error;
    rig_fit fit = rig_fit_solve(samples, error, RIG_ROW_TERMS, 2);
    return term_favours(&fit, RIG_PITCH, other.terms[RIG_PITCH], error->terms[RIG_PITCH]) ? other : *error;
}

static double cost_under(crop_check *check, const pose_candidate *candidate, const rig_error *error) {
    float yaw_px = error->terms[RIG_YAW] - check->fitted.terms[RIG_YAW] - candidate->fit.knock_px;
    return refit_cost(&check->refit, candidate, &(refit_error){.yaw_px = yaw_px});
}

/* By depth from motion. Yaw also tilts the rows, but so can a good lens, by as much as half a degree does. */
static rig_error crop_check_columns(crop_check *check, const pose_candidate *candidate,
                                    const rig_samples *samples, const rig_error *error) {
    rig_error best = *error;
    double least_cost = 0;
    for (int is_turn = 0; is_turn < 2; is_turn++) {
        rig_error other =
            error_with_cause(error, RIG_YAW, RIG_OFFSET, samples_mean_shift(samples).x, is_turn);
        if (fabsf(other.terms[RIG_YAW] - error->terms[RIG_YAW]) < LEAST_COLUMN_SHIFT_PX)
            continue;
        least_cost = least_cost > 0 ? least_cost : CLEAR_COST_SHARE * cost_under(check, candidate, error);
        double cost = cost_under(check, candidate, &other);
        best = cost < least_cost ? other : best;
        least_cost = fmin(cost, least_cost);
    }
    return best;
}

void crop_check_review(crop_check *check, const pose_tracker *tracker, rig_filter *filter) {
    rig_error error = filter->in_force;
    if (rig_errors_distance_px(&error, &check->judged) > LEAST_COLUMN_SHIFT_PX) {
        check->judged = error;
        check->frames_since = 0;
    }
    bool is_due = check->frames_since < FIRST_REVIEWS || check->frames_since == REVIEW_PERIOD;
    check->frames_since = check->frames_since == REVIEW_PERIOD ? FIRST_REVIEWS : check->frames_since + 1;
    if (!is_due || rig_errors_distance_px(&error, &(rig_error){0}) < LEAST_ROW_SHIFT_PX)
        return;
    rig_samples samples;
    rig_samples_take(&samples, tracker, false);
    error = crop_check_rows(&samples, &error);
    error = crop_check_columns(check, tracker->best, &samples, &error);
    filter_replace(filter, &error);
}

bool crop_check_knock(const pose_tracker *tracker, const rig_error *before, rig_filter *filter) {
    rig_samples samples;
    rig_samples_take(&samples, tracker, false);
    rig_error error = crop_check_rows(&samples, &filter->in_force);
    /* The reference frame's depths are from before the knock, so they show its shape without any motion. */
    rig_samples_take(&samples, tracker, true);
    rig_fit fit = rig_fit_solve(&samples, &error, (1 << RIG_TERMS) - 1, 2);
    float old_yaw = before->terms[RIG_YAW], new_yaw = error.terms[RIG_YAW];
    if (fabsf(new_yaw - old_yaw) > LEAST_ROW_SHIFT_PX && term_favours(&fit, RIG_YAW, old_yaw, new_yaw)) {
        error.terms[RIG_YAW] = old_yaw;
        error = rig_fit_solve(&samples, &error, 1 << RIG_OFFSET, 16).mean;
    }
    bool has_changed = rig_errors_distance_px(&error, &filter->in_force) > 0;
    filter_replace(filter, &error);
    return has_changed;
}
