#include "odometry/velocities.h"

#include <math.h>

#include "base/maths.h"

/* The third step is the first that can test an extrapolation. Until then, it is this doubtful. */
enum { TESTING_STEPS = 2 };
#define FIRST_RATE_SIGMA 1.0

#define RATE_VARIANCE_GAIN 0.2

/* Stamps that are taken on arrival come in bursts. A step under this share of the usual one has an early
 * stamp. */
#define EARLY_SHARE 0.6

void velocity_history_begin_frame(velocity_history *history, const pose *located, double stamped_s,
                                  double usual_s) {
    history->located = *located;
    history->step_s = stamped_s < EARLY_SHARE * usual_s
                          ? usual_s
                          : stamped_s - maths_clamp(stamped_s - usual_s, 0, history->early_s);
    history->early_s = fmax(history->step_s - stamped_s, 0);
}

velocities velocities_at(const velocity_history *history, const pose *motion) {
    const velocities *last = &history->last;
    pose back = pose_inverse(&history->located), step = pose_multiply(motion, &back);
    velocities made = {.mean = pose_log(&step), .at_reference = last->at_reference};
    double step_s = history->step_s, between_s = (step_s + history->last_step_s) / 2;
    for (int k = 0; k < 6; k++) {
        double mean = made.mean.at[k] /= step_s;
        /* Steps are too noisy for a translation's acceleration: it would feed their errors back. */
        if (history->steps > 0 && k >= 3)
            made.acceleration.at[k] = (mean - last->mean.at[k]) / between_s;
        made.at_end.at[k] = mean + made.acceleration.at[k] * step_s / 2;
        made.at_start.at[k] =
            history->steps > 0 ? mean + (last->mean.at[k] - mean) * step_s / 2 / between_s : mean;
        if (!history->knows_reference)
            made.at_reference.at[k] = mean - made.acceleration.at[k] * step_s / 2;
    }
    for (int k = 0; k < 3; k++) {
        double squared = maths_square((made.acceleration.at[3 + k] - last->acceleration.at[3 + k]) * step_s),
               usual = history->steps > TESTING_STEPS ? last->rate_variance[k] : squared;
        made.rate_variance[k] = history->steps < TESTING_STEPS
                                    ? maths_square(FIRST_RATE_SIGMA)
                                    : usual + RATE_VARIANCE_GAIN * (squared - usual);
    }
    return made;
}

void velocity_history_add(velocity_history *history, const pose *motion, bool is_reference) {
    history->last = velocities_at(history, motion);
    history->steps += history->steps <= TESTING_STEPS;
    history->last_step_s = history->step_s;
    history->knows_reference = !is_reference;
}

void velocity_history_clear(velocity_history *history) {
    history->steps = 0;
    history->knows_reference = false;
}

void velocity_history_move(velocity_history *history, const pose *other_from_this) {
    history->located = pose_multiply(other_from_this, &history->located);
    history->last.mean = twist_move(other_from_this, &history->last.mean);
}
