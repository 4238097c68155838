#include "odometry/health/rival_check.h"

enum { LEAST_RIVAL_BANDS = 2 };

/* A rival's points soon move out of the search's reach. It is taken to go on for so long. */
enum { LONGEST_UNSEEN_FRAMES = 40 };

/* Less is the noise of rough alignments. */
#define LEAST_STEP_PX 0.25F

/* A band with a smaller share of inliers is not the candidate's. */
#define OWN_BAND_SHARE 0.25

/* A step that has changed from one part to the other shows in the prediction's miss. */
static void rival_check_note(rival_check *check, float apart_px, float miss_px) {
    float step_px = fmaxf(fabsf(apart_px - check->apart_px), fminf(miss_px, apart_px));
    *check = (rival_check){apart_px, step_px < LEAST_STEP_PX ? 0 : step_px, 0};
}

static void rival_check_coast(rival_check *check) {
    if (check->unseen_frames < LONGEST_UNSEEN_FRAMES)
        check->unseen_frames++;
    else
        check->step_px = 0;
    check->apart_px += check->step_px;
}

bool rival_check_measure(rival_check *check, pose_tracker *tracker, const step_verdict *step, error *error) {
    const pose_candidate *best = tracker->best;
    int bands = step_count_low_bands(step, best, OWN_BAND_SHARE, 2 * OWN_BAND_SHARE).bands;
    float apart_px = 0;
    if (bands >= LEAST_RIVAL_BANDS) {
        const observations *others = pose_tracker_follow_others(tracker, error);
        if (!others)
            return false;
        apart_px = scene_rival_px(&best->fit, &best->observations, others, tracker->seed);
    }
    if (apart_px > 0)
        rival_check_note(check, apart_px, (float)step->miss_px);
    else if (bands > 0)
        rival_check_coast(check);
    else
        *check = (rival_check){0};
    return true;
}
