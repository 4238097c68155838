/* The poses of one segment and their uncertainty, all of the rectified left camera.
 *
 * A frame is located against the reference frame, whose image the points are followed from. Each keyframe is
 * a reference frame, but while the camera moves, so is nearly every frame. */
#pragma once

#include "camera/rig.h"
#include "compute/motion.h"
#include "odometry/rig_error.h"
#include "odometry/rigid.h"

typedef struct path {
    pose world_from_reference;
    uncertain_pose reference; /* reference_from_keyframe */
    uncertain_pose motion;    /* current_from_reference */
    uncertain_pose previous;  /* that of the frame before */
    uncertain_pose step;      /* current_from_previous */

    /* The rig's error is the same in every motion from the reference frame, so a step has only a part of it.
     */
    rig_jacobian by_rig; /* of the last motion that was measured */
    double rig_covariance[STEADY_TERMS][STEADY_TERMS];
    matrix6 rig_step; /* its share of the covariance since the one before */

    double scale_doubt;        /* the largest since the keyframe */
    double drift_m, drift_rad; /* the sums since then */
} path;

void path_start(path *path);

/* Moves on to a new frame by a predicted step. Unless path_correct follows, the frame is lost. */
void path_predict(path *path, const uncertain_pose *step);

/* A frame that is located takes both. */
void path_note_rig(path *path, const rig_jacobian *by_rig, const rig_filter *filter,
                   const rig_revision *revision);
void path_correct(path *path, const uncertain_pose *motion);

/* Adds to the current frame's error. */
void path_widen(path *path, const matrix6 *covariance);

/* Adds to the current step's error, and to the next keyframe's. */
void path_doubt_step(path *path, const matrix6 *covariance);

/* The same, for standard deviations of an error that may go the same way in every step. */
void path_doubt_drift(path *path, double translation_m, double turn_rad);

/* The same, for the doubt that its length may be wrong by this share. */
void path_doubt_scale(path *path, double share);

/* The current frame becomes the reference frame. */
void path_set_reference(path *path);

/* The reference frame becomes a keyframe. Fills the covariance of the step from the last, as it is published.
 */
void path_set_keyframe(path *path, const rig *rig, double keyframe_covariance[36]);

/* Fills the position, orientation and covariance, for the physical left camera. */
void path_publish(const path *path, const rig *rig, pose_estimate *estimate);

/* From the rectified left camera to the physical one. */
pose path_left_from_rectified(const rig *rig);
