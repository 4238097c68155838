/* The sliding window: the IMU's states at the latest frames, joined by its samples and by the cameras' steps.
 *
 * Each step is a vision factor whose points have already been eliminated by the Schur complement (fit.h). The
 * factors form a chain, so eliminating the states from the oldest to the newest is a pass of Kalman updates.
 * Each solve makes one such Gauss-Newton pass. It integrates the samples again from the oldest frame if the
 * biases, the time offset or the noise have changed, and else from the first that has gained samples. The
 * oldest state is marginalised into a prior. */
#pragma once

#include "odometry/inertial/state.h"

enum { WINDOW_FRAMES = 12 };

typedef struct window_frame {
    double time_s;
    bool is_seen;        /* if not, the cameras were lost, and `step` is unused */
    bool has_imu;        /* if not, the samples since the frame before are unused */
    uncertain_pose step; /* of the IMU: this frame from the one before */
} window_frame;

typedef struct window {
    inertial_state prior; /* at the frame before the oldest */
    int count;
    window_frame frames[WINDOW_FRAMES];
    inertial_state states[WINDOW_FRAMES]; /* at those */
    inertial_state newest;
    double parameters[IMU_PARAMETERS]; /* with which the last whole pass integrated */
    imu_noise noise;
    double complete_s; /* up to this time, the samples are still those of the last solve */
} window;

void window_start(window *window, const inertial_state *state);

/* For each sample that the history gains. */
void window_note_sample(window *window, const imu_history *history, double time_s);

/* Adds a frame that is later than the newest, and solves. */
void window_add(window *window, const window_frame *frame, const imu_history *history,
                const imu_noise *noise);

/* While the prior knows little of the time offset, the window can be solved again from another. That takes
 * effect with the next frame. */
bool window_can_retime(const window *window);
void window_retime(window *window, double offset_s);
