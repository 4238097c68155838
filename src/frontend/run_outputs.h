/* Where a run's results go: the publisher, with its sockets and its recording, and the trajectory. The thread
 * that the publisher asks for calls it, except where noted. */
#pragma once

#include "frontend/frontend.h"
#include "frontend/trajectory.h"
#include "wire/publisher/publisher.h"

typedef struct run_outputs {
    publisher *publisher;
    trajectory *trajectory; /* NULL unless one is asked for */
    const char *device;     /* as subscribers were last told */
    bool has_sent_pose;     /* of the frame under way */
    frontend *frontend;
    struct saved_keyframe *keyframe; /* NULL if nobody can ask for one */
} run_outputs;

/* `outputs` starts zeroed and must not move; close it even if this fails. `first_index` is that of the
 * input's first frame. The config, the rig and the front end must outlive it. */
bool run_outputs_open(run_outputs *outputs, const config *config, const rig *rig, frontend *frontend,
                      bool is_camera, uint64_t first_index, error *error);
void run_outputs_close(run_outputs *outputs);

/* Whether anyone can read a pose while the rest of its frame is made. */
bool run_outputs_want_early_pose(const config *config);

/* As publisher_await_room, and for the trajectory's reader too. The frame need only have its pose. */
bool run_outputs_await_room(run_outputs *outputs, const frame_report *report);

/* Once there is room; the first is optional, for a frame that has only its pose so far. `report` is the
 * result's, or a copy with other numbers. `skipped_count` is of the run so far. */
bool run_outputs_send_pose(run_outputs *outputs, const frame_report *report, uint64_t skipped_count,
                           error *error);
bool run_outputs_send(run_outputs *outputs, const frontend_result *result, const frame_report *report,
                      uint64_t skipped_count, error *error);
