#include "odometry/inertial/solver.h"

#include <stdlib.h>
#include <uv.h>

#include "base/memory.h"
#include "base/queue.h"
#include "base/thread.h"

/* The state is of use once gravity and the velocity are known this well. The accelerometer's bias alone
 * leaves 0.25. */
#define SETTLED_GRAVITY_M_S2 0.5
#define SETTLED_SPEED_M_S 2.0

struct solver {
    const imu_calibration *calibration;
    uv_thread_t thread;
    queue *submitted, *solved;
    size_t submitted_count, collected_count;
    solver_task tasks[SOLVER_TASKS];

    /* The thread's. */
    imu_history history;
    imu_monitor monitor;
    window window;
};

static void solver_start_window(solver *solver, double time_s) {
    inertial_state unknown =
        inertial_state_unknown(&solver->history, time_s, solver->calibration->is_time_offset_fixed);
    window_start(&solver->window, &unknown);
}

static void solver_add_frame(solver *solver, window_frame *frame) {
    const inertial_state *newest = &solver->window.newest;
    const double *parameters = newest->mean + STATE_PARAMETERS;
    imu_noise noise = imu_monitor_noise(&solver->monitor);
    /* Without the time offset, so that an estimate of it that has gone astray is still judged. */
    frame->has_imu =
        inertial_is_covered(&solver->history, newest->time_s, frame->time_s, (double[IMU_PARAMETERS]){0});
    if (frame->has_imu && frame->is_seen) {
        inertial_prediction prediction;
        inertial_predict(newest, &solver->history, frame->time_s, parameters, &noise, &prediction);
        frame->has_imu = imu_monitor_judge_step(&solver->monitor, &solver->history, newest->time_s,
                                                &prediction, &frame->step);
        /* On a rig that shakes, the first frames can lead the time offset into a wrong minimum. */
        double offset_s = parameters[TIME_OFFSET];
        if (!frame->has_imu && !solver->monitor.disagrees && window_can_retime(&solver->window) &&
            gyro_check_correct_offset(&solver->monitor.gyro, &solver->history, &offset_s)) {
            window_retime(&solver->window, offset_s);
            frame->has_imu = true;
        }
    }
    /* What a wrong IMU has taught the window is wrong too. */
    if (!frame->has_imu && solver->monitor.disagrees)
        solver_start_window(solver, frame->time_s);
    else
        window_add(&solver->window, frame, &solver->history, &noise);
}

static void solver_solve(solver *solver, solver_task *task) {
    double now_s = task->frame.time_s;
    if (task->starts_again) {
        solver->history.count = 0;
        imu_monitor_start(&solver->monitor, solver->calibration);
    }
    for (int i = 0; i < task->sample_count; i++) {
        imu_monitor_add_sample(&solver->monitor, &solver->history, &task->samples[i], now_s);
        window_note_sample(&solver->window, &solver->history, task->samples[i].time_s);
    }
    /* Until there are samples, not even gravity's first guess can be made. */
    if (task->starts_again || (task->adds_frame && solver->history.count == task->sample_count))
        solver_start_window(solver, now_s);
    else if (task->adds_frame)
        solver_add_frame(solver, &task->frame);

    inertial_solution *solution = &task->solution;
    solution->state = solver->window.newest;
    solution->scale_error = 1 - 1 / scale_check_ratio(&solver->monitor.scale);
    solution->noise = imu_monitor_noise(&solver->monitor);
    solution->is_sound = imu_monitor_report(&solver->monitor, &solver->history, now_s, solution->finding);
    solution->is_settled = solution->is_sound &&
                           inertial_state_deviation(&solution->state, STATE_GRAVITY) < SETTLED_GRAVITY_M_S2 &&
                           inertial_state_deviation(&solution->state, STATE_VELOCITY) < SETTLED_SPEED_M_S;
}

static void solver_run(void *argument) {
    solver *solver = argument;
    for (solver_task *task; (task = queue_pop(solver->submitted));) {
        solver_solve(solver, task);
        queue_push(solver->solved, task);
    }
}

static void solver_free(solver *solver) {
    queue_close(solver->submitted);
    queue_close(solver->solved);
    free(solver);
}

solver *solver_open(const imu_calibration *calibration, error *error) {
    solver *solver = memory_zeroed(1, sizeof *solver);
    solver->calibration = calibration;
    solver->submitted = queue_open(SOLVER_TASKS);
    solver->solved = queue_open(SOLVER_TASKS);
    int status = thread_start(&solver->thread, solver_run, solver);
    if (status == 0)
        return solver;
    solver_free(solver);
    (void)thread_refuse(status, error);
    return NULL;
}

void solver_close(solver *solver) {
    if (!solver)
        return;
    queue_end(solver->submitted);
    uv_thread_join(&solver->thread);
    solver_free(solver);
}

solver_task *solver_next_task(solver *solver) {
    return &solver->tasks[solver->submitted_count % SOLVER_TASKS];
}

void solver_submit(solver *solver) {
    queue_push(solver->submitted, solver_next_task(solver));
    solver->submitted_count++;
}

void solver_collect(solver *solver, int pending, inertial_solution *solution) {
    for (; solver->collected_count + (size_t)pending < solver->submitted_count; solver->collected_count++)
        *solution = ((const solver_task *)queue_pop(solver->solved))->solution;
}
