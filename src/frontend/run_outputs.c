#include "frontend/run_outputs.h"

#include <string.h>

bool run_outputs_open(run_outputs *outputs, const config *config, const rig *rig, const frontend *frontend,
                      bool is_camera, uint64_t first_index, error *error) {
    if (config->trajectory.path) {
        outputs->trajectory = trajectory_open(config, rig, first_index, error);
        if (!outputs->trajectory)
            return false;
    }
    outputs->device = compute_selector(frontend_compute(frontend));
    run_report run = {
        .config = config,
        .rig = rig,
        .device = outputs->device,
        .outputs = frontend_outputs(frontend),
        .is_camera = is_camera,
    };
    outputs->publisher = publisher_open(&run, error);
    return outputs->publisher != NULL;
}

void run_outputs_close(run_outputs *outputs) {
    publisher_close(outputs->publisher);
    trajectory_close(outputs->trajectory);
    *outputs = (run_outputs){0};
}

bool run_outputs_await_room(run_outputs *outputs, const frame_report *report) {
    return (!outputs->trajectory || trajectory_await_room(outputs->trajectory)) &&
           publisher_await_room(outputs->publisher, topics_from_frame(report));
}

static bool trajectory_add(run_outputs *outputs, const frame_report *report, uint64_t skipped_count,
                           error *error) {
    return !outputs->trajectory || trajectory_write(outputs->trajectory, report, skipped_count, error);
}

bool run_outputs_send(run_outputs *outputs, const frame_report *report, const char *device,
                      uint64_t skipped_count, error *error) {
    if (strcmp(device, outputs->device) != 0)
        publisher_set_device(outputs->publisher, device);
    outputs->device = device;
    /* The publisher makes the depth, which no reader of the trajectory should wait for. */
    if (report->outputs & OUTPUT_DEPTH)
        return trajectory_add(outputs, report, skipped_count, error) &&
               publisher_send(outputs->publisher, report, skipped_count, error);
    return publisher_send(outputs->publisher, report, skipped_count, error) &&
           trajectory_add(outputs, report, skipped_count, error);
}
