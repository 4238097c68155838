#include "odometry/health/rival_check.h"

#include "odometry/health/takeover.h"

enum { LEAST_RIVAL_BANDS = 2 };

/* A rival's points soon move out of the search's reach, so it is taken to go on for the first. Where they
 * should be found, one look may still miss them. */
enum { LONGEST_UNSEEN_FRAMES = 40, MISSED_FRAMES = 2 };

/* Less is the noise of rough alignments. */
#define LEAST_STEP_PX 0.25F

/* A band with a smaller share of inliers is not the candidate's. */
#define OWN_BAND_SHARE 0.25

void rival_check_note_reference(rival_check *check) {
    check->apart_px = 0;
    check->frames_left = int_min(check->frames_left, MISSED_FRAMES);
}

static void rival_check_note(rival_check *check, float apart_px, float miss_px) {
    float rate_px = fabsf(apart_px - check->apart_px);
    /* A step that has changed from one part to the other shows in the prediction's miss. */
    *check =
        (rival_check){apart_px, rate_px, fmaxf(rate_px, fminf(miss_px, apart_px)), LONGEST_UNSEEN_FRAMES};
}

static void rival_check_coast(rival_check *check, bool has_left_out_bands) {
    check->frames_left =
        int_min(check->frames_left, has_left_out_bands ? LONGEST_UNSEEN_FRAMES : MISSED_FRAMES);
    if (check->frames_left > 0)
        check->frames_left--;
    else
        *check = (rival_check){.apart_px = has_left_out_bands ? check->apart_px : 0};
    check->apart_px += check->rate_px;
    check->step_px = check->rate_px;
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
    else
        rival_check_coast(check, bands > 0);
    /* The rival's points are those that have not moved with the pose so far. */
    if (check->apart_px > 0 && rests_on_new_points(tracker))
        check->step_px = fmaxf(check->step_px, check->apart_px);
    if (check->step_px < LEAST_STEP_PX)
        check->step_px = check->rate_px = 0;
    return true;
}
