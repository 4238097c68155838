#include "odometry/frame_role.h"

/* Means over the points. Past this change of size or this parallax, what a patch's warp leaves out outweighs
 * the drift of starting again from the current image; past this shift, so do the lens's errors. */
#define REFERENCE_ZOOM 0.03
#define REFERENCE_PARALLAX_RAD 0.04
#define REFERENCE_SHIFT_RAD 0.2

/* With a lag between the cameras, all depths share the error of the velocity at the reference frame. */
#define LAGGING_ZOOM 0.015

/* Interpolation draws a match toward certain fractions of a pixel. Over shorter shifts than this, that does
 * not average out, and each new reference frame would add it to the path. */
#define LEAST_ZOOM_SHIFT_PX 7

/* Past this, a back end has a baseline to work with. */
#define KEYFRAME_PARALLAX_RAD 0.03

/* Of the most inliers since the keyframe, or since the reference frame. With fewer, it is replaced. */
#define LEAST_KEPT_SHARE 0.75

/* Under this mean shift the camera stands still. It then loses points only to what passes in front of it, and
 * gets them back. */
#define STILL_PX 2

/* The mean shift of the inliers that a translation causes. */
static double parallax_rad(const pose_candidate *candidate, const rig *rig, const pose *motion) {
    pose moved = candidate->fit.motion, turned = moved;
    memcpy(moved.translation, motion->translation, sizeof moved.translation);
    memset(turned.translation, 0, sizeof turned.translation);
    return pose_candidate_shift_px(candidate, &moved, &turned) / rig->fx;
}

frame_role frame_role_choose(role_history *history, const pose_candidate *candidate, const rig *rig,
                             const pose *reference_from_keyframe, bool has_lag) {
    const pose *motion = &candidate->fit.motion;
    int inliers = candidate->fit.inliers;
    history->reference_inliers = int_max(history->reference_inliers, inliers);
    history->keyframe_inliers = int_max(history->keyframe_inliers, inliers);
    double shift_px = pose_candidate_shift_px(candidate, motion, &POSE_IDENTITY);
    if (shift_px < STILL_PX)
        return FRAME_PLAIN;
    if (inliers < LEAST_KEPT_SHARE * history->keyframe_inliers || 2 * inliers < history->keyframe_points ||
        inliers < LEAST_REFERENCE_POINTS)
        return FRAME_KEYFRAME;
    double zoom = fabs(motion->translation[2]) * pose_candidate_inverse_depth(candidate, rig);
    if ((zoom < (has_lag ? LAGGING_ZOOM : REFERENCE_ZOOM) || shift_px < LEAST_ZOOM_SHIFT_PX) &&
        parallax_rad(candidate, rig, motion) < REFERENCE_PARALLAX_RAD &&
        shift_px < REFERENCE_SHIFT_RAD * rig->fx && inliers >= LEAST_KEPT_SHARE * history->reference_inliers)
        return FRAME_PLAIN;
    pose since_keyframe = pose_multiply(motion, reference_from_keyframe);
    return parallax_rad(candidate, rig, &since_keyframe) > KEYFRAME_PARALLAX_RAD ? FRAME_KEYFRAME
                                                                                 : FRAME_REFERENCE;
}
