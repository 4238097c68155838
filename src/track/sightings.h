/* Keyframe points as seen in the current frame, and their reprojection errors under a motion.
 *
 * A point is its pixel in the keyframe, which defines it and so is exact, and a disparity, which is
 * uncertain. A sighting is its pixel in the current left image and its disparity there. Each point's
 * disparity is eliminated from the normal equations, so a fit adjusts the motion and the points together, and
 * a far point constrains the rotation alone. Sums run four floats abreast in a fixed order: the same bits on
 * every machine. */
#pragma once

#include "camera/rig.h"
#include "compute/maths/track.h"
#include "compute/motion.h"
#include "track/rigid.h"

typedef float four __attribute__((vector_size(16)));

/* A keyframe's point. */
typedef struct anchor {
    point2 at;
    float disparity, variance;
} anchor;

typedef struct four_sightings {
    four ray_x, ray_y, disparity, disparity_weight; /* in the keyframe */
    four x, y, seen_disparity;                      /* from the principal point */
    four white_xx, white_yx, white_yy, white_d;     /* turn errors into standard deviations */
    four present;                                   /* 1, or 0 for padding */
} four_sightings;

enum { SIGHTING_GROUPS = MAX_TRACKS / 4 };

typedef struct sightings {
    const rig *rig;
    int count;
    int source[MAX_TRACKS]; /* the caller's number for each */
    four_sightings groups[SIGHTING_GROUPS];
} sightings;

/* What a motion leaves of each sighting. */
typedef struct misfits {
    four squared[SIGHTING_GROUPS];   /* in standard deviations, with the point's disparity at its best */
    four disparity[SIGHTING_GROUPS]; /* that best, as the current frame would see it */
    four disparity_variance[SIGHTING_GROUPS];
    four offset_pull[SIGHTING_GROUPS],
        offset_weight[SIGHTING_GROUPS]; /* normal equation of an offset to all seen disparities */
} misfits;

static inline float four_at(const four *values, int index) {
    return values[index / 4][index % 4];
}

static inline double four_total(four values) {
    return ((double)values[0] + values[1]) + ((double)values[2] + values[3]);
}

void sightings_clear(sightings *sightings, const rig *rig);

/* `floor_px` is noise that the alignment cannot know of, added to its own estimate. */
void sightings_add(sightings *sightings, int source, const anchor *anchor, const track_result *seen,
                   float floor_px);

/* Takes `offset_px` off every seen disparity. */
void sightings_offset(sightings *sightings, float offset_px);

/* Lane `lane` of `group` becomes sighting `index`. */
void sightings_copy(const sightings *sightings, int index, four_sightings *group, int lane);

void sightings_misfit(const sightings *sightings, const pose *current_from_keyframe, misfits *misfits);

/* The normal equations, lower triangle, for a twist applied on the left. A sighting's weight falls to a
 * quarter where its squared misfit is `squared_scale`. */
void sightings_normal_equations(const rig *rig, const four_sightings *groups, int group_count,
                                const pose *current_from_keyframe, float squared_scale, matrix6 *normal,
                                twist *pull);
