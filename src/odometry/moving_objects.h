/* Tells the scene from an object that moves in it. */
#pragma once

#include "odometry/fit.h"

/* A vehicle can hold more points than the scene, but the scene lies around and behind it. Looks among the
 * observations that `motion` leaves out for a motion whose inliers are farther and spread more widely, and
 * returns how many of them agree with it, or 0. `rest` is scratch space. */
int scene_behind_consensus(const observations *all, uint64_t seed, const pose *motion, observations *rest,
                           pose *wider);

/* Of what moves in the image, and what stays in place. If not, the second may be a hood, which is nearer than
 * the scene, or an overlay, which has no disparity. */
static inline bool is_in_front(double moving_disparity_px, double staying_disparity_px) {
    return staying_disparity_px > 1 && moving_disparity_px > 1.25 * staying_disparity_px;
}

/* An object that starts slowly in front of a standing camera draws the fit along, since its points never lie
 * far from the scene's. This is whether the fit has left behind points that still agree with the `standing`
 * motion, and that lie behind those that have moved and about as widely. `is_scene` then has all that agree.
 */
bool scene_left_standing(const fit *fit, const observations *observations, const pose *standing,
                         bool is_scene[MAX_TRACKS]);

/* Looks for a motion of `others`, a sample of the points that the fit leaves out. If its points may as well
 * be the scene as the fit's, returns how far the two motions put them apart, and otherwise 0. */
float scene_rival_px(const fit *fit, const observations *observations, const struct observations *others,
                     uint64_t seed);

typedef struct motion_splitter {
    int watched_frames; /* for so many more, a split is tried without cause, since one was found */
    int frames;
    double usual_share; /* of the squared residuals that neighbours have in common */
    double tried_share; /* at the last try */
    int vain_frames;    /* for so many more, that counts as vain */
    observations part;
    fit fits[2];
} motion_splitter;

void motion_splitter_start(motion_splitter *splitter);

/* An object that moves by a few pixels against the scene is no outlier, since it raises the noise by which
 * outliers are judged. The fit is then a blend, and passes for an error of the rig. This is whether two
 * motions explain the observations far better than that. `scene` is then the scene's, and `is_scene` has all
 * but the object's points. */
bool scene_split_from_blend(motion_splitter *splitter, const fit *blend, const observations *observations,
                            const rig_filter *rig, uint64_t seed, const pose *predicted, pose *scene,
                            bool is_scene[MAX_TRACKS]);
