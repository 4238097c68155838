#include "odometry/inertial/window.h"

#include <math.h>
#include <string.h>

/* Within these, a first-order correction is as good as integrating again. */
#define GYRO_BIAS_CHANGE_RAD_S 2e-3
#define ACCEL_BIAS_CHANGE_M_S2 0.05
#define TIME_OFFSET_CHANGE_S 5e-4
#define NOISE_CHANGE 0.2

/* A span also rests on the samples just beyond its end. */
#define SPAN_MARGIN_S 0.02

/* Standard deviations of the time offset: while little is known of it, and as a search has found it. */
#define OPEN_OFFSET_S 0.015
#define FOUND_OFFSET_S 0.005

enum { OFFSET = STATE_PARAMETERS + TIME_OFFSET };

void window_start(window *window, const inertial_state *state) {
    window->prior = window->newest = *state;
    window->count = 0;
    window->complete_s = -INFINITY;
}

bool window_can_retime(const window *window) {
    return window->prior.covariance[OFFSET][OFFSET] > OPEN_OFFSET_S * OPEN_OFFSET_S;
}

void window_retime(window *window, double offset_s) {
    inertial_state *prior = &window->prior;
    for (int i = 0; i < STATE_SIZE; i++)
        prior->covariance[i][OFFSET] = prior->covariance[OFFSET][i] = 0;
    prior->covariance[OFFSET][OFFSET] = FOUND_OFFSET_S * FOUND_OFFSET_S;
    prior->mean[OFFSET] = offset_s;
    memcpy(window->newest.mean + STATE_PARAMETERS, prior->mean + STATE_PARAMETERS, sizeof window->parameters);
    window->complete_s = -INFINITY;
}

void window_note_sample(window *window, const imu_history *history, double time_s) {
    int before = imu_history_after(history, time_s) - 2;
    window->complete_s = fmin(window->complete_s, before < 0 ? -INFINITY : history->at[before].time_s);
}

static void state_advance(inertial_state *state, const window_frame *frame, const imu_history *history,
                          const double parameters[IMU_PARAMETERS], const imu_noise *noise) {
    if (!frame->has_imu || !inertial_is_covered(history, state->time_s, frame->time_s, parameters)) {
        if (frame->is_seen)
            inertial_state_bridge(state, &frame->step, frame->time_s);
        else
            inertial_state_restart(state, history, frame->time_s);
        return;
    }
    inertial_prediction prediction;
    inertial_predict(state, history, frame->time_s, parameters, noise, &prediction);
    if (frame->is_seen)
        inertial_correct(&prediction, &frame->step);
    *state = inertial_prediction_state(&prediction);
    inertial_state_constrain_gravity(state);
}

static bool window_is_stale(const window *window, const double parameters[IMU_PARAMETERS],
                            const imu_noise *noise) {
    bool is_stale =
        fabs(noise->gyro_density - window->noise.gyro_density) > NOISE_CHANGE * noise->gyro_density ||
        fabs(noise->accel_density - window->noise.accel_density) > NOISE_CHANGE * noise->accel_density;
    for (int i = 0; i < IMU_PARAMETERS; i++)
        is_stale |= fabs(parameters[i] - window->parameters[i]) > (i < ACCEL_BIAS    ? GYRO_BIAS_CHANGE_RAD_S
                                                                   : i < TIME_OFFSET ? ACCEL_BIAS_CHANGE_M_S2
                                                                                     : TIME_OFFSET_CHANGE_S);
    return is_stale;
}

void window_add(window *window, const window_frame *frame, const imu_history *history,
                const imu_noise *noise) {
    const double *parameters = window->newest.mean + STATE_PARAMETERS;
    int first = window_is_stale(window, parameters, noise) ? 0 : window->count;
    while (first > 0 &&
           window->frames[first - 1].time_s + parameters[TIME_OFFSET] + SPAN_MARGIN_S > window->complete_s)
        first--;
    if (first == 0) {
        memcpy(window->parameters, parameters, sizeof window->parameters);
        window->noise = *noise;
    }
    window->frames[window->count++] = *frame;
    for (int i = first; i < window->count; i++) {
        window->states[i] = i ? window->states[i - 1] : window->prior;
        state_advance(&window->states[i], &window->frames[i], history, parameters, noise);
    }
    window->newest = window->states[window->count - 1];
    window->complete_s = INFINITY;
    if (window->count < WINDOW_FRAMES)
        return;
    window->prior = window->states[0];
    window->count--;
    memmove(window->frames, window->frames + 1, (size_t)window->count * sizeof *window->frames);
    memmove(window->states, window->states + 1, (size_t)window->count * sizeof *window->states);
}
