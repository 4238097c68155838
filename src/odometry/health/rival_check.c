#include "odometry/health/rival_check.h"

enum { LEAST_RIVAL_BANDS = 2 };

/* A band with a smaller share of inliers is not the candidate's. */
#define OWN_BAND_SHARE 0.25

/* Counts such bands, if another is whole. Blur would leave none so. */
static int bands_count_others(const double *shares, int first, int end) {
    int others = 0;
    bool has_own = false;
    for (int band = first; band < end; band++) {
        others += shares[band] >= 0 && shares[band] < OWN_BAND_SHARE;
        has_own |= shares[band] > 2 * OWN_BAND_SHARE;
    }
    return has_own ? others : 0;
}

bool rival_check_measure(pose_tracker *tracker, const step_verdict *step, float *apart_px, error *error) {
    const pose_candidate *best = tracker->best;
    int bands = int_max(bands_count_others(step->shares, 0, ROW_BANDS),
                        bands_count_others(step->shares, ROW_BANDS, VIEW_BANDS));
    if (bands == 0)
        *apart_px = 0;
    if (bands < LEAST_RIVAL_BANDS)
        return true;
    const observations *others = pose_tracker_follow_others(tracker, error);
    if (!others)
        return false;
    /* A rival's points soon move out of the search's reach, and it is no less a rival for that. */
    float found_px = scene_rival_px(&best->fit, &best->observations, others, tracker->seed);
    *apart_px = found_px > 0 ? found_px : *apart_px;
    return true;
}
