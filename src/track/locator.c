#include "track/locator.h"

enum { ROUGH_POINTS = 128, LEAST_CONFIRMED = 40, LEAST_CONSENSUS = 10, LEAST_INLIERS = 16, MOST_PASSES = 3 };

#define ROUGH_FLOOR_PX 0.7F

void locator_begin(locator *locator, int lane, uint64_t seed) {
    locator->lane = lane;
    locator->seed = seed;
    locator->best = NULL;
}

static int top_level(const locator *locator) {
    return compute_track_levels(locator->compute) - 1;
}

double locator_reach_px(const locator *locator) {
    return 2 << top_level(locator);
}

/* Asks for every `stride`th point that is in view, and returns how many that makes. */
static int locator_predict(locator *locator, const pose *motion, bool only_confirmed, int stride) {
    int count = 0;
    for (int i = 0, skipped = 0; i < locator->landmarks->count; i++) {
        const landmark *point = &locator->landmarks->at[i];
        if ((point->is_confirmed || !only_confirmed) && skipped++ % stride == 0 &&
            anchor_predict(&point->anchor, locator->rig, motion, &locator->requests[count]))
            locator->sources[count++] = i;
    }
    return count;
}

static bool locator_follow(locator *locator, int count, bool is_rough, location *location, error *error) {
    for (int i = 0, level = is_rough ? top_level(locator) : 0; i < count; i++) {
        locator->requests[i].is_rough = is_rough;
        locator->requests[i].top_level = level;
    }
    if (!compute_follow(locator->compute, locator->lane, locator->requests, count, locator->results, error))
        return false;
    location->in_view = count;
    sightings_clear(&location->sightings, locator->rig);
    for (int i = 0; i < count; i++) {
        if (locator->results[i].quality == 0)
            continue;
        int source = locator->sources[i];
        location->seen[location->sightings.count] = locator->results[i];
        sightings_add(&location->sightings, source, &locator->landmarks->at[source].anchor,
                      &locator->results[i], is_rough ? ROUGH_FLOOR_PX : ALIGNMENT_FLOOR_PX);
    }
    return true;
}

static location *locator_spare(locator *locator) {
    return &locator->locations[locator->best == locator->locations];
}

float location_shift_px(const location *location, const rig *rig, const pose *a, const pose *b) {
    enum { EVERY = 4 }; /* of the sightings is plenty for a mean */
    double sum = 0;
    int count = 0;
    for (int i = 0; i < location->sightings.count; i += EVERY) {
        const four_sightings *group = &location->sightings.groups[i / EVERY];
        double ray[3] = {group->ray_x[0], group->ray_y[0], 1}, at[2][3];
        double inverse_depth = group->disparity[0] / (rig->fx * rig->baseline_m);
        for (int k = 0; k < 2; k++) {
            rotation_apply((k ? b : a)->rotation, ray, at[k]);
            for (int axis = 0; axis < 3; axis++)
                at[k][axis] += (k ? b : a)->translation[axis] * inverse_depth;
        }
        if (!fit_is_inlier(&location->fit, i) || at[0][2] < 0.1 || at[1][2] < 0.1)
            continue;
        double x = at[0][0] / at[0][2] - at[1][0] / at[1][2], y = at[0][1] / at[0][2] - at[1][1] / at[1][2];
        sum += rig->fx * sqrt(x * x + y * y);
        count++;
    }
    return count ? (float)(sum / count) : 0;
}

/* From a wrong motion some patches still settle on something alike, but few, and scattered. Many that are
 * scattered mean soft images, a rolling shutter or a rough calibration. */
static bool location_is_believable(const location *location) {
    return location->fit.inliers >= LEAST_INLIERS && 8 * location->fit.inliers >= location->in_view &&
           (location->fit.noise < 3 || 3 * location->fit.inliers >= location->in_view);
}

/* For a motion that is already good to a few pixels. */
static bool locator_try_exactly(locator *locator, const pose *motion, error *error) {
    location *location = locator_spare(locator);
    pose start = *motion;
    for (int pass = 0; pass < MOST_PASSES; pass++) {
        if (!locator_follow(locator, locator_predict(locator, &start, false, 1), false, location, error))
            return false;
        if (!fit_refine(&location->sightings, &start, &location->fit))
            return true;
        if (location_shift_px(location, locator->rig, &start, &location->fit.motion) < 0.7F)
            break;
        start = location->fit.motion;
    }
    if (location_is_believable(location) &&
        (!locator->best || location->fit.inliers > locator->best->fit.inliers))
        locator->best = location;
    return true;
}

bool locator_try(locator *locator, const pose *guess, bool is_thorough, error *error) {
    /* Points on something that has been moving are not confirmed, so they get no vote. */
    int confirmed = 0;
    for (int i = 0; i < locator->landmarks->count; i++)
        confirmed += locator->landmarks->at[i].is_confirmed;
    bool only_confirmed = !is_thorough && confirmed >= LEAST_CONFIRMED;
    int offered = only_confirmed ? confirmed : locator->landmarks->count;
    int stride = is_thorough ? 1 : int_max((offered + ROUGH_POINTS / 2) / ROUGH_POINTS, 1);
    location *location = locator_spare(locator);
    if (!locator_follow(locator, locator_predict(locator, guess, only_confirmed, stride), true, location,
                        error))
        return false;
    pose motion = *guess, wider;
    if (fit_consensus(&location->sightings, locator->seed, &motion) < LEAST_CONSENSUS)
        return true;
    if (fit_wider_consensus(&location->sightings, locator->seed, &motion, &locator->dissenters, &wider) >=
        LEAST_CONSENSUS) {
        if (!locator_try_exactly(locator, &wider, error))
            return false;
        if (locator->best)
            return true;
    }
    return locator_try_exactly(locator, &motion, error);
}
