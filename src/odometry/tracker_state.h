/* What the tracker's files share: tracker.c takes a frame through its steps, tracker_motion.c predicts and
 * finds its motion, tracker_review.c corrects that, tracker_calibration.c learns the rig from it, and
 * tracker_reference.c makes it the reference. All return false only if the device fails. */
#pragma once

#include "odometry/body.h"
#include "odometry/camera_lag.h"
#include "odometry/corner_detector.h"
#include "odometry/frame_role.h"
#include "odometry/health/health.h"
#include "odometry/motion_model.h"
#include "odometry/path.h"
#include "odometry/search.h"
#include "odometry/track_table.h"

/* With fewer, a step is less exact than its fit claims. */
enum { FEW_INLIERS = 100 };

typedef struct tracker {
    compute *compute;
    rig rig;
    pose left_from_rectified;
    corner_detector *corner_detector;
    relocaliser *relocaliser;
    inertial *inertial; /* NULL without an IMU */
    pose_tracker pose_tracker;
    track_table tracks;
    health health;
    uint64_t keyframe_count;
    bool self_calibrates;

    /* Of the segment. */
    bool has_stale_depths; /* one image has been used alone, so they say nothing of the rig */
    path path;
    motion_model motion_model;
    rig_filter rig_filter;
    camera_lag lag;
    body body;
    int64_t time_ns;
    double period_s; /* since the frame before */
    /* The cameras' own motion of the last frame that was located or became the reference. */
    uncertain_pose located;
    double lost_s;        /* since that frame */
    double inlier_share;  /* of the points in view, in the last frame that was located */
    double inverse_depth; /* their mean */
    double model_error;   /* of the last fit, or the largest since the depths were measured */
    double miss_px;       /* of its prediction, or half that of the one before */
    pose standing;        /* the motion at which the camera last stood still */
    double moved_s;       /* since then */
    role_history roles;

    /* Of the current frame. */
    search search;
    float knock_px; /* to the rig since the reference frame */
    bool is_located;
    uncertain_pose seen_step;   /* the cameras' own, if it was located */
    rig_error fitted_error;     /* the rig's, before the frame's own evidence */
    bool is_becoming_reference; /* it was located, and its points are still to be renewed */
    bool has_started_reference;
    const bool *kept_points; /* as corner_detector_plan gives them */
    motion_results results;
} tracker;

static inline bool tracker_may_calibrate(const tracker *tracker) {
    return tracker->self_calibrates && !tracker->has_stale_depths &&
           !tracker->health.stereo.probation.has_restarted;
}

typedef struct prediction {
    pose guesses[2]; /* current_from_reference, the likelier first */
    bool has_imu, uses_imu, is_moving;
} prediction;

/* Moves the path on by the best prediction. */
prediction tracker_predict(tracker *tracker, const tracker_frame *frame, const inertial_estimate *imu);

/* Sets what the cameras' lag adds to the rig's error, if the frame is at this motion. */
void tracker_apply_lag(tracker *tracker, const pose *motion);

/* Takes out of the best motion what one rigid view cannot explain: the cameras' lag, a moving object, and a
 * rolling shutter. */
bool tracker_review(tracker *tracker, const prediction *made, error *error);

/* Learns the rig's error and the cameras' lag from an accepted candidate. The estimate changes only at a
 * reference frame, over the whole way from the last, so that no part of it counts twice. */
rig_revision tracker_calibrate(tracker *tracker, const pose_candidate *candidate, bool is_reference);

/* Whether so large a change is waiting that the frame should become the reference. */
bool tracker_is_calibration_due(const tracker *tracker);

/* Sets the device going, so that it works while the pixels are checked. `made` must last. */
bool tracker_start_search(tracker *tracker, const prediction *made, error *error);

/* Then finds the frame's pose if it can, and its role. */
bool tracker_follow(tracker *tracker, const tracker_frame *frame, const prediction *made, frame_role *role,
                    error *error);

/* For a frame that is becoming the reference. The first sets the device going on that, and may be left out.
 * The second is the path's part, and the last that of the points. */
bool tracker_start_reference(tracker *tracker, const tracker_frame *frame, error *error);
void tracker_move_reference(tracker *tracker, frame_role role);
bool tracker_renew_points(tracker *tracker, const tracker_frame *frame, error *error);

/* All of that for a lost frame, which becomes a keyframe if it has the points. */
bool tracker_start_again(tracker *tracker, const tracker_frame *frame, bool uses_imu, error *error);
