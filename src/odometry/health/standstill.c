#include "odometry/health/standstill.h"

enum { PROVING_FRAMES = 4 };

/* A simulator may stop dead from any speed, and it may hang. One that repeats for this long has stopped. */
#define LONGEST_HANG_S 1.0

bool standstill_judge(standstill *standstill, bool is_unchanged, motion_sign motion, double period_s) {
    standstill->repeated_s = is_unchanged ? standstill->repeated_s + period_s : 0;
    bool is_still =
        is_unchanged && standstill->at_rest != REST_NOISY &&
        (motion == MOTION_NONE || (motion == MOTION_BY_SPEED && standstill->at_rest == REST_EXACT &&
                                   standstill->repeated_s > LONGEST_HANG_S));
    standstill->exact_count =
        is_still ? standstill->exact_count + (standstill->exact_count < PROVING_FRAMES) : 0;
    if (standstill->exact_count == PROVING_FRAMES)
        standstill->at_rest = REST_EXACT;
    return is_still;
}

void standstill_learn(standstill *standstill, const pixel_check *pixels, double shift_px) {
    if (standstill->at_rest == REST_NOISY)
        return;
    standstill->noisy_count = pixel_check_shows_noise(pixels, shift_px) ? standstill->noisy_count + 1 : 0;
    if (standstill->noisy_count == PROVING_FRAMES)
        standstill->at_rest = REST_NOISY;
}
