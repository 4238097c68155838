#include "odometry/health/step_check.h"

enum { LEAST_BAND_POINTS = 15 };

/* A surprise is beyond all three: pixels, times the usual miss, and squared standard deviations. */
#define SURPRISING_PX 3.0
#define SURPRISING_FACTOR 2.5
#define SURPRISING_SQUARED 50.0

/* Each band's share of inliers, or -1 where too few points are in view. */
static void band_shares(const pose_candidate *candidate, const rig *rig, double shares[VIEW_BANDS]) {
    view_cells cells = view_cells_make(rig);
    for (int i = 0; i < candidate->observations.count; i++) {
        if (fit_is_inlier(&candidate->fit, i))
            view_cells_count(&cells, candidate->seen[i].at);
    }
    int inliers[VIEW_BANDS];
    view_cells_bands(&cells, inliers);
    for (int band = 0; band < VIEW_BANDS; band++) {
        int in_view = candidate->band_in_view[band];
        shares[band] = in_view < LEAST_BAND_POINTS ? -1 : (double)inliers[band] / in_view;
    }
}

/* Whether some of these bands have lost a good part of the points, while others have kept all theirs. */
static bool bands_are_split(const step_check *check, const pose_candidate *candidate, const double *shares,
                            int first, int end) {
    int lost = 0, kept = 0;
    for (int band = first; band < end; band++) {
        double usual = check->shares[band];
        int count = usual > 0.4 && shares[band] >= 0 ? candidate->band_in_view[band] : 0;
        lost += shares[band] < 0.25 * usual ? count : 0;
        kept += shares[band] > 0.75 * usual ? count : 0;
    }
    return 12 * lost > candidate->in_view && 5 * kept > candidate->in_view;
}

step_verdict step_check_judge(const step_check *check, const pose_candidate *candidate, const rig *rig,
                              const uncertain_pose *predicted, double periods) {
    step_verdict verdict = {.miss_px =
                                pose_candidate_shift_px(candidate, &candidate->fit.motion, &predicted->mean)};
    if (verdict.miss_px > fmax(SURPRISING_PX, SURPRISING_FACTOR * check->usual_miss_px * periods)) {
        pose back = pose_inverse(&predicted->mean), change = pose_multiply(&candidate->fit.motion, &back);
        twist miss = pose_log(&change), weighed = {0};
        double squared = 0;
        for (int i = 0, is_solved = matrix6_solve(&predicted->covariance, &miss, &weighed);
             is_solved && i < 6; i++)
            squared += miss.at[i] * weighed.at[i];
        verdict.is_surprising = squared > SURPRISING_SQUARED;
        verdict.is_unusual = verdict.is_surprising || check->usual_miss_px > 0;
    }
    const double *shares = verdict.shares;
    band_shares(candidate, rig, verdict.shares);
    verdict.is_partial = bands_are_split(check, candidate, shares, 0, ROW_BANDS) ||
                         bands_are_split(check, candidate, shares, ROW_BANDS, VIEW_BANDS);
    return verdict;
}

band_count step_count_low_bands(const step_verdict *step, const pose_candidate *candidate, double low_share,
                                double whole_share) {
    static const int edges[] = {0, ROW_BANDS, VIEW_BANDS};
    band_count most = {0};
    for (int axis = 0; axis < 2; axis++) {
        band_count low = {0};
        bool has_whole = false;
        for (int band = edges[axis]; band < edges[axis + 1]; band++) {
            bool is_low = step->shares[band] >= 0 && step->shares[band] < low_share;
            low.bands += is_low;
            low.points += is_low ? candidate->band_in_view[band] : 0;
            has_whole |= step->shares[band] > whole_share;
        }
        if (has_whole)
            most = (band_count){int_max(most.bands, low.bands), int_max(most.points, low.points)};
    }
    return most;
}

void step_check_learn(step_check *check, const double shares[VIEW_BANDS], double miss_px, double periods) {
    for (int band = 0; band < VIEW_BANDS; band++) {
        if (shares[band] >= 0)
            check->shares[band] =
                check->shares[band] > 0 ? (check->shares[band] + shares[band]) / 2 : shares[band];
    }
    check->usual_miss_px = fmax(0.8 * check->usual_miss_px, miss_px / (periods * periods));
}
