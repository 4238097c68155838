#include "track/tracker.h"

#include <stdlib.h>

#include "base/memory.h"
#include "track/course.h"
#include "track/recognition.h"

enum { LEAST_KEYFRAME_POINTS = 30 };

/* Past this mean parallax, patches look too different from their keyframe's. */
#define KEYFRAME_PARALLAX_RAD 0.04

/* While lost, a frame with far fewer or weaker corners than the keyframe is more likely a bad image than a
 * new place, for this long. */
#define PATIENCE_S 0.7

/* The share of a frame's disparity offset that is put down to the rig's flexing in that frame. The rest is
 * taken for an error of the points, so that over a few keyframes the offset averages to what the calibration
 * says: none. */
#define FLEX_SHARE 0.7F

struct tracker {
    compute *compute;
    rig rig;
    seeder *seeder;
    recognition *recognition;
    locator locator;
    course course;
    landmarks landmarks, renewed;
    uint64_t frame_count, next_id, keyframe_count;
    int most_inliers;    /* since the keyframe */
    double inlier_share; /* of the points in view, in the last frame that was located */
    motion_results results;
};

tracker *tracker_open(compute *compute, const rig *rig) {
    tracker *tracker = memory_zeroed(1, sizeof *tracker);
    tracker->compute = tracker->locator.compute = compute;
    tracker->rig = *rig;
    tracker->locator.rig = &tracker->rig;
    tracker->locator.landmarks = &tracker->landmarks;
    tracker->seeder = seeder_open(rig);
    tracker->recognition = recognition_open(compute);
    return tracker;
}

void tracker_close(tracker *tracker) {
    if (!tracker)
        return;
    recognition_close(tracker->recognition);
    seeder_close(tracker->seeder);
    free(tracker);
}

/* Whether looking further could not be expected to find much more. */
static bool tracker_is_satisfied(const tracker *tracker) {
    const location *best = tracker->locator.best;
    return best && best->fit.inliers >= 0.5 * tracker->inlier_share * best->in_view;
}

/* Tries turns to each side of the guess, nearest first. */
static bool tracker_look_around(tracker *tracker, const pose *guess, error *error) {
    static const int8_t turns[][2] = {{1, 0}, {-1, 0}, {0, 1},  {0, -1},  {1, 1}, {-1, 1}, {1, -1}, {-1, -1},
                                      {2, 0}, {-2, 0}, {0, 2},  {0, -2},  {2, 1}, {-2, 1}, {2, -1}, {-2, -1},
                                      {1, 2}, {-1, 2}, {1, -2}, {-1, -2}, {3, 0}, {-3, 0}};
    double step_rad = 1.5 * locator_reach_px(&tracker->locator) / tracker->rig.fx;
    for (size_t i = 0; i < COUNT_OF(turns) && !tracker->locator.best; i++) {
        pose turn = pose_exp(&(twist){{0, 0, 0, turns[i][1], turns[i][0], 0}}, step_rad),
             turned = pose_multiply(&turn, guess);
        if (!locator_try(&tracker->locator, &turned, false, error))
            return false;
    }
    return true;
}

/* The cheapest way first. */
static bool tracker_locate(tracker *tracker, const tracker_frame *frame, error *error) {
    locator *locator = &tracker->locator;
    const pose *guess = &tracker->course.motion;
    if (!locator_try(locator, guess, false, error))
        return false;
    if (!tracker_is_satisfied(tracker) &&
        !locator_try(locator, locator->best ? &locator->best->fit.motion : guess, true, error))
        return false;
    if (!tracker_is_satisfied(tracker) && !locator_try(locator, &tracker->course.located, true, error))
        return false;
    if (!tracker_is_satisfied(tracker) &&
        !recognition_try(tracker->recognition, frame, locator, guess, error))
        return false;
    return tracker_look_around(tracker, guess, error);
}

static void tracks_add(track_set *tracks, const landmark *point, uint64_t frame_count, point2 at,
                       float disparity) {
    uint32_t index = tracks->count++;
    tracks->id[index] = point->id;
    tracks->age[index] = (uint32_t)(frame_count - point->first_frame);
    tracks->uvu[index][0] = at.x;
    tracks->uvu[index][1] = at.y;
    tracks->uvu[index][2] = isnan(disparity) ? float_nan() : at.x - disparity;
}

static void tracker_start_track(tracker *tracker, landmark *point) {
    point->id = tracker->next_id++;
    point->first_frame = tracker->frame_count;
    point->has_lapsed = false;
}

/* Publishes the inliers, and anchors them in this frame in case it becomes a keyframe. */
static void tracker_accept(tracker *tracker, const location *location) {
    const fit *fit = &location->fit;
    course_correct(&tracker->course, &fit->motion, &fit->covariance);
    tracker->results.pose.inliers = (uint32_t)fit->inliers;
    tracker->inlier_share = (double)fit->inliers / location->in_view;
    tracker->most_inliers = int_max(tracker->most_inliers, fit->inliers);
    for (int i = 0; i < tracker->landmarks.count; i++)
        tracker->landmarks.at[i].is_confirmed = false;
    for (int i = 0; i < location->sightings.count; i++) {
        if (!fit_is_inlier(fit, i))
            continue;
        landmark *point = &tracker->landmarks.at[location->sightings.source[i]];
        const track_result *seen = &location->seen[i];
        if (point->has_lapsed)
            tracker_start_track(tracker, point);
        point->is_confirmed = true;
        tracks_add(&tracker->results.tracks, point, tracker->frame_count, seen->at,
                   seen->disparity_variance > 0 ? seen->disparity : NAN);
        /* A patch repeats its own errors from frame to frame, so many sightings are worth less than they
         * seem. */
        float variance =
            four_at(fit->misfits.disparity_variance, i) + 2 * ALIGNMENT_FLOOR_PX * ALIGNMENT_FLOOR_PX;
        landmark *renewed = &tracker->renewed.at[tracker->renewed.count++];
        *renewed = *point;
        renewed->anchor = (anchor){
            seen->at, four_at(fit->misfits.disparity, i) + (1 - FLEX_SHARE) * fit->offset_px, variance};
    }
    for (int i = 0; i < tracker->landmarks.count; i++)
        tracker->landmarks.at[i].has_lapsed = !tracker->landmarks.at[i].is_confirmed;
}

static bool tracker_wants_keyframe(const tracker *tracker, const location *location) {
    const rig *rig = &tracker->rig;
    pose turned = location->fit.motion;
    memset(turned.translation, 0, sizeof turned.translation);
    if (location_shift_px(location, rig, &location->fit.motion, &turned) > KEYFRAME_PARALLAX_RAD * rig->fx)
        return true;
    /* A camera that stands still loses points only to what passes in front of it, and gets them back. */
    int inliers = location->fit.inliers;
    bool overlaps = 4 * inliers > 3 * tracker->most_inliers && 2 * inliers > tracker->landmarks.count;
    return !overlaps && location_shift_px(location, rig, &location->fit.motion, &POSE_IDENTITY) > 2;
}

static bool tracker_try_keyframe(tracker *tracker, const tracker_frame *frame, error *error) {
    landmarks *renewed = &tracker->renewed;
    float offset_px = tracker->locator.best ? tracker->locator.best->fit.offset_px : 0;
    int added = seeder_fill(tracker->seeder, tracker->compute, frame->lane, renewed, error);
    bool is_patient = tracker->results.pose.is_lost && tracker->course.lost_s < PATIENCE_S;
    if (added < 0 || renewed->count < LEAST_KEYFRAME_POINTS ||
        (is_patient && 2 * landmarks_strength(renewed) < landmarks_strength(&tracker->landmarks)))
        return added >= 0;
    for (landmark *point = &renewed->at[renewed->count - added]; point < &renewed->at[renewed->count];
         point++) {
        tracker_start_track(tracker, point);
        tracks_add(&tracker->results.tracks, point, tracker->frame_count, point->anchor.at,
                   point->anchor.disparity);
        point->anchor.disparity -= FLEX_SHARE * offset_px;
    }
    /* A good image that shows nothing of the keyframe is a sign that the prediction has failed too. */
    if (tracker->results.pose.is_lost && tracker->landmarks.count > 0)
        course_doubt(&tracker->course);
    tracker->landmarks.count = renewed->count;
    memcpy(tracker->landmarks.at, renewed->at, (size_t)renewed->count * sizeof(landmark));
    tracker->most_inliers = 0;
    tracker->results.pose.is_keyframe = true;
    tracker->results.keyframe_number = tracker->keyframe_count++;
    course_rebase(&tracker->course, &tracker->rig, tracker->results.keyframe_covariance);
    return compute_keep_reference(tracker->compute, frame->lane, error) &&
           recognition_remember(tracker->recognition, frame, error);
}

const motion_results *tracker_step(tracker *tracker, const tracker_frame *frame, error *error) {
    motion_results *results = &tracker->results;
    bool is_first = tracker->frame_count++ == 0 || frame->segment != results->pose.segment;
    if (is_first) {
        course_start(&tracker->course, frame->time_ns);
        tracker->landmarks.count = 0;
        tracker->inlier_share = 1;
    } else {
        course_predict(&tracker->course, frame->time_ns);
    }
    locator_begin(&tracker->locator, frame->lane, frame->index);
    if (tracker->landmarks.count > 0 && !tracker_locate(tracker, frame, error))
        return NULL;
    const location *location = tracker->locator.best;
    results->pose = (pose_estimate){.segment = frame->segment, .is_lost = !location};
    results->tracks.count = 0;
    tracker->renewed.count = 0;
    if (location)
        tracker_accept(tracker, location);
    if ((!location || tracker_wants_keyframe(tracker, location)) &&
        !tracker_try_keyframe(tracker, frame, error))
        return NULL;
    course_publish(&tracker->course, &tracker->rig, &results->pose);
    /* The first frame is the origin, so its pose is no prediction. */
    if (is_first && results->pose.is_keyframe) {
        results->pose.is_lost = false;
        results->pose.inliers = results->tracks.count;
    }
    return results;
}
