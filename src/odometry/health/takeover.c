#include "odometry/health/takeover.h"

enum { COVERED_FRAMES = 3, LEAST_CONFIRMED = 40 };

/* After the first, what was seen to cover the scene may have gone. After the second, a prediction is no
 * better than whatever is in view. */
#define LONGEST_GAP_S 1.0
#define LONGEST_TAKEOVER_S 3.0

/* Of disparities. What hides the scene is in front of it, and when it goes they fall at once. */
#define NEARER_FACTOR 1.2
#define GONE_FACTOR 0.85

#define LEAST_MISS_PX 1.0

/* Of inliers, in a band where next to nothing moves with the scene, and in one where the scene remains. */
#define COVERED_BAND_SHARE 0.15
#define SCENE_BAND_SHARE 0.4

static int confirmed_inliers(const pose_tracker *tracker) {
    const pose_candidate *candidate = tracker->best;
    int count = 0;
    for (int i = 0; i < candidate->observations.count; i++)
        count += fit_is_inlier(&candidate->fit, i) &&
                 tracker->landmarks->at[candidate->observations.source[i]].is_confirmed;
    return count;
}

bool rests_on_new_points(const pose_tracker *tracker) {
    return 8 * confirmed_inliers(tracker) < tracker->best->fit.inliers;
}

/* A shaken camera could have moved as the object does, and so could any after a while. So an object is also
 * known by its depth: it is in front of a scene that was there a moment ago. */
static bool takeover_begins(const takeover *takeover, const pose_tracker *tracker, const scene_frame *frame,
                            const step_verdict *step, double front_px) {
    if (step->is_surprising && frame->is_prediction_measured && frame->coasted_s < LONGEST_TAKEOVER_S &&
        rests_on_new_points(tracker))
        return true;
    if (takeover->disparity_px <= front_px || step->miss_px <= LEAST_MISS_PX * frame->periods ||
        frame->coasted_s >= LONGEST_GAP_S)
        return false;
    int confirmed = landmarks_count_confirmed(tracker->landmarks), kept = confirmed_inliers(tracker);
    /* The last strip of the scene may be fitted together with the object, but not most of what was left. */
    if (takeover->covered_frames > 0)
        return (step->is_unusual && 2 * kept < confirmed) || rests_on_new_points(tracker);
    return rests_on_new_points(tracker) && confirmed >= LEAST_CONFIRMED && 8 * kept < confirmed;
}

bool takeover_judge(takeover *takeover, const pose_tracker *tracker, const scene_frame *frame,
                    const step_verdict *step) {
    double miss_px = step->miss_px / frame->periods, last_px = takeover->disparity_px,
           front_px = NEARER_FACTOR * takeover->scene_disparity_px + 1;
    takeover->disparity_px = tracker->best->fit.mean_disparity;
    if (!takeover->is_active) {
        takeover->first_miss_px = miss_px;
        takeover->is_active = takeover_begins(takeover, tracker, frame, step, front_px);
        return takeover->is_active;
    }
    bool has_gone = last_px > front_px && takeover->disparity_px < GONE_FACTOR * last_px;
    bool moves_in_front =
        takeover->disparity_px > front_px && miss_px > fmax(LEAST_MISS_PX, takeover->first_miss_px / 10);
    takeover->is_active =
        frame->coasted_s < LONGEST_TAKEOVER_S && !has_gone && (step->is_surprising || moves_in_front);
    return takeover->is_active;
}

void takeover_learn(takeover *takeover, const pose_candidate *candidate, const scene_frame *frame,
                    const step_verdict *step) {
    /* After lost frames the view has changed, which also costs the near parts their points. */
    bool is_covered = frame->coasted_s == 0 &&
                      3 * step_count_low_bands(step, candidate, COVERED_BAND_SHARE, SCENE_BAND_SHARE).points >
                          candidate->in_view;
    takeover->covered_frames = is_covered ? COVERED_FRAMES : int_max(takeover->covered_frames - 1, 0);
    /* What is left of a scene that is being covered says little of its depth. */
    double change = takeover->disparity_px - takeover->scene_disparity_px;
    takeover->scene_disparity_px +=
        takeover->covered_frames > 0 && takeover->scene_disparity_px != 0 ? change / 10 : change;
}
