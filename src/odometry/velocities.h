/* The camera's velocity at the instants of the reference frame and the current one, from the steps around
 * them. Each is a twist a second, of the scene in the camera's frame. */
#pragma once

#include "odometry/rigid.h"

typedef struct velocities {
    twist mean, acceleration; /* over the step, and the turn's since the one before it */
    twist at_reference, at_start, at_end;
    double rate_variance[3]; /* of the turn in `at_end`, by how well such extrapolations have done */
} velocities;

/* It starts zeroed. */
typedef struct velocity_history {
    int steps; /* that have been located in a row, up to a few */
    velocities last;
    double last_step_s;
    bool knows_reference; /* its velocity, which needs the step after it */

    /* The current frame's step starts at this motion from the reference, and takes this long. */
    pose located;
    double step_s;
    double early_s; /* by which its stamp is taken to be early */
} velocity_history;

void velocity_history_begin_frame(velocity_history *history, const pose *located, double stamped_s,
                                  double usual_s);

/* If the current frame is at this motion from the reference. */
velocities velocities_at(const velocity_history *history, const pose *motion);

/* For a frame that was located. */
void velocity_history_add(velocity_history *history, const pose *motion, bool is_reference);

/* For a lost frame that becomes the reference, or one that only the right camera has located. */
void velocity_history_clear(velocity_history *history);

/* Makes it that of the rig's other camera, with the same reference frame. */
void velocity_history_move(velocity_history *history, const pose *other_from_this);
