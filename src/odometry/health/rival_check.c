#include "odometry/health/rival_check.h"

enum { MOST_PROBED = 128, LEAST_RIVAL_BANDS = 2 };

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

/* Lists a sample of the points that are no inliers, and returns their number. */
static int others_choose(const pose_tracker *tracker, int *sources) {
    const pose_candidate *best = tracker->best;
    bool is_inlier[MAX_TRACKS];
    pose_candidate_mark_inliers(best, is_inlier);
    int stride = divide_up(int_max(best->in_view - best->fit.inliers, 1), MOST_PROBED), count = 0;
    for (int i = 0, skipped = 0; i < tracker->landmarks->count; i++) {
        if (!is_inlier[i] && skipped++ % stride == 0)
            sources[count++] = i;
    }
    return count;
}

bool rival_check_measure(const pose_tracker *tracker, const step_verdict *step, probe *probe,
                         observations *scratch, float *apart_px, error *error) {
    const pose_candidate *best = tracker->best;
    int bands = int_max(bands_count_others(step->shares, 0, ROW_BANDS),
                        bands_count_others(step->shares, ROW_BANDS, VIEW_BANDS));
    if (bands == 0)
        *apart_px = 0;
    if (bands < LEAST_RIVAL_BANDS)
        return true;
    int sources[MAX_TRACKS], count = others_choose(tracker, sources);
    projector by = pose_tracker_projector(tracker, &best->fit.motion);
    const track_request pattern = {.top_level = compute_track_levels(tracker->compute) - 1, .is_rough = true};
    probe->count = landmarks_predict(tracker->landmarks, &by, tracker->rig_error, &pattern, count, sources,
                                     probe->requests);
    if (!probe_run(probe, tracker, error))
        return false;
    anchor anchors[MAX_TRACKS];
    int found = 0;
    for (int i = 0; i < probe->count; i++) {
        anchors[found] = tracker->landmarks->at[sources[i]].anchor;
        probe->results[found] = probe->results[i];
        found += probe->results[i].quality != 0;
    }
    observations_make(scratch, tracker->rig, found,
                      &(observation_input){anchors, probe->results, tracker->rig_error, ROUGH_FLOOR_PX, 0});
    /* A rival's points soon move out of the search's reach, and it is no less a rival for that. */
    float found_px = scene_rival_px(&best->fit, &best->observations, scratch, tracker->seed);
    *apart_px = found_px > 0 ? found_px : *apart_px;
    return true;
}
