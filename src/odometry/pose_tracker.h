/* Finds the current frame's motion from the reference frame, given a guess. A sample of the points is tracked
 * coarsely from the top of the pyramid, and RANSAC makes a motion of them. That motion predicts the place and
 * warp of every point to about a pixel; all are then aligned exactly, and fitted. A guess that
 * is good to a few pixels needs no such sample. */
#pragma once

#include "odometry/fit.h"
#include "odometry/landmarks.h"
#include "odometry/moving_objects.h"
#include "odometry/rolling_shutter.h"

/* The image in rows, and again in columns. */
enum { ROW_BANDS = 5, COLUMN_BANDS = 6, VIEW_BANDS = ROW_BANDS + COLUMN_BANDS };

/* Counts points where the bands cross. */
typedef struct view_cells {
    float across, down; /* bands a pixel */
    int counts[ROW_BANDS][COLUMN_BANDS];
} view_cells;

static inline view_cells view_cells_make(const rig *rig) {
    return (view_cells){COLUMN_BANDS / (float)rig->width, ROW_BANDS / (float)rig->height, {{0}}};
}

/* `at` is where a patch fits. */
static inline void view_cells_count(view_cells *cells, point2 at) {
    cells->counts[(int)(at.y * cells->down)][(int)(at.x * cells->across)]++;
}

static inline void view_cells_bands(const view_cells *cells, int bands[VIEW_BANDS]) {
    memset(bands, 0, VIEW_BANDS * sizeof *bands);
    for (int row = 0; row < ROW_BANDS; row++) {
        for (int column = 0; column < COLUMN_BANDS; column++) {
            bands[row] += cells->counts[row][column];
            bands[ROW_BANDS + column] += cells->counts[row][column];
        }
    }
}

/* Requests that look for some points a second time, from the top of the pyramid. */
enum { MOST_SCOUTS = 40 };

typedef struct pose_candidate {
    fit fit;
    skew_change skew;
    twist from_blend; /* if the motion has just come away from one with an object, or else zero */
    int level;        /* of the pyramid, on which they were aligned */
    int in_view;      /* points that the motion puts in the image */
    int band_in_view[VIEW_BANDS];
    observations observations;                   /* their sources are landmarks */
    track_result seen[MAX_TRACKS + MOST_SCOUTS]; /* for each observation */
} pose_candidate;

typedef struct pose_tracker {
    compute *compute;
    const rig *rig;
    const landmarks *landmarks;
    velocity_history history;
    rolling_shutter shutter;
    const rig_error *rig_error;
    float vibration_px; /* as fit_refine takes it */
    int side;           /* the camera that is located */
    bool ignores_right; /* the left camera's points get no stereo matches */
    bool doubts_right;  /* this pair or the reference's may be out of step, and says nothing of the lenses */
    int lane;
    int level; /* the finest that is aligned on: 0, or more for a blurred image */
    uint64_t seed;
    pose_candidate *best; /* of the attempts since pose_tracker_begin; NULL while none is plausible */

    pose_candidate candidates[2];
    observations outliers;
    motion_splitter splitter;
    bool has_left_object, had_left_object; /* at this frame, and at the one before */
    pose guess;                            /* of the requests */
    int request_count, scout_count;        /* the scouts come after the others */
    int sources[MAX_TRACKS];
    track_request requests[MAX_TRACKS + MOST_SCOUTS];
} pose_tracker;

/* Predicts the anchors' places in the image as it is, with the lenses' radial error. */
projector pose_tracker_projector(const pose_tracker *pose_tracker, const pose *motion);

void pose_tracker_begin(pose_tracker *pose_tracker, int lane, uint64_t seed);

/* False only if the device fails. `uses_all_points` follows every point roughly, not only a sample of those
 * that are confirmed. */
bool pose_tracker_try(pose_tracker *pose_tracker, const pose *guess, bool uses_all_points, error *error);

enum { CLOSE_LEVELS = 3 };

/* The same without the rough search: all points are aligned once, from a `top_level` under that count, which
 * finds those within a few of its pixels. Above level 0, scouts must confirm them. The first sets the device
 * going, and no other call of it may come before the second or the third, which drops the attempt. */
bool pose_tracker_start_close(pose_tracker *pose_tracker, const pose *guess, int top_level, error *error);
bool pose_tracker_finish_close(pose_tracker *pose_tracker, error *error);
bool pose_tracker_drop_close(pose_tracker *pose_tracker, error *error);

/* Aligns and fits again from the best motion, after a change of the rig's error or of `ignores_right`. */
bool pose_tracker_repeat(pose_tracker *pose_tracker, error *error);

/* The same without aligning, after a small change of the rig's error. */
void pose_tracker_refit(pose_tracker *pose_tracker);

/* The best candidate without the corrections for a rolling shutter and a knock. False if it fixes no motion.
 */
bool pose_tracker_fit_rigidly(const pose_tracker *pose_tracker, pose_candidate *rigid);

/* Replaces the best motion if the points that it leaves out show a wider scene behind its own. */
bool pose_tracker_look_behind(pose_tracker *pose_tracker, error *error);

/* Follows a sample of the points that the best motion leaves out, roughly. The result lasts until the next
 * attempt. NULL if the device fails. */
const observations *pose_tracker_follow_others(pose_tracker *pose_tracker, error *error);

/* Where most of a texture repeats, the rest shows that the best motion is a tile off. Replaces it if their
 * motion explains its points too. */
bool pose_tracker_try_other_tile(pose_tracker *pose_tracker, error *error);

/* Fits the scene alone, if an object has drawn the best motion along. `standing` is where the camera has just
 * stood still, or NULL. */
void pose_tracker_leave_object(pose_tracker *pose_tracker, const rig_filter *rig, const pose *predicted,
                               const pose *standing);

/* How far from its guess a rough search finds a point. */
double pose_tracker_search_radius_px(const pose_tracker *pose_tracker);

/* For each landmark. */
void pose_candidate_mark_inliers(const pose_candidate *candidate, bool is_inlier[MAX_TRACKS]);

/* The inliers' mean, in the reference frame. */
double pose_candidate_inverse_depth(const pose_candidate *candidate, const rig *rig);

static inline float pose_candidate_shift_px(const pose_candidate *candidate, const pose *a, const pose *b) {
    return fit_shift_px(&candidate->fit, &candidate->observations, a, b);
}
